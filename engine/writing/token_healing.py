"""Token healing, for a prompt that stops inside a token: after a space, or in mid-word.

The prompt's last tokens are taken back. Each continuation replays some of them, and must then go
on with one token that begins with all the rest.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.writing.language_model import LanguageModel
from engine.writing.processors import LogitProcessor
from engine.writing.sampling import Logits, log_softmax
from engine.writing.vocabulary import Vocabulary

_MAX_TAKEN_BACK = 4  # Tokens.


@dataclass(frozen=True)
class HealingOption:
    """One way to write the tokens that were taken back: `replayed`, then one of `candidates`."""

    replayed: list[int]
    candidates: list[int]
    prompt_bytes: int  # How many of the bytes that this writes are already in the prompt.

    def is_open_to(self, processor: LogitProcessor) -> bool:
        """Advance a processor through the replay, and say whether it accepts any candidate."""
        for token in self.replayed:
            processor.advance(token)
        return not all(map(processor.rejects, self.candidates))


def take_back(tokens: list[int], vocabulary: Vocabulary) -> tuple[list[int], list[HealingOption]]:
    """Return the tokens that are certain, and the options for the rest, shortest replay first."""
    candidates_from = {}
    for start in range(max(0, len(tokens) - _MAX_TAKEN_BACK), len(tokens)):
        candidates = vocabulary.starting_with(vocabulary.to_bytes(tokens[start:]))
        if candidates:
            candidates_from[start] = candidates
    only_last_token_fits = list(candidates_from.values()) == [tokens[-1:]]
    if not candidates_from or only_last_token_fits or tokens == [vocabulary.bos_token]:
        return tokens, []
    first = min(candidates_from)
    prompt_bytes = len(vocabulary.to_bytes(tokens[first:]))
    options = [
        HealingOption(tokens[first:start], candidates, prompt_bytes)
        for start, candidates in candidates_from.items()
    ]
    return tokens[:first] or [vocabulary.bos_token], options


def option_log_probabilities(
    options: list[HealingOption], model: LanguageModel, last_token: int, logit_mask: Logits
) -> Logits:
    """Return how likely each option is. The model holds, and is left with, all before the token."""
    length = model.length
    steps = [
        log_softmax(model.step([token]) + logit_mask)[0]  # (vocabulary,)
        for token in [last_token, *options[-1].replayed]  # The other replays are its prefixes.
    ]
    model.truncate(length)
    totals = []
    for option in options:
        replay = sum(steps[position][token] for position, token in enumerate(option.replayed))
        finish = np.logaddexp.reduce(steps[len(option.replayed)][option.candidates])
        totals.append(replay + finish)
    return np.array(totals, np.float32)


class TokenHealing(LogitProcessor):
    """Forces an option's tokens, and then hands over to the processor `then`.

    That one has no say before, since the user's own words are neither a repeat nor a copy.
    """

    def __init__(self, option: HealingOption, then: LogitProcessor) -> None:
        self._then = then
        # The tokens that are allowed at each position still to heal.
        self._allowed = [*([token] for token in option.replayed), option.candidates]

    def process_logits(self, logits: Logits) -> None:
        if not self._allowed:
            self._then.process_logits(logits)
            return
        allowed = self._allowed[0]
        kept = logits[allowed]
        logits[:] = -np.inf
        logits[allowed] = kept

    def rejects(self, token: int, instead_of: int | None = None) -> bool:
        return not self._allowed and self._then.rejects(token, instead_of)

    def advance(self, token: int) -> None:
        self._allowed = self._allowed[1:]
        self._then.advance(token)

    def snapshot(self) -> tuple[list[list[int]], Any]:
        return self._allowed, self._then.snapshot()

    def rollback(self, snapshot: tuple[list[list[int]], Any]) -> None:
        self._allowed, then = snapshot
        self._then.rollback(then)
