"""Speculative decoding: the small experts guess ahead, and the large one reads all in one pass.

A guess only decides what is computed early. Each token is still drawn from the whole mixture, with
noise that is fixed for its position, so only rounding depends on what was guessed. The guesses use
that noise too, which is why they are often right (Daliri et al., 2024).
"""

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

from engine.writing.mixture import Mixture
from engine.writing.sampling import Logits

_MAX_DRAFTS = 3  # Up to four tokens, reading the weights is still most of a pass.
_MIN_CONFIDENCE = 0.3  # That all the guesses so far are right. Below it, another does not pay.

# Takes each expert's logits, with a stand-in for the large one. Returns a guess and its chance.
type Guess = Callable[[list[Logits]], tuple[int, float] | None]


class _Draft(NamedTuple):
    token: int
    small_logits: list[Logits] | None  # Of each small expert after the token, if they have read it.


class Lookahead:
    """Steps a mixture of one row, which may have read further than the text has come."""

    def __init__(self, mixture: Mixture) -> None:
        self._mixture = mixture
        self._large, *self._small = (expert.model for expert in mixture.experts)
        self._ahead: deque[tuple[_Draft, Logits]] = deque()  # With the large expert's logits.

    def expects(self, token: int) -> bool:
        return bool(self._ahead) and self._ahead[0][0].token == token

    def read_ahead(self, token: int, guess: Guess) -> None:
        """Read a token, in place of any wrong guesses, and new guesses after it."""
        self.discard()
        drafts = list(self._draft(token, guess))
        logits = self._large.forward([[draft.token for draft in drafts]])
        self._ahead.extend(zip(drafts, logits.swapaxes(0, 1), strict=True))

    def step(self) -> list[Logits]:
        """Return each expert's logits after the token that it `expects`."""
        (token, small), large = self._ahead.popleft()
        return [large, *(small or self._read(token))]

    def discard(self) -> None:
        """Take the guesses that are left out of the mixture."""
        self._mixture.truncate(self._large.length - len(self._ahead))
        self._ahead.clear()

    def _draft(self, token: int, guess: Guess) -> Iterator[_Draft]:
        confidence = 1.0
        for _ in range(min(_MAX_DRAFTS, self._mixture.context_length - self._large.length - 1)):
            small = self._read(token)
            yield _Draft(token, small)
            stand_in = small[0][:1].repeat(len(self._mixture.experts[0]), axis=0)
            guessed = guess([stand_in, *small])
            if guessed is None:
                return
            token, chance = guessed
            confidence *= chance
            if confidence < _MIN_CONFIDENCE:
                break
        yield _Draft(token, None)  # They read the last guess only if it proves right.

    def _read(self, token: int) -> list[Logits]:
        return [model.step([token]) for model in self._small]
