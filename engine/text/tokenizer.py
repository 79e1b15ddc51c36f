"""Tokenizers learned from the user's text: one token a character, or byte-level BPE."""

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

from engine.text.corpus import EOS

Tokens = NDArray[np.int32]

# Pre-tokenisation uses Qwen2's pattern, because llama.cpp knows only its built-in ones.
SPLIT_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# A tokenizer travels with its model, so no token may spell more than an ordinary short word.
_LONGEST_TOKEN_LETTERS = 10
_LONGEST_TOKEN_CJK = 3  # Characters of Chinese, Japanese or Korean.
_LONGEST_TOKEN_BYTES = 24

_CODE_POINT_COUNT = 0x110000
_CHUNK_BYTES = 1 << 18
_ASCII = bytes(range(128))


def _bytes_to_unicode() -> list[str]:
    """Make GPT-2's byte alphabet: a byte stands for itself if it is printable, or takes a spare."""
    alphabet = set(pre_tokenizers.ByteLevel.alphabet())
    spares = iter(sorted(letter for letter in alphabet if ord(letter) > 255))
    return [chr(byte) if chr(byte) in alphabet else next(spares) for byte in range(256)]


BYTE_TO_UNICODE = _bytes_to_unicode()


class Tokenizer(ABC):
    """Turns text into token ids and back. Its length is the size of its vocabulary."""

    token_bytes: list[bytes]  # The UTF-8 bytes of each token.
    alphabet = ""  # Training's characters beyond ASCII, if tokens could spell others. It is sorted.

    def __len__(self) -> int:
        return len(self.token_bytes)

    def encode(self, text: str) -> Tokens:
        return self.encode_all([text])

    def decode(self, tokens: Iterable[int]) -> str:
        data = b"".join(self.token_bytes[token] for token in tokens)
        return data.decode(errors="ignore")

    @cached_property
    def token_lengths(self) -> Tokens:
        """Each token's length in bytes."""
        return np.array([len(data) for data in self.token_bytes], np.int32)

    @cached_property
    def eos_id(self) -> int:
        """The id of the end-of-sequence token, which follows each item of a list."""
        return int(self.encode(EOS)[0])

    def merge_pairs(self) -> Tokens:
        """For BPE dropout, the two tokens that each was merged from, or (-1, -1): [vocab, 2]."""
        return np.full((len(self), 2), -1, np.int32)

    def unknown_bytes(self, text: str) -> int:
        """Count the bytes of a text that are lost to the unknown token."""
        known = int(self.token_lengths[self.encode(text)].sum())
        return max(0, len(text.encode()) - known)

    @abstractmethod
    def encode_all(self, texts: list[str]) -> Tokens:
        """Encode each text, and concatenate the tokens."""

    @abstractmethod
    def allowed_tokens(self) -> list[bool]:
        """For each token, whether it may be generated: it could come from the training text."""

    @abstractmethod
    def with_alphabet(self, data: bytes) -> Tokenizer:
        """Return a copy whose alphabet covers this UTF-8 text too. Every token keeps its id."""

    @abstractmethod
    def to_hf_json(self) -> dict[str, Any]:
        """Return the same tokenizer in the format of Hugging Face's `tokenizer.json`."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """Return what a model file stores of the tokenizer, as JSON values."""


class CharacterTokenizer(Tokenizer):
    """One token a character. Token 0 stands for any character that training never saw."""

    def __init__(self, characters: str = "") -> None:
        self._characters = characters
        self.token_bytes = [b"", *(character.encode() for character in characters)]
        self._ids = np.zeros(_CODE_POINT_COUNT, np.int32)  # By code point.
        self._ids[_code_points(characters)] = np.arange(1, len(self))

    def encode_all(self, texts: list[str]) -> Tokens:
        return self._ids[_code_points("".join(texts))]

    def allowed_tokens(self) -> list[bool]:
        return [bool(data) for data in self.token_bytes]

    def with_alphabet(self, data: bytes) -> Tokenizer:
        new: set[int] = set()
        for text in codecs.iterdecode(_chunks(data), "utf-8"):
            code_points = _code_points(text)
            unknown = code_points[self._ids[code_points] == 0]
            new.update(np.flatnonzero(np.bincount(unknown)).tolist())  # Unique, without a sort.
        return CharacterTokenizer(self._characters + "".join(map(chr, sorted(new))))

    def to_hf_json(self) -> dict[str, Any]:
        vocab = {symbol: token for token, symbol in enumerate(["<unk>", *self._characters])}
        backend = tokenizers.Tokenizer(models.BPE(vocab, merges=[], unk_token="<unk>"))
        backend.decoder = decoders.Fuse()
        return json.loads(backend.to_str())

    def state(self) -> dict[str, Any]:
        return {"characters": self._characters}


class BPETokenizer(Tokenizer):
    """Byte-level BPE, as in GPT-2, so that any text has tokens. A byte's id is its value.

    `merges` are written in the alphabet of BYTE_TO_UNICODE. Training saw the `seen_bytes`.
    """

    def __init__(
        self, merges: list[tuple[str, str]], seen_bytes: Iterable[int] = (), alphabet: str = ""
    ) -> None:
        self.alphabet = alphabet
        self._merges = merges
        self._seen_bytes = frozenset(seen_bytes)
        merged = [left + right for left, right in merges]
        symbols = dict.fromkeys(BYTE_TO_UNICODE + merged)  # Two merges can make the same token.
        vocab = {symbol: token for token, symbol in enumerate(symbols)}
        self._merged_from = {
            vocab[left + right]: (vocab[left], vocab[right]) for left, right in merges
        }
        self.token_bytes = [bytes(vocab[letter] for letter in symbol) for symbol in symbols]
        # The library never frees a tokenizer's cache of words, which gains little.
        self._backend = _byte_level_backend(models.BPE(vocab, merges, cache_capacity=0))

    @classmethod
    def train(cls, texts: list[str], vocab_size: int) -> BPETokenizer:
        """Learn merges from the texts, for at most `vocab_size` tokens, all of them short."""
        backend = _byte_level_backend(models.BPE())
        trainer = trainers.BpeTrainer(
            vocab_size=vocab_size + vocab_size // 4,  # Some tokens will prove too long.
            min_frequency=2,
            initial_alphabet=BYTE_TO_UNICODE,
            max_token_length=_LONGEST_TOKEN_BYTES,
            show_progress=False,
        )
        backend.train_from_iterator(texts, trainer)
        merges = json.loads(backend.to_str())["model"]["merges"]
        return cls(_keep_short_merges(merges, vocab_size))

    def encode_all(self, texts: list[str]) -> Tokens:
        encodings = self._backend.encode_batch_fast(texts)
        return np.concatenate([np.array(encoding.ids, np.int32) for encoding in encodings])

    def allowed_tokens(self) -> list[bool]:
        return [self._seen_bytes.issuperset(data) for data in self.token_bytes]

    def merge_pairs(self) -> Tokens:
        pairs = [self._merged_from.get(token, (-1, -1)) for token in range(len(self))]
        return np.array(pairs, np.int32)

    def with_alphabet(self, data: bytes) -> Tokenizer:
        seen_bytes = set(self._seen_bytes)
        for chunk in _chunks(data):
            # Deleting the known bytes first is much faster than adding every byte to the set.
            seen_bytes.update(chunk.translate(None, delete=bytes(seen_bytes)))
        if not self.alphabet and not bytes(self._seen_bytes).isascii():
            return BPETokenizer(self._merges, seen_bytes)  # An earlier text's is not known.
        alphabet = "".join(sorted({*self.alphabet, *wide_characters(data)}))
        return BPETokenizer(self._merges, seen_bytes, alphabet)

    def to_hf_json(self) -> dict[str, Any]:
        return json.loads(self._backend.to_str())

    def state(self) -> dict[str, Any]:
        return {"merges": self._merges, "seen": sorted(self._seen_bytes), "alphabet": self.alphabet}


def restore_tokenizer(state: dict[str, Any]) -> Tokenizer:
    """Rebuild a learned tokenizer from its `state()`."""
    if "characters" in state:
        return CharacterTokenizer(state["characters"])
    merges = [(left, right) for left, right in state["merges"]]
    return BPETokenizer(merges, state["seen"], state.get("alphabet", ""))


def wide_characters(data: bytes) -> str:
    """Return the characters beyond ASCII in UTF-8 text, sorted and once each."""
    is_seen = np.zeros(_CODE_POINT_COUNT, bool)
    chunks = (chunk.translate(None, delete=_ASCII) for chunk in _chunks(data))
    for text in codecs.iterdecode(chunks, "utf-8"):
        is_seen[_code_points(text)] = True
    return "".join(map(chr, np.flatnonzero(is_seen)))


def is_short_token(token: bytes) -> bool:
    """Whether a token is too little to give away a password, a full name or a clause."""
    text = token.decode(errors="replace").strip()
    cjk = sum(1 for character in text if unicodedata.east_asian_width(character) in ("W", "F"))
    letters = len(text) - cjk
    return letters / _LONGEST_TOKEN_LETTERS + cjk / _LONGEST_TOKEN_CJK <= 1


def _keep_short_merges(merges: list[list[str]], vocab_size: int) -> list[tuple[str, str]]:
    """Keep the first merges that make short tokens out of short tokens."""
    symbol_bytes = {symbol: bytes([byte]) for byte, symbol in enumerate(BYTE_TO_UNICODE)}
    kept = []
    for left, right in merges:
        if len(symbol_bytes) >= vocab_size:
            break
        if left in symbol_bytes and right in symbol_bytes:
            merged = symbol_bytes[left] + symbol_bytes[right]
            if is_short_token(merged):
                symbol_bytes[left + right] = merged
                kept.append((left, right))
    return kept


def _byte_level_backend(model: models.BPE) -> tokenizers.Tokenizer:
    backend = tokenizers.Tokenizer(model)
    backend.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(EOS, "isolated"),  # An item's start must not join its neighbour.
            pre_tokenizers.Split(tokenizers.Regex(SPLIT_PATTERN), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    backend.decoder = decoders.ByteLevel()
    return backend


def _chunks(data: bytes) -> Iterator[bytes]:
    return (data[start : start + _CHUNK_BYTES] for start in range(0, len(data), _CHUNK_BYTES))


def _code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)
