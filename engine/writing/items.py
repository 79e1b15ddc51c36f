"""New items for a list."""

from collections.abc import Container, Generator, Iterator
from threading import Event

from engine.events import Notice, Piece, Searching
from engine.settings import WritingSettings
from engine.text.corpus import END
from engine.writing.corpus_index import CorpusIndex
from engine.writing.memory import Memory
from engine.writing.sampling import Sampler
from engine.writing.stream import Stream

_LONGEST_ITEM = 4000  # Characters, unless the user asks for a limit.
_PATIENCE = 600  # How many tries in a row may find nothing new.


def item_key(item: str) -> str:
    """Items that differ only in case or in the space around them are the same item."""
    return item.strip().casefold()


def write_items(
    memory: Memory,
    prompt: str,
    settings: WritingSettings,
    avoided: CorpusIndex | None,
    known: Container[str],
    stop: Event,
) -> Generator[Piece | Searching | Notice, None, int]:
    """Distinct items whose keys are not among `known`. Returns how many tokens it wrote."""
    sample = Sampler(settings)
    longest = settings.longest_item or max(_LONGEST_ITEM, settings.length)
    found: set[str] = set()
    tokens = misses = 0
    while len(found) < settings.count and misses < _PATIENCE:
        rows = min(memory.most_rows, 2 * (settings.count - len(found)) + misses)
        stream = Stream(memory, END + prompt, rows, sample, avoided)
        for item in _complete(stream, prompt, longest, settings.stop):
            if stop.is_set():
                return tokens + stream.tokens
            if item is None:
                yield Searching()
                continue
            key = item_key(item)
            misses += 1
            if key and key not in found and key not in known:
                found.add(key)
                misses = 0
                yield Piece(item, len(found) - 1)
                if len(found) == settings.count:
                    break
        tokens += stream.tokens
    if len(found) < settings.count:
        yield Notice(
            f"Found only {len(found):,} new items of the {settings.count:,} asked for."
            " More creativity, a shorter start or a longer limit may find more."
        )
    return tokens


def _complete(stream: Stream, prompt: str, longest: int, stop: str) -> Iterator[str | None]:
    """Each row's item, or "" if it ran too long. None marks the passing of a step.

    They come in the order of their rows. In the order of finishing, short ones would be favoured.
    """
    texts = [prompt for _ in stream.rows]
    done: dict[int, str] = {}
    following = 0
    for _ in range(8 * longest + 32):
        for row, piece in stream.advance().items():
            text = (texts[row] + piece).removeprefix(prompt)
            text, ended, _ = (text.replace(stop, END) if stop else text).partition(END)
            texts[row] = prompt + text
            if ended or len(texts[row]) > longest:
                done[row] = texts[row].rstrip() if len(texts[row]) <= longest else ""
        stream.finish(set(done))
        while following in done:
            yield done[following]
            following += 1
        if not stream.rows:
            return
        yield None
    yield from (done.get(row, "") for row in range(following, len(texts)))
