"""Writes continuous text."""

from collections.abc import Generator
from contextlib import closing
from threading import Event

from engine.events import Piece, Searching
from engine.settings import WritingSettings
from engine.writing.corpus_index import CorpusIndex
from engine.writing.decoder import generate
from engine.writing.prompt_cache import PromptCache
from engine.writing.sampling import Sampler
from engine.writing.stopping import prose_conditions

_MAX_BATCH_SIZE = 16


def write_prose(
    prompt_cache: PromptCache,
    prompt: str,
    settings: WritingSettings,
    *,
    avoided: CorpusIndex | None,
    stop: Event,
) -> Generator[Piece | Searching, None, int]:
    """Stream `settings.count` continuations, and return how many tokens they took."""
    sampler = Sampler(settings)
    conditions = prose_conditions(settings)
    batch_size = min(_MAX_BATCH_SIZE, prompt_cache.max_batch_size)
    token_count = 0
    for first in range(0, settings.count, batch_size):
        if stop.is_set():
            break
        rows = min(batch_size, settings.count - first)
        steps = generate(prompt_cache, prompt, sampler, conditions, rows=rows, avoided=avoided)
        with closing(steps):
            for step in steps:
                token_count += len(step)
                pieces = [
                    Piece(row.pieces[-1], first + row.index) for row in step if row.pieces[-1]
                ]
                yield from pieces
                if not pieces:
                    yield Searching()
                if stop.is_set():
                    break
    return token_count
