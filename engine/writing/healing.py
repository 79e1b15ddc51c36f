"""A prompt may stop inside a token: after a space, or in the middle of a word.

So its last tokens are taken back. Each row then replays some of them, and must go on with one
token that begins with all the rest.
"""

from dataclasses import dataclass

import numpy as np

from engine.writing.memory import Memory
from engine.writing.sampling import Logits, Sampler

_DEEPEST = 4


@dataclass(frozen=True)
class Way:
    replayed: list[int]
    stem: bytes
    fitting: list[int]


def take_back(memory: Memory, tokens: list[int]) -> tuple[list[int], list[Way]]:
    """The tokens that are certain, and the ways to finish the others."""
    stems = {}
    for start in range(max(0, len(tokens) - _DEEPEST), len(tokens)):
        stem = b"".join(memory.tokenizer.spellings[token] for token in tokens[start:])
        if fitting := memory.starting_with(stem):
            stems[start] = stem, fitting
    if tokens == [memory.opening] or [each for _, each in stems.values()] in ([], [tokens[-1:]]):
        return tokens, []
    first = min(stems)
    ways = [Way(tokens[first:start], *found) for start, found in stems.items()]
    return tokens[:first] or [memory.opening], ways


def choose(memory: Memory, last: int, ways: list[Way], rows: int, sample: Sampler) -> list[Way]:
    """A way for each row, by how likely it is. The memory holds everything before `last`."""
    if len(ways) == 1:
        return ways * rows
    length, replayed = memory.cache.length, ways[-1].replayed
    steps = [log_softmax(memory.logits([token], memory.cache))[0] for token in [last, *replayed]]
    memory.cache.length = length
    chances = [
        sum(step[token] for step, token in zip(steps, way.replayed, strict=False))
        + np.logaddexp.reduce(steps[len(way.replayed)][way.fitting])
        for way in ways
    ]
    return [ways[choice] for choice in sample(np.array([chances] * rows, np.float32))]


def log_softmax(logits: Logits) -> Logits:
    scores = logits - logits.max(1, keepdims=True)
    return scores - np.log(np.exp(scores).sum(1, keepdims=True))
