"""The one decoder: several continuations of a prompt, in a batch, a token at a time."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from engine.events import Loading
from engine.writing.constraints import Grammar, GrammarGuard
from engine.writing.continuation import Continuation
from engine.writing.corpus_index import CorpusIndex
from engine.writing.mixture import Mixture
from engine.writing.processors import (
    CopyGuard,
    LogitBias,
    LogitProcessor,
    PhrasePenalty,
    ProcessorChain,
)
from engine.writing.prompt_cache import PREFILL_CHUNK, PromptCache
from engine.writing.sampling import Logits, Sampler
from engine.writing.speculation import Lookahead
from engine.writing.stopping import StopCondition
from engine.writing.token_healing import (
    HealingOption,
    TokenHealing,
    option_log_probabilities,
    take_back,
)
from engine.writing.vocabulary import Detokenizer


@dataclass(frozen=True)
class Steering:
    """What the training text has to say about each token."""

    grammar: Grammar = field(default_factory=Grammar)
    avoided: CorpusIndex | None = None  # Not to be copied from.
    logit_bias: Logits | None = None


NO_STEERING = Steering()


class BatchDecoder:
    """Keeps a fork of the language model in step with a batch of continuations.

    The prompt cache must hold all of their prompt but its last token, which the first step reads.
    From then on the decoder does not depend on the cache, so others may use that meanwhile.
    """

    def __init__(
        self,
        prompt_cache: PromptCache,
        continuations: list[Continuation],
        max_length: int | None = None,
    ) -> None:
        self.continuations = continuations  # One for each row of the model.
        self.model = prompt_cache.model.fork(len(continuations), max_length)
        self._prompt_cache = prompt_cache
        self._forked_version = prompt_cache.version
        self._shared_length = self.model.length  # Of what is the same in every row.
        self._window_start = 0  # How many tokens have slid out of the context.

    @property
    def is_full(self) -> bool:
        """Whether the context has no room for the rows' last tokens."""
        return len(self.continuations[0].tokens) - self._window_start > self.model.context_length

    def next_logits(self, *, is_opening: bool = False) -> Logits:
        """Read each row's last token, and return the next one's logits (rows, vocabulary)."""
        last_tokens = [continuation.tokens[-1] for continuation in self.continuations]
        if isinstance(self.model, Mixture):
            return self._processed(self.model.step(last_tokens, is_opening=is_opening))
        return self._processed(self.model.step(last_tokens))

    def step(self, sampler: Sampler) -> None:
        """Sample one more token for every continuation."""
        logits = self.next_logits(is_opening=self.continuations[0].is_opening)
        self._advance(sampler(logits), logits, sampler)

    def _processed(self, logits: Logits) -> Logits:
        logits = logits + self._prompt_cache.vocabulary.logit_mask
        for row, continuation in enumerate(self.continuations):
            continuation.processor.process_logits(logits[row])
        return logits

    def _advance(self, tokens: list[int], logits: Logits, sampler: Sampler) -> None:
        for row, token in enumerate(tokens):
            continuation = self.continuations[row]
            if continuation.processor.rejects(token):
                token = _redraw(token, logits[row], continuation.processor, sampler)
            continuation.advance(token)

    def reorder(self, parents: list[int], continuations: list[Continuation]) -> None:
        """Replace the batch. Each continuation goes on from the row that is named as its parent."""
        if parents:
            self.model.keep_rows(parents, self._shared_length)
        self.continuations = continuations

    def drop_stopped(self) -> None:
        """Take the continuations that have stopped out of the batch."""
        rows = [row for row, each in enumerate(self.continuations) if not each.output.stopped_by]
        if len(rows) < len(self.continuations):
            self.reorder(rows, [self.continuations[row] for row in rows])

    def slide_window(self) -> Iterator[Loading]:
        """Make room in a full context: prefill only the latest tokens, pausing after each chunk.

        What is left of the prompt is read once, and not once for each row.
        """
        rows = [continuation.tokens for continuation in self.continuations]
        end = len(rows[0]) - 1
        start = end + 1 - self._prompt_cache.window_size
        self._shared_length = max(0, self._window_start + self._shared_length - start)
        self._window_start = start
        self.model.truncate(0)
        self.model = self.model.fork(1)
        yield from self._prefill(rows[:1], start + self._shared_length, goal=end - start)
        self.model = self.model.fork(len(rows)) if len(rows) > 1 else self.model
        yield from self._prefill(rows, end, goal=end - start)

    def _prefill(self, rows: list[list[int]], end: int, *, goal: int) -> Iterator[Loading]:
        for start in range(self._window_start + self.model.length, end, PREFILL_CHUNK):
            self.model.prefill([row[start : min(start + PREFILL_CHUNK, end)] for row in rows])
            yield Loading("reading", self.model.length / goal)

    def save_to_cache(self, only_row: Continuation) -> None:
        """Hand the model to the prompt cache, unless that has gone on to another prompt."""
        if self._prompt_cache.version == self._forked_version:
            self._prompt_cache.adopt(self.model, only_row.tokens[self._window_start :])


class SpeculativeDecoder(BatchDecoder):
    """Decodes one continuation with a mixture that can draft. See `speculation.py`."""

    def __init__(self, prompt_cache: PromptCache, continuation: Continuation, seed: int) -> None:
        super().__init__(prompt_cache, [continuation])
        self._row = continuation
        self._seed = seed
        self._lookahead = self._new_lookahead()

    def step(self, sampler: Sampler) -> None:
        row = self._row
        if not self._lookahead.expects(row.tokens[-1]):
            snapshot = row.snapshot()
            try:
                self._lookahead.read_ahead(row.tokens[-1], partial(self._guess, sampler))
            finally:
                row.rollback(snapshot)
        logits, token, _ = self._draw(sampler, self._lookahead.step())
        self._advance([token], logits, sampler)

    def slide_window(self) -> Iterator[Loading]:
        yield from super().slide_window()
        self._lookahead = self._new_lookahead()

    def save_to_cache(self, only_row: Continuation) -> None:
        self._lookahead.discard()
        super().save_to_cache(only_row)

    def _guess(self, sampler: Sampler, outputs: list[Logits]) -> tuple[int, float] | None:
        row = self._row
        _, token, chance = self._draw(sampler, outputs)
        if row.processor.rejects(token):
            return None
        row.advance(token)
        return None if row.output.stopped_by else (token, chance)

    def _draw(self, sampler: Sampler, outputs: list[Logits]) -> tuple[Logits, int, float]:
        assert isinstance(self.model, Mixture)
        logits = self._processed(self.model.mix(outputs, is_opening=self._row.is_opening))
        return logits, *sampler.draw_with_noise(logits[0], self._seed, len(self._row.tokens))

    def _new_lookahead(self) -> Lookahead:
        assert isinstance(self.model, Mixture)
        return Lookahead(self.model)


def generate(
    prompt_cache: PromptCache,
    prompt: str,
    sampler: Sampler,
    stop_conditions: Sequence[StopCondition],
    *,
    rows: int = 1,
    steering: Steering = NO_STEERING,
) -> Generator[list[Continuation] | Loading]:
    """Sample continuations of a prompt until all have stopped.

    After each step it yields those that gained a token, and between chunks of prefill its progress.
    """
    is_seeded = sampler.settings.seed is not None
    token_bytes = prompt_cache.vocabulary.token_bytes

    def make_guard(healing: HealingOption | None) -> GrammarGuard:
        skip_bytes = healing.prompt_bytes if healing else 0
        return GrammarGuard(steering.grammar, prompt, token_bytes, skip_bytes)

    tokens = prompt_cache.encode_prompt(prompt, deterministic=is_seeded)
    tokens, options = take_back(tokens, prompt_cache.vocabulary)
    options = [option for option in options if option.is_open_to(make_guard(option))]
    yield from prompt_cache.prefill(tokens[:-1], deterministic=is_seeded)
    # There is no pause from here to the fork, so the cache still holds this prompt.
    penalty = sampler.settings.repetition_penalty
    continuations = []
    for index, healing in enumerate(_choose_healing(options, prompt_cache, tokens, sampler, rows)):
        detokenizer = Detokenizer(token_bytes, healing.prompt_bytes if healing else 0)
        processor = _make_processor(tokens, token_bytes, healing, penalty, steering)
        if steering.grammar:
            processor = ProcessorChain([make_guard(healing), processor])
        continuations.append(Continuation(tokens, detokenizer, processor, stop_conditions, index))
    decoder: BatchDecoder
    if rows == 1 and isinstance(prompt_cache.model, Mixture) and prompt_cache.model.can_draft:
        decoder = SpeculativeDecoder(prompt_cache, continuations[0], sampler.new_seed())
    else:
        decoder = BatchDecoder(prompt_cache, continuations)
    try:
        while decoder.continuations:
            if decoder.is_full:
                yield from decoder.slide_window()
            decoder.step(sampler)
            yield decoder.continuations
            decoder.drop_stopped()
    finally:
        # The next prompt is likely to include what was just written.
        if rows == 1 and not is_seeded:
            decoder.save_to_cache(continuations[0])


def _choose_healing(
    options: list[HealingOption],
    prompt_cache: PromptCache,
    prompt: list[int],
    sampler: Sampler,
    rows: int,
) -> Sequence[HealingOption | None]:
    """Draw a healing option for each row, by how likely the model finds it."""
    if not options:
        return [None] * rows
    if len(options) == 1:
        return options * rows
    logit_mask = prompt_cache.vocabulary.logit_mask
    scores = option_log_probabilities(options, prompt_cache.model, prompt[-1], logit_mask)
    return [options[choice] for choice in sampler(np.tile(scores, (rows, 1)))]


def _make_processor(
    prompt: list[int],
    token_bytes: list[bytes],
    healing: HealingOption | None,
    penalty: float,
    steering: Steering,
) -> LogitProcessor:
    """Compose the logit processors of one continuation."""
    processors: list[LogitProcessor] = []
    if penalty > 1:
        processors.append(PhrasePenalty(prompt, token_bytes, penalty))
    if steering.logit_bias is not None:
        processors.append(LogitBias(steering.logit_bias))
    if steering.avoided:
        skip_bytes = healing.prompt_bytes if healing else 0
        processors.append(CopyGuard(steering.avoided, token_bytes, skip_bytes))
    # A chain of one would only add calls to every token.
    processor = processors[0] if len(processors) == 1 else ProcessorChain(processors)
    return TokenHealing(healing, then=processor) if healing else processor


def _redraw(rejected: int, logits: Logits, processor: LogitProcessor, sampler: Sampler) -> int:
    """Ban tokens in logits (vocabulary,) and draw again, until one is accepted.

    If none would be, the rejected token stands.
    """
    logits[rejected] = -np.inf
    # Thousands may be rejected, and it is far quicker to try them in order than to draw each.
    for best in map(int, np.argsort(-logits)):
        if logits[best] == -np.inf or not processor.rejects(best, instead_of=rejected):
            break
        logits[best] = -np.inf
    if logits[best] == -np.inf:
        return rejected
    while True:
        [token] = sampler(logits[None])
        if not processor.rejects(token, instead_of=rejected):
            return token
        logits[token] = -np.inf
