"""Writes new items for a list."""

from collections import deque
from collections.abc import Container, Generator
from threading import Event

from engine.events import Loading, Notice, Piece, Searching
from engine.settings import WritingSettings
from engine.text.corpus import EOS
from engine.writing.continuation import Continuation
from engine.writing.decoder import Steering, generate
from engine.writing.prompt_cache import PromptCache
from engine.writing.sampling import Sampler
from engine.writing.stopping import MaxLength, MaxSilence, StopCondition, StopString

_MAX_ITEM_LENGTH = 4000  # Characters, for a model that came without its list.
_MAX_MISSES = 600  # How many tries in a row may find nothing new.


def item_key(item: str) -> str:
    """Return what identifies an item: its case and the space around it make no difference."""
    return item.strip().casefold()


def write_items(
    prompt_cache: PromptCache,
    prompt: str,
    settings: WritingSettings,
    *,
    known: Container[str],
    longest_known: int | None,
    steering: Steering,
    stop: Event,
) -> Generator[Piece | Searching | Notice, None, int]:
    """Yield distinct items whose keys are not `known`, and return how many tokens they took."""
    sampler = Sampler(settings)
    max_length = settings.longest_item or _default_max_length(prompt, settings, longest_known)
    conditions: list[StopCondition] = [
        StopString(EOS),
        MaxLength(max_length - len(prompt)),
        MaxSilence(),
    ]
    if settings.stop:
        conditions.append(StopString(settings.stop))
    found: set[str] = set()
    token_count = 0
    misses = 0
    while misses < _MAX_MISSES:
        rows = min(prompt_cache.batch_size(max_length), 2 * (settings.count - len(found)) + misses)
        steps = generate(
            prompt_cache, EOS + prompt, sampler, conditions, rows=rows, steering=steering
        )
        # Rows are taken in order. In the order of stopping, short items would be favoured.
        waiting: deque[Continuation] = deque()
        for step in steps:
            if not isinstance(step, Loading):
                token_count += len(step)
                waiting = waiting or deque(step)  # The first step has every row.
            while waiting and waiting[0].output.stopped_by and not stop.is_set():
                item = _finished_item(prompt, waiting.popleft(), max_length)
                key = item_key(item)
                if not key or key in found or key in known:
                    misses += 1
                    continue
                misses = 0
                found.add(key)
                yield Piece(item, len(found) - 1)
                if len(found) == settings.count:
                    return token_count
            if stop.is_set():
                return token_count
            yield Searching()
    yield Notice(
        f"Found only {len(found):,} new items of the {settings.count:,} asked for."
        " More creativity, a shorter start or a longer limit may find more."
    )
    return token_count


def _default_max_length(prompt: str, settings: WritingSettings, longest_known: int | None) -> int:
    """Allow a little more than the longest item of the list. A base can run on into an essay."""
    if longest_known is None:
        return max(_MAX_ITEM_LENGTH, settings.length)
    return len(prompt) + longest_known + max(4, longest_known // 2)


def _finished_item(prompt: str, continuation: Continuation, max_length: int) -> str:
    """Return a stopped continuation's item, or "" if it did not end within the length."""
    item = prompt + continuation.text
    has_ended = isinstance(continuation.output.stopped_by, StopString)
    return item.rstrip() if has_ended and len(item) <= max_length else ""
