"""A text made ready for training: measured, tokenised, and served in batches."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from engine.text.corpus import EOS, Corpus
from engine.text.split import HeldOut, Split
from engine.text.tokenizer import Tokenizer, Tokens
from engine.training.plan import Plan
from engine.training.scoring import IGNORED, item_windows, padded_batches, windows

SURVEY_BYTES = 640_000  # Enough to learn a tokenizer from.
_BLOCKS_AT_ONCE = 16


@dataclass(frozen=True)
class TextStats:
    unique_bytes: int  # With repeats counted once.
    alphabet_size: int  # How many different characters make up 99% of it.
    bytes_per_character: float
    item_bytes: float | None  # For a list, the mean of an item.

    @property
    def has_short_items(self) -> bool:
        """Whether it is names or the like, which are best spelled out a letter at a time."""
        return self.item_bytes is not None and self.item_bytes < 16


def survey(split: Split) -> tuple[list[str], TextStats]:
    """Take a sample from all over the training text, and measure it."""
    pieces = split.training_text(SURVEY_BYTES)
    sample = "".join(pieces)
    characters = Counter(sample[:: len(sample) // 200_000 + 1])
    counts = np.array(sorted(characters.values(), reverse=True))
    size = len(sample.encode())
    return pieces, TextStats(
        unique_bytes=split.distinct_bytes,
        alphabet_size=int(np.searchsorted(counts.cumsum(), 0.99 * counts.sum())) + 1,
        bytes_per_character=size / len(sample),
        item_bytes=None if split.corpora[0].form == "text" else size / sample.count(EOS),
    )


def extend_tokenizer(tokenizer: Tokenizer, corpora: Sequence[Corpus]) -> Tokenizer:
    for corpus in corpora:
        tokenizer = tokenizer.with_alphabet(corpus.data)
    return tokenizer


def bytes_per_token(tokenizer: Tokenizer, split: Split) -> float:
    tokens = tokenizer.encode_all([each.text for each in split.held_out])
    return float(tokenizer.token_lengths[tokens].mean())


def tokenise(texts: list[str], tokenizer: Tokenizer) -> Iterator[Tokens]:
    """Tokenise in parts, because a large text takes a while."""
    for start in range(0, len(texts), _BLOCKS_AT_ONCE):
        yield tokenizer.encode_all(texts[start : start + _BLOCKS_AT_ONCE])


@dataclass(frozen=True)
class TokenizedData:
    tokens: Tokens
    is_list: bool
    held_out: list[tuple[Tensor, Tensor]]  # Batches of tokens, each with its labels.
    held_out_bytes: int  # Of those labels.

    @classmethod
    def build(
        cls,
        tokens: Tokens,
        held_out: list[HeldOut],
        tokenizer: Tokenizer,
        *,
        is_list: bool,
        seq_len: int,
    ) -> TokenizedData:
        pieces = [tokenizer.encode(each.text) for each in held_out]
        if is_list:
            rows = labels = item_windows(pieces, tokenizer.eos_id, seq_len)
        else:
            scored = [_labels(*pair, tokenizer) for pair in zip(pieces, held_out, strict=True)]
            opening = pieces[0][:1]  # So that the first token is predicted too.
            rows = windows(np.concatenate([opening, *pieces]), seq_len)
            labels = windows(np.concatenate([opening, *scored]), seq_len)
        targets = np.concatenate([row[1:] for row in labels])
        size = int(tokenizer.token_lengths[targets[targets != IGNORED]].sum())
        batches = (padded_batches(each, len(tokenizer)) for each in (rows, labels))
        return cls(tokens, is_list, list(zip(*batches, strict=True)), size)


def _labels(tokens: Tokens, passage: HeldOut, tokenizer: Tokenizer) -> Tokens:
    """Mask what training sees elsewhere. It is still read, but not predicted."""
    ends = tokenizer.token_lengths[tokens].cumsum()
    labels = tokens.copy()
    for start, end in passage.unscored:
        labels[(start < ends) & (ends <= end)] = IGNORED
    return labels


@dataclass(frozen=True)
class Batch:
    tokens: Tensor  # (B, T + 1): each sequence's inputs and, one place on, its targets.
    input_mask: Tensor | None  # (B, T), false where token dropout hides an input.
    bytes_per_token: float

    @property
    def seq_len(self) -> int:
        return self.tokens.shape[1] - 1


class DataLoader:
    """Serves batches that depend only on the seed and the step, so that resuming is exact.

    Each epoch reads every chunk of `plan.seq_len` tokens once, in a new order. A list's items
    are shuffled too.
    """

    def __init__(self, data: TokenizedData, tokenizer: Tokenizer, plan: Plan) -> None:
        self._tokens = data.tokens
        self._plan = plan
        self._merge_pairs = tokenizer.merge_pairs()
        self._token_sizes = tokenizer.token_lengths
        self._item_end_id = tokenizer.eos_id if data.is_list else None
        self._chunks_per_epoch = max(1, len(data.tokens) // plan.seq_len)
        self._epoch = lru_cache(maxsize=2)(self._shuffle_epoch)

    def batch(self, step: int, seq_len: int) -> Batch:
        """Return a step's batch. With short sequences, a few steps share chunks, a part each."""
        plan = self._plan
        parts = plan.seq_len // seq_len
        batch_size = parts * (plan.batch_tokens // plan.seq_len)
        group, part = divmod(step, parts)
        rows = self._read(group * batch_size + np.arange(batch_size), part * seq_len, seq_len)
        rng = np.random.default_rng([plan.seed, 1, step])
        if plan.bpe_dropout:
            rows = self._bpe_dropout(rows, rng)
        input_mask = None
        if plan.token_dropout:
            input_mask = torch.from_numpy(rng.random((len(rows), seq_len)) >= plan.token_dropout)
        size = float(self._token_sizes[rows[:, 1:]].mean())
        return Batch(torch.from_numpy(rows.astype(np.int64)), input_mask, size)

    def _read(self, chunks: NDArray[np.int_], offset: int, seq_len: int) -> Tokens:
        epochs, indices = np.divmod(chunks, self._chunks_per_epoch)
        rows = []
        for epoch in range(epochs[0], epochs[-1] + 1):
            tokens, starts = self._epoch(epoch)
            positions = starts[indices[epochs == epoch], None] + offset + np.arange(seq_len + 1)
            rows.append(tokens[positions % len(tokens)])
        return np.concatenate(rows)

    def _shuffle_epoch(self, epoch: int) -> tuple[Tokens, NDArray[np.int_]]:
        """Return an epoch's tokens, and where each of its chunks starts in them."""
        rng = np.random.default_rng([self._plan.seed, 0, epoch])
        tokens = self._tokens if self._item_end_id is None else self._shuffle_items(rng)
        offset = rng.integers(len(tokens))
        return tokens, rng.permutation(self._chunks_per_epoch) * self._plan.seq_len + offset

    def _shuffle_items(self, rng: np.random.Generator) -> Tokens:
        ends = np.flatnonzero(self._tokens == self._item_end_id) + 1
        order = rng.permutation(len(ends))
        sizes = np.diff(ends, prepend=0)[order]
        shifts = np.repeat(ends[order] - sizes.cumsum(), sizes)
        return self._tokens[np.arange(len(shifts)) + shifts]

    def _bpe_dropout(self, rows: Tokens, rng: np.random.Generator) -> Tokens:
        """Undo some merges, and some of their halves' again (after Provilkov et al., 2020)."""
        tokens = rows.ravel()
        width = rows.shape[1]
        starts = np.arange(len(rows)) * width
        can_split = np.ones(len(tokens), bool)
        for _ in range(3):
            is_split = can_split & (self._merge_pairs[tokens, 0] >= 0)
            is_split &= rng.random(len(tokens)) < self._plan.bpe_dropout
            counts = np.where(is_split, 2, 1)
            positions = counts.cumsum() - counts
            lefts, rights = self._merge_pairs[tokens[is_split]].T
            tokens = tokens.repeat(counts)
            tokens[positions[is_split]] = lefts
            tokens[positions[is_split] + 1] = rights
            can_split = is_split.repeat(counts)
            starts = positions[starts]
        return tokens[starts[:, None] + np.arange(width)]
