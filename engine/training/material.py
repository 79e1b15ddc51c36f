"""A text made ready for training: measured, tokenised and divided."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from engine.errors import UnderstudyError
from engine.text.corpus import END, Corpus
from engine.text.passages import Split, split_corpora
from engine.text.tokenizer import CharacterTokenizer, SubwordTokenizer, Tokenizer, Tokens
from engine.training.plan import Text
from engine.training.scoring import item_windows, pack, windows

_SURVEY_BYTES = 640_000  # Enough to learn a tokenizer from.
_BLOCKS_AT_ONCE = 16


@dataclass(frozen=True)
class Material:
    tokens: Tokens
    is_list: bool
    held_out: list[Tensor]
    held_out_bytes: int


def survey(corpora: Sequence[Corpus]) -> tuple[Split, Text]:
    """A sample from all over the text, and what it tells the plan."""
    split = split_corpora(corpora, _SURVEY_BYTES)
    sample = "".join(split.training)
    if not sample or not split.held_out:
        names = ", ".join(f"“{name}”" for name, _ in corpora[-1].sources[:3])
        raise UnderstudyError(f"There is too little text in {names} to train on.")
    counts = np.array(sorted(Counter(sample[:: len(sample) // 200_000 + 1]).values()))[::-1]
    alphabet = int(np.searchsorted(counts.cumsum(), 0.99 * counts.sum())) + 1
    size = len(sample.encode())
    item_size = None if corpora[0].form == "text" else size / sample.count(END)
    return split, Text(split.distinct_bytes, alphabet, size / len(sample), item_size)


def character_tokenizer(corpora: Sequence[Corpus]) -> Tokenizer:
    return extend(CharacterTokenizer(), corpora)


def subword_tokenizer(corpora: Sequence[Corpus], sample: Split, vocabulary: int) -> Tokenizer:
    return extend(SubwordTokenizer.learn(sample.training, vocabulary), corpora)


def extend(tokenizer: Tokenizer, corpora: Sequence[Corpus]) -> Tokenizer:
    for corpus in corpora:
        tokenizer = tokenizer.extended(corpus.data)
    return tokenizer


def bytes_per_token(tokenizer: Tokenizer, sample: Split) -> float:
    return float(tokenizer.sizes[tokenizer.encode_all(sample.held_out)].mean())


def tokenise(split: Split, tokenizer: Tokenizer) -> Iterator[Tokens]:
    """The training text in parts, because a large one takes a while."""
    for start in range(0, len(split.training), _BLOCKS_AT_ONCE):
        yield tokenizer.encode_all(split.training[start : start + _BLOCKS_AT_ONCE])


def prepare(
    parts: list[Tokens], held_out: list[str], tokenizer: Tokenizer, is_list: bool, context: int
) -> Material:
    pieces = [tokenizer.encode(text) for text in held_out]
    if is_list:
        rows = item_windows(pieces, tokenizer.end, context)
    else:
        rows = windows(np.concatenate([pieces[0][:1], *pieces]), context)
    size = sum(int(tokenizer.sizes[row[1:]].sum()) for row in rows)
    return Material(np.concatenate(parts), is_list, list(pack(rows, len(tokenizer))), size)
