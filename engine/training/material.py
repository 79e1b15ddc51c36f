"""A text made ready for training: measured, tokenised and divided."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from engine.errors import UnderstudyError
from engine.text.corpus import END, Corpus
from engine.text.split import HeldOut, Split
from engine.text.tokenizer import CharacterTokenizer, SubwordTokenizer, Tokenizer, Tokens
from engine.training.plan import Text
from engine.training.scoring import IGNORED, item_windows, pack, windows

_SURVEY_BYTES = 640_000  # Enough to learn a tokenizer from.
_BLOCKS_AT_ONCE = 16


@dataclass(frozen=True)
class Material:
    tokens: Tokens
    is_list: bool
    held_out: list[tuple[Tensor, Tensor]]  # Batches, each with its targets.
    held_out_bytes: int  # Of those targets.


def survey(split: Split) -> tuple[list[str], Text]:
    """A sample from all over the training text, and what it tells the plan."""
    pieces = split.training(_SURVEY_BYTES)
    sample = "".join(pieces)
    if not sample or not split.held_out:
        names = ", ".join(f"“{name}”" for name, _ in split.corpora[-1].sources[:3])
        raise UnderstudyError(f"There is too little text in {names} to train on.")
    counts = np.array(sorted(Counter(sample[:: len(sample) // 200_000 + 1]).values()))[::-1]
    alphabet = int(np.searchsorted(counts.cumsum(), 0.99 * counts.sum())) + 1
    size = len(sample.encode())
    item_size = None if split.corpora[0].form == "text" else size / sample.count(END)
    return pieces, Text(split.distinct_bytes, alphabet, size / len(sample), item_size)


def character_tokenizer(corpora: Sequence[Corpus]) -> Tokenizer:
    return extend(CharacterTokenizer(), corpora)


def subword_tokenizer(corpora: Sequence[Corpus], sample: list[str], vocabulary: int) -> Tokenizer:
    return extend(SubwordTokenizer.learn(sample, vocabulary), corpora)


def extend(tokenizer: Tokenizer, corpora: Sequence[Corpus]) -> Tokenizer:
    for corpus in corpora:
        tokenizer = tokenizer.extended(corpus.data)
    return tokenizer


def bytes_per_token(tokenizer: Tokenizer, split: Split) -> float:
    tokens = tokenizer.encode_all([each.text for each in split.held_out])
    return float(tokenizer.sizes[tokens].mean())


def tokenise(training: list[str], tokenizer: Tokenizer) -> Iterator[Tokens]:
    """The training text in parts, because a large one takes a while."""
    for start in range(0, len(training), _BLOCKS_AT_ONCE):
        yield tokenizer.encode_all(training[start : start + _BLOCKS_AT_ONCE])


def prepare(
    parts: list[Tokens], held_out: list[HeldOut], tokenizer: Tokenizer, is_list: bool, context: int
) -> Material:
    pieces = [tokenizer.encode(each.text) for each in held_out]
    if is_list:
        rows = targets = item_windows(pieces, tokenizer.end, context)
    else:
        scored = [_scored(*pair, tokenizer) for pair in zip(pieces, held_out, strict=True)]
        rows = windows(np.concatenate([pieces[0][:1], *pieces]), context)
        targets = windows(np.concatenate([pieces[0][:1], *scored]), context)
    size = sum(int(tokenizer.sizes[row[1:]][row[1:] != IGNORED].sum()) for row in targets)
    batches = zip(pack(rows, len(tokenizer)), pack(targets, len(tokenizer)), strict=True)
    return Material(np.concatenate(parts), is_list, list(batches), size)


def _scored(tokens: Tokens, passage: HeldOut, tokenizer: Tokenizer) -> Tokens:
    """The tokens as targets. What training sees elsewhere is still read, but not predicted."""
    ends = tokenizer.sizes[tokens].cumsum()
    targets = tokens.copy()
    for start, end in passage.unscored:
        targets[(start < ends) & (ends <= end)] = IGNORED
    return targets
