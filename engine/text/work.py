"""How reading is cut into short steps, so that it can show progress and be cancelled."""

from collections.abc import Generator, Iterator
from typing import TypeVar

T = TypeVar("T")
Work = Generator[float, None, T]  # Yields the share that is done, and returns the result.

SECTION_CHARACTERS = 250_000


class Unreadable(Exception):
    """Why a file gives no text, worded to follow its name: "is empty"."""

    def __init__(self, cause: str, columns: tuple[str, ...] = ()) -> None:
        super().__init__(cause)
        self.columns = columns


def finish(work: Work[T]) -> T:
    while True:
        try:
            next(work)
        except StopIteration as stop:
            return stop.value


def scaled(work: Work[T], start: float, end: float) -> Work[T]:
    """Do `work` as the part of a larger job that lies between two shares."""
    try:
        while True:
            yield start + next(work) * (end - start)
    except StopIteration as stop:
        return stop.value
    finally:
        work.close()


def sections(text: str) -> Iterator[str]:
    """Cut text into pieces of whole lines, and of whole paragraphs where there are any."""
    start = 0
    while len(text) - start > 2 * SECTION_CHARACTERS:
        target = start + SECTION_CHARACTERS
        blank_line = text.find("\n\n", target, target + SECTION_CHARACTERS // 2)
        end = blank_line + 2 if blank_line >= 0 else text.find("\n", target) + 1
        if not end:
            break
        yield text[start:end]
        start = end
    yield text[start:]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
