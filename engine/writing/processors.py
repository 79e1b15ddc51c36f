"""Logit processors: what steers one continuation's choice of its next token."""

import math
from collections import defaultdict
from typing import Any, Protocol

from engine.writing.copy_detector import CopyDetector
from engine.writing.corpus_index import CorpusIndex
from engine.writing.sampling import Logits
from engine.writing.vocabulary import Detokenizer

_FREE_BYTES = 5  # So much of a phrase may be repeated at no cost.
_BYTES_PER_WORD = 5
_MAX_OCCURRENCES = 100  # Only each token's latest are matched against.
_RECENT_TOKENS = 300
_PROMPT_TAIL = 24  # How many of a prompt's last tokens may be part of a repeat.


class LogitProcessor(Protocol):
    """Steers one continuation. Only `advance` and `rollback` change its state."""

    def process_logits(self, logits: Logits) -> None:
        """Change the next token's logits (vocabulary,) in place. By default it leaves them."""
        return None

    def rejects(self, token: int, instead_of: int | None = None) -> bool:
        """Say whether a drawn token must be banned, and another drawn. By default none is.

        This is for a rule that costs too much to try on the whole vocabulary. `instead_of` is the
        first token that was rejected at this position.
        """
        return False

    def advance(self, token: int) -> None:
        """Take note of the token that was chosen."""

    def snapshot(self) -> Any:
        """Return a cheap mark of the present state."""

    def rollback(self, snapshot: Any) -> None:
        """Undo every `advance` since the snapshot. Later snapshots are then void."""


class ProcessorChain(LogitProcessor):
    """Applies several processors in order. Any of them can reject a token."""

    def __init__(self, processors: list[LogitProcessor]) -> None:
        self._processors = processors

    def process_logits(self, logits: Logits) -> None:
        for processor in self._processors:
            processor.process_logits(logits)

    def rejects(self, token: int, instead_of: int | None = None) -> bool:
        return any(each.rejects(token, instead_of) for each in self._processors)

    def advance(self, token: int) -> None:
        for processor in self._processors:
            processor.advance(token)

    def snapshot(self) -> list[Any]:
        return [processor.snapshot() for processor in self._processors]

    def rollback(self, snapshot: list[Any]) -> None:
        for processor, state in zip(self._processors, snapshot, strict=True):
            processor.rollback(state)


class LogitBias(LogitProcessor):
    """Adds the same to the logits at every position."""

    def __init__(self, bias: Logits) -> None:
        self._bias = bias

    def process_logits(self, logits: Logits) -> None:
        logits += self._bias

    def advance(self, token: int) -> None:
        pass

    def snapshot(self) -> None:
        pass

    def rollback(self, snapshot: None) -> None:
        pass


class PhrasePenalty(LogitProcessor):
    """Penalises a token that would go on repeating an earlier phrase, for each word so far.

    Like the DRY sampler, and unlike the usual repetition penalty, it leaves single words free.
    """

    def __init__(self, prompt: list[int], token_bytes: list[bytes], penalty: float) -> None:
        self._token_bytes = token_bytes
        self._cost_per_byte = math.log(penalty) / _BYTES_PER_WORD
        self._tokens = prompt[:-_PROMPT_TAIL]
        self._positions_after: dict[int, list[int]] = defaultdict(list)  # By token.
        # For each earlier position, how many of the bytes before it match the end of the text.
        self._matches: dict[int, int] = {}
        for position, token in enumerate(self._tokens, start=1):
            self._positions_after[token].append(position)
        for token in prompt[-_PROMPT_TAIL:]:
            self.advance(token)

    def process_logits(self, logits: Logits) -> None:
        if not self._matches:
            return
        repeated_bytes: dict[int, int] = {}  # By the token that would carry the repeat on.
        recent = len(self._tokens) - _RECENT_TOKENS
        starts_line = self._token_bytes[self._tokens[-1]].endswith(b"\n")
        for position, size in self._matches.items():
            token = self._tokens[position]
            so_far = repeated_bytes.get(token, 0)
            # Short phrases add up, but never inside a word, which would then be misspelled.
            if position > recent and (starts_line or self._token_bytes[token][:1] == b" "):
                repeated_bytes[token] = so_far + size
            elif size > so_far:
                repeated_bytes[token] = size
        for token, size in repeated_bytes.items():
            if size > _FREE_BYTES:
                logits[token] -= self._cost_per_byte * (size - _FREE_BYTES)

    def advance(self, token: int) -> None:
        size = len(self._token_bytes[token])
        positions = self._positions_after[token]
        previous = self._matches
        self._matches = {}  # A new one, because a snapshot may hold the old.
        for position in positions[-_MAX_OCCURRENCES:]:
            self._matches[position] = previous.get(position - 1, 0) + size
        self._tokens.append(token)
        positions.append(len(self._tokens))

    def snapshot(self) -> tuple[int, dict[int, int]]:
        return len(self._tokens), self._matches

    def rollback(self, snapshot: tuple[int, dict[int, int]]) -> None:
        length, self._matches = snapshot
        while len(self._tokens) > length:
            token = self._tokens.pop()
            self._positions_after[token].pop()


class CopyGuard(LogitProcessor):
    """Avoid copying: rejects a token that would complete a passage of the corpus."""

    def __init__(self, corpus: CorpusIndex, token_bytes: list[bytes], skip_bytes: int = 0) -> None:
        self._detokenizer = Detokenizer(token_bytes, skip_bytes)
        self._detector = CopyDetector(corpus)

    def rejects(self, token: int, instead_of: int | None = None) -> bool:
        data = self._detokenizer.peek(token)
        # A model that is turned away will try to put the same word off with a space or a comma.
        if instead_of is not None and self._detector.is_padding(data) and self.rejects(instead_of):
            return True
        return self._detector.would_copy(data)

    def advance(self, token: int) -> None:
        self._detector.add(self._detokenizer.advance(token))

    def snapshot(self) -> tuple[Any, Any]:
        return self._detokenizer.snapshot(), self._detector.snapshot()

    def rollback(self, snapshot: tuple[Any, Any]) -> None:
        detokenizer, detector = snapshot
        self._detokenizer.rollback(detokenizer)
        self._detector.rollback(detector)
