"""Writes continuous text."""

from collections.abc import Generator
from contextlib import closing
from threading import Event

from engine.events import Loading, Piece, Searching
from engine.settings import WritingSettings
from engine.writing.continuation import Continuation
from engine.writing.decoder import Steering, generate
from engine.writing.prompt_cache import PromptCache
from engine.writing.sampling import Sampler
from engine.writing.stopping import longest_text, prose_conditions

_MAX_BATCH_SIZE = 16


def write_prose(
    prompt_cache: PromptCache,
    prompt: str,
    settings: WritingSettings,
    *,
    steering: Steering,
    stop: Event,
) -> Generator[Piece | Searching, None, int]:
    """Stream `settings.count` continuations, and return how many tokens they took."""
    sampler = Sampler(settings)
    conditions = prose_conditions(settings)
    batch_size = min(_MAX_BATCH_SIZE, prompt_cache.batch_size(longest_text(settings)))
    token_count = 0
    for first in range(0, settings.count, batch_size):
        if stop.is_set():
            break
        rows = min(batch_size, settings.count - first)
        steps = generate(prompt_cache, prompt, sampler, conditions, rows=rows, steering=steering)
        with closing(steps):
            for step in steps:
                if isinstance(step, Loading):
                    yield step
                else:
                    token_count += len(step)
                    yield from _pieces(step, first) or [Searching()]
                if stop.is_set():
                    break
    return token_count


def _pieces(step: list[Continuation], first_index: int) -> list[Piece | Searching]:
    return [Piece(row.pieces[-1], first_index + row.index) for row in step if row.pieces[-1]]
