"""Tokenizers learned from the user's text."""

import codecs
import json
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import tokenizers
from numpy.typing import NDArray
from tokenizers import decoders, models, pre_tokenizers, trainers

from engine.text.corpus import END

Tokens = NDArray[np.int32]

# Qwen2's way of splitting text into words: llama.cpp knows only its built-in patterns.
WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# A tokenizer travels with its model, so no token may spell more than an ordinary short word.
_LONGEST_TOKEN_LETTERS = 10
_LONGEST_TOKEN_WIDE = 3  # Characters of Chinese, Japanese or Korean.
_LONGEST_TOKEN_BYTES = 24


class Tokenizer(ABC):
    spellings: list[bytes]  # The UTF-8 bytes of each token.

    def __len__(self) -> int:
        return len(self.spellings)

    def encode(self, text: str) -> Tokens:
        return self.encode_all([text])

    def decode(self, tokens: Iterable[int]) -> str:
        return b"".join(self.spellings[token] for token in tokens).decode(errors="ignore")

    @cached_property
    def sizes(self) -> Tokens:
        return np.array([len(spelling) for spelling in self.spellings], np.int32)

    @cached_property
    def end(self) -> int:
        return int(self.encode(END)[0])

    def halves(self) -> Tokens:
        """For each token, the two that training may break it into, or -1 twice."""
        return np.full((len(self), 2), -1, np.int32)

    def unknown_bytes(self, text: str) -> int:
        """How many of the text's bytes its tokens do not spell out."""
        return max(0, len(text.encode()) - int(self.sizes[self.encode(text)].sum()))

    @abstractmethod
    def encode_all(self, texts: list[str]) -> Tokens:
        """The tokens of each text, one after another."""

    @abstractmethod
    def writable(self) -> list[bool]:
        """For each token, whether it could come from the training text."""

    @abstractmethod
    def extended(self, data: bytes) -> "Tokenizer":
        """A tokenizer for this UTF-8 text too, in which every existing token keeps its id."""

    @abstractmethod
    def definition(self) -> dict[str, Any]:
        """The same tokenizer as the `tokenizers` library stores it."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """What `restore_tokenizer` needs, as JSON values."""


class CharacterTokenizer(Tokenizer):
    """One token a character. Token 0 stands for any character that training never saw."""

    def __init__(self, characters: str = "") -> None:
        self._characters = characters
        self.spellings = [b"", *(character.encode() for character in characters)]
        self._ids = np.zeros(0x110000, np.int32)
        self._ids[_code_points(characters)] = np.arange(1, len(self))

    def encode_all(self, texts: list[str]) -> Tokens:
        return self._ids[_code_points("".join(texts))]

    def writable(self) -> list[bool]:
        return [bool(spelling) for spelling in self.spellings]

    def extended(self, data: bytes) -> Tokenizer:
        new: set[int] = set()
        for text in codecs.iterdecode(_slices(data), "utf-8"):
            points = _code_points(text)
            new.update(np.flatnonzero(np.bincount(points[self._ids[points] == 0])).tolist())
        return CharacterTokenizer(self._characters + "".join(map(chr, sorted(new))))

    def definition(self) -> dict[str, Any]:
        ids = {symbol: token for token, symbol in enumerate(["<unk>", *self._characters])}
        backend = tokenizers.Tokenizer(models.BPE(ids, [], unk_token="<unk>"))
        backend.decoder = decoders.Fuse()
        return json.loads(backend.to_str())

    def state(self) -> dict[str, Any]:
        return {"characters": self._characters}


class SubwordTokenizer(Tokenizer):
    """Byte-level BPE, so that any text has tokens. A byte's id is its value."""

    def __init__(self, merges: list[tuple[str, str]], seen: Iterable[int] = ()) -> None:
        self._merges, self._seen = merges, frozenset(seen)
        symbols = dict.fromkeys([*SYMBOLS, *(left + right for left, right in merges)])
        self._ids = {symbol: token for token, symbol in enumerate(symbols)}
        self._halves = {
            self._ids[left + right]: (self._ids[left], self._ids[right]) for left, right in merges
        }
        self.spellings = [bytes(self._ids[letter] for letter in symbol) for symbol in symbols]
        # The library never frees a tokenizer's cache of words, which gains little.
        self.backend = _backend(models.BPE(self._ids, merges, cache_capacity=0))

    @classmethod
    def learn(cls, texts: list[str], vocabulary: int) -> "SubwordTokenizer":
        backend = _backend(models.BPE())
        trainer = trainers.BpeTrainer(
            vocab_size=vocabulary + vocabulary // 4,  # Some tokens will prove too long.
            min_frequency=2,
            initial_alphabet=SYMBOLS,
            max_token_length=_LONGEST_TOKEN_BYTES,
            show_progress=False,
        )
        backend.train_from_iterator(texts, trainer)
        merges = json.loads(backend.to_str())["model"]["merges"]
        return cls(_short_merges(merges, vocabulary))

    def encode_all(self, texts: list[str]) -> Tokens:
        encodings = self.backend.encode_batch_fast(texts)
        return np.concatenate([np.array(encoding.ids, np.int32) for encoding in encodings])

    def writable(self) -> list[bool]:
        return [self._seen.issuperset(spelling) for spelling in self.spellings]

    def halves(self) -> Tokens:
        return np.array([self._halves.get(token, (-1, -1)) for token in range(len(self))], np.int32)

    def extended(self, data: bytes) -> Tokenizer:
        seen = set(self._seen)
        for piece in _slices(data):
            seen.update(piece.translate(None, bytes(seen)))
        return SubwordTokenizer(self._merges, seen)

    def definition(self) -> dict[str, Any]:
        return json.loads(self.backend.to_str())

    def state(self) -> dict[str, Any]:
        return {"merges": self._merges, "seen": sorted(self._seen)}


def is_short(spelling: bytes) -> bool:
    """Whether a token is too little to give away a password, a full name or a clause."""
    text = spelling.decode(errors="replace").strip()
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return (len(text) - wide) / _LONGEST_TOKEN_LETTERS + wide / _LONGEST_TOKEN_WIDE <= 1


def _short_merges(merges: list[list[str]], vocabulary: int) -> list[tuple[str, str]]:
    """The first merges that make short tokens out of short tokens."""
    spellings = {symbol: bytes([byte]) for byte, symbol in enumerate(SYMBOLS)}
    kept = []
    for left, right in merges:
        if len(spellings) < vocabulary and left in spellings and right in spellings:
            spelling = spellings[left] + spellings[right]
            if is_short(spelling):
                spellings[left + right] = spelling
                kept.append((left, right))
    return kept


def restore_tokenizer(state: dict[str, Any]) -> Tokenizer:
    if "characters" in state:
        return CharacterTokenizer(state["characters"])
    return SubwordTokenizer([(left, right) for left, right in state["merges"]], state["seen"])


def _backend(model: models.BPE) -> tokenizers.Tokenizer:
    backend = tokenizers.Tokenizer(model)
    backend.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(END, "isolated"),  # An item's start must not join its neighbour.
            pre_tokenizers.Split(tokenizers.Regex(WORDS), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    backend.decoder = decoders.ByteLevel()
    return backend


def _slices(data: bytes) -> Iterator[bytes]:
    return (data[start : start + (1 << 18)] for start in range(0, len(data), 1 << 18))


def _code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def _byte_symbols() -> list[str]:
    """The printable letter that stands for each byte: itself if it can, else the next spare."""
    alphabet = set(pre_tokenizers.ByteLevel.alphabet())
    spares = iter(sorted(letter for letter in alphabet if ord(letter) > 255))
    return [chr(byte) if chr(byte) in alphabet else next(spares) for byte in range(256)]


SYMBOLS = _byte_symbols()
