"""Prefill with prefix caching: the part of a prompt that was read before is not read again."""

from collections.abc import Generator, Iterator

from engine.events import Loading
from engine.text.tokenizer import Tokenizer
from engine.writing.language_model import LanguageModel
from engine.writing.vocabulary import Vocabulary

PREFILL_CHUNK = 64  # Tokens read at once, between which other work gets its turn.
_CHARACTERS_PER_TOKEN = 12  # Seldom more, so nothing earlier in a prompt is inside the context.
_FEWEST_CHARACTERS_PER_TOKEN = 3
_BATCH_BYTES = 300e6  # For the KV cache of what one batch writes.
_MAX_BATCH_SIZE = 512
_ANCHOR_TOKENS = 8  # By these, the start of the cached tokens is found again in a prompt.


class PromptCache:
    """A language model of one row, and the tokens that it holds. Decoders fork from it."""

    def __init__(self, model: LanguageModel, tokenizer: Tokenizer) -> None:
        self.model = model
        self.vocabulary = Vocabulary(tokenizer, model.vocab_size)
        # A text that overflows the context is cut to this, so that it overflows only now and then.
        self.window_size = min(model.context_length * 3 // 4, 512) or 1
        self.version = 0  # Rises at every use, so that a paused decoder can tell.
        self._tokens: list[int] = []
        self._aligned_length = 0  # How many were read in the chunks that a fresh start would use.

    def batch_size(self, characters: float) -> int:
        """Return how many rows may write so many characters each at once."""
        share = min(1, characters / _FEWEST_CHARACTERS_PER_TOKEN / self.model.context_length)
        return max(1, min(_MAX_BATCH_SIZE, int(_BATCH_BYTES / (share * self.model.row_bytes))))

    def encode_prompt(self, prompt: str, *, deterministic: bool = False) -> list[int]:
        """Tokenize as much of a prompt's end as fits the context, with some room to write.

        A long prompt is cut where the cached one was, so that the cache still serves, unless the
        result must be `deterministic`.
        """
        context = self.model.context_length
        tokens = self.vocabulary.encode_prompt(prompt[-_CHARACTERS_PER_TOKEN * context :])
        if not tokens:
            return [self.vocabulary.bos_token]
        max_length = context - context // 8
        if len(tokens) <= max_length:
            return tokens
        if not deterministic:
            anchor = self._tokens[:_ANCHOR_TOKENS]
            for start in range(len(tokens) - max_length, len(tokens) - self.window_size // 2):
                if tokens[start : start + _ANCHOR_TOKENS] == anchor:
                    return tokens[start:]
        return tokens[-self.window_size :]

    def prefill(self, tokens: list[int], *, deterministic: bool = False) -> Iterator[Loading]:
        """Make the model hold just these tokens, pausing between chunks.

        Others may use the cache during a pause, so each chunk starts from what it holds then.
        Rounding depends on which tokens are read together, so `deterministic` fixes the chunks.
        """
        first = common_prefix_length(self._tokens, tokens)
        while True:
            cached = common_prefix_length(self._tokens, tokens)
            self._aligned_length = min(self._aligned_length, cached)
            aligned_start = chunk_around(self._aligned_length).start
            start = aligned_start if deterministic else cached
            end = min(len(tokens), chunk_around(start).stop)
            self.version += 1
            self._tokens = tokens[:start]  # Stays true even if the model fails below.
            self.model.truncate(start)
            if end > start:
                self.model.prefill([tokens[start:end]])
                if start == aligned_start:
                    self._aligned_length = end
            self._tokens = tokens[:end]
            if end == len(tokens):
                return
            yield Loading("reading", max(0, end - first) / max(1, len(tokens) - first))

    def warm(self, prompt: str) -> Generator[Loading]:
        """Do ahead of time all that writing from this prompt would start with."""
        self.vocabulary.starting_with(b" ")  # Its first use sorts the tokens.
        yield from self.prefill(self.encode_prompt(prompt))

    def adopt(self, model: LanguageModel, tokens: list[int]) -> None:
        """Take over a fork of one row, which holds the first of these tokens."""
        self.model = model
        self.version += 1
        self._tokens = tokens[: model.length]
        self._aligned_length = 0


def common_prefix_length(first: list[int], second: list[int]) -> int:
    for position, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return position
    return min(len(first), len(second))


def chunk_around(position: int) -> range:
    """Return the positions that a fresh prefill reads together with this one.

    The first token is read alone: its huge activations would coarsen the others' rounding.
    """
    if position == 0:
        return range(1)
    start = position - (position - 1) % PREFILL_CHUNK
    return range(start, start + PREFILL_CHUNK)
