"""One text in the making, which can be advanced a token at a time and rolled back."""

from collections.abc import Sequence
from typing import Any

from engine.writing.opening import OPENING_TOKENS
from engine.writing.processors import LogitProcessor, ProcessorChain
from engine.writing.stopping import OutputBuffer, StopCondition
from engine.writing.vocabulary import Detokenizer


class Continuation:
    """One row of a batch: its tokens, its text, and the state of what steers and stops it."""

    def __init__(
        self,
        prompt: list[int],
        detokenizer: Detokenizer,
        processor: LogitProcessor | None = None,
        stop_conditions: Sequence[StopCondition] = (),
        index: int = 0,
    ) -> None:
        self.index = index  # Its row at the start. Rows move up as others stop.
        self.tokens = list(prompt)
        self.pieces: list[str] = []  # The text that each new token released, which may be none.
        self.processor = processor or ProcessorChain([])
        self.output = OutputBuffer(stop_conditions)
        self._detokenizer = detokenizer

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    @property
    def is_opening(self) -> bool:
        return len(self.pieces) < OPENING_TOKENS

    def advance(self, token: int) -> None:
        """Append the token that was chosen."""
        self.tokens.append(token)
        self.processor.advance(token)
        self.pieces.append(self.output.advance(self._detokenizer.advance(token)))

    def snapshot(self) -> tuple[Any, ...]:
        """Return a cheap mark of the present state."""
        return (
            len(self.tokens),
            len(self.pieces),
            self.processor.snapshot(),
            self._detokenizer.snapshot(),
            self.output.snapshot(),
        )

    def rollback(self, snapshot: tuple[Any, ...]) -> None:
        """Undo every `advance` since the snapshot. The language model is truncated separately."""
        token_count, piece_count, processor, detokenizer, output = snapshot
        del self.tokens[token_count:]
        del self.pieces[piece_count:]
        self.processor.rollback(processor)
        self._detokenizer.rollback(detokenizer)
        self.output.rollback(output)
