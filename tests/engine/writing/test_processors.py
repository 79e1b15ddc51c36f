import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.text.corpus import Corpus
from engine.writing.continuation import Continuation
from engine.writing.corpus_index import CorpusIndex
from engine.writing.processors import CopyGuard, PhrasePenalty, ProcessorChain
from engine.writing.stopping import StopString
from engine.writing.token_healing import HealingOption, TokenHealing
from engine.writing.vocabulary import Detokenizer

# In order, these spell the corpus. Two of them share a character.
TOKEN_BYTES = [
    *(f" {word}".encode() for word in ["nobody", "in", "our", "village", "could", "say"]),
    b" caf\xc3",
    b"\xa9",
    *(f" {word}".encode() for word in ["where", "the", "old", "boat", "had", "gone"]),
    b"\n",
]
TOKENS = list(range(len(TOKEN_BYTES)))
CORPUS = CorpusIndex([Corpus(b"".join(TOKEN_BYTES), "text", (("boat.txt", 0),), 13)])


def penalty():
    return PhrasePenalty(TOKENS, TOKEN_BYTES, penalty=2)


def guard():
    return CopyGuard(CORPUS, TOKEN_BYTES)


def chain():
    return ProcessorChain([penalty(), guard()])


def healing():
    return TokenHealing(HealingOption([0, 1], candidates=[2, 3], prompt_bytes=11), then=chain())


def observe(processor):
    """Return all that a processor would do at the next position."""
    logits = np.zeros(len(TOKENS), np.float32)
    processor.process_logits(logits)
    rejected = [token for token in TOKENS if processor.rejects(token)]
    rejected_later = [
        token for token in TOKENS if processor.rejects(token, instead_of=(rejected or [0])[0])
    ]
    return logits.tolist(), rejected, rejected_later


def reciting(generator, last, count):
    """Return tokens that mostly go on as the corpus does, so that they repeat and copy."""
    tokens = []
    for _ in range(count):
        last = (last + 1) % len(TOKENS) if generator.random() < 0.9 else generator.choice(TOKENS)
        tokens.append(last)
    return tokens


@pytest.mark.parametrize("make", [penalty, guard, chain, healing])
@given(seed=st.integers(0, 10**6))
@settings(max_examples=25)
def test_rolling_back_equals_never_having_advanced(make, seed):
    generator = random.Random(seed)
    rolled, straight = (
        Continuation(TOKENS, Detokenizer(TOKEN_BYTES, 3), make(), [StopString("never")])
        for _ in range(2)
    )
    for token in reciting(generator, last=-1, count=40):
        snapshot = rolled.snapshot()
        for drafted in reciting(generator, rolled.tokens[-1], count=generator.randrange(10)):
            rolled.advance(drafted)
        rolled.rollback(snapshot)
        assert observe(rolled.processor) == observe(straight.processor)
        rolled.advance(token)
        straight.advance(token)
    assert rolled.tokens == straight.tokens
    assert rolled.pieces == straight.pieces


def test_a_chain_does_what_each_of_its_processors_does():
    processors = [penalty(), guard(), chain()]
    for processor in processors:
        for token in TOKENS[:8]:
            processor.advance(token)
    penalised, guarded, chained = map(observe, processors)
    assert np.flatnonzero(penalised[0]).tolist() == guarded[1] == [8]
    assert chained == (penalised[0], *guarded[1:])


def test_healing_forces_its_tokens_unpenalised_and_then_hands_over():
    processor = healing()
    plain = chain()
    for allowed in [0], [1], [2, 3]:
        logits = [0 if token in allowed else -np.inf for token in TOKENS]
        assert observe(processor) == (logits, [], [])
        processor.advance(allowed[0])
        plain.advance(allowed[0])
    assert observe(processor) == observe(plain)
