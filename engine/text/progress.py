"""Cuts reading into short steps, so that it can show progress and be cancelled."""

from collections.abc import Generator, Iterator

type WithProgress[T] = Generator[float, None, T]  # Yields the fraction done, then returns.

SECTION_CHARACTERS = 250_000


def run_to_completion[T](steps: WithProgress[T]) -> T:
    """Run all the steps, ignoring their progress, and return the result."""
    while True:
        try:
            next(steps)
        except StopIteration as stop:
            return stop.value


def scale_progress[T](steps: WithProgress[T], start: float, end: float) -> WithProgress[T]:
    """Run `steps` as part of a larger job, mapping their progress from 0..1 to `start`..`end`."""
    try:
        while True:
            yield start + next(steps) * (end - start)
    except StopIteration as stop:
        return stop.value
    finally:
        steps.close()


def split_sections(text: str) -> Iterator[str]:
    """Cut text into one step's worth at a time: whole paragraphs, or failing that whole lines."""
    start = 0
    while len(text) - start > 2 * SECTION_CHARACTERS:
        target = start + SECTION_CHARACTERS
        blank_line = text.find("\n\n", target, target + SECTION_CHARACTERS // 2)
        if blank_line >= 0:
            end = blank_line + 2
        else:
            line_end = text.find("\n", target)
            if line_end < 0:
                break
            end = line_end + 1
        yield text[start:end]
        start = end
    yield text[start:]
