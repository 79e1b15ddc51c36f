"""The tokenizer that comes with a pretrained model."""

import copy
import json
from typing import Any

import numpy as np
import tokenizers

from engine.text.corpus import END
from engine.text.tokenizer import SYMBOLS, Tokenizer, Tokens

_BYTES = {ord(symbol): byte for byte, symbol in enumerate(SYMBOLS)}


class BaseTokenizer(Tokenizer):
    """Byte-level BPE in the format of `tokenizer.json`. Its end-of-text token stands for END."""

    def __init__(self, definition: str, end: int | None) -> None:
        self._definition, self._has_items = definition, False
        try:
            self._backend = tokenizers.Tokenizer.from_str(definition)
        except Exception as error:  # The library raises nothing more particular.
            raise ValueError("the tokenizer cannot be read") from error
        self._backend.model._resize_cache(0)  # It would never be freed.
        self._backend.no_truncation()
        self._backend.no_padding()
        self._backend.encode_special_tokens = True  # In a user's text, their names are just text.
        added = self._backend.get_added_tokens_decoder()
        symbols = map(self._backend.id_to_token, range(self._backend.get_vocab_size()))
        self.spellings = [
            (symbol or "").translate(_BYTES).encode("latin-1", "ignore") for symbol in symbols
        ]
        for token, entry in added.items():
            self.spellings[token] = b"" if entry.special else entry.content.encode()
        if end not in added or not added[end].special:
            # An ordinary token cannot be spared, so look for a special one, or else for NUL.
            end = next((token for token in sorted(added) if added[token].special), None)
        self.end = self.spellings.index(END.encode()) if end is None else end
        self.spellings[self.end] = END.encode()

    def encode_all(self, texts: list[str]) -> Tokens:
        parts = [text.split(END) for text in texts]
        flat = [part for each in parts for part in each]
        encodings = iter(self._backend.encode_batch_fast(flat, add_special_tokens=False))
        tokens: list[int] = []
        for each in parts:
            for _ in each:
                tokens += [*next(encodings).ids, self.end]
            tokens.pop()
        return np.array(tokens, np.int32)

    def writable(self) -> list[bool]:
        writable = [bool(spelling) and b"\0" not in spelling for spelling in self.spellings]
        writable[self.end] = self._has_items
        return writable

    def extended(self, data: bytes) -> "BaseTokenizer":
        tokenizer = copy.copy(self)
        tokenizer._has_items |= END.encode() in data
        return tokenizer

    def definition(self) -> dict[str, Any]:
        return json.loads(self._backend.to_str()) | {"post_processor": None}  # It adds no tokens.

    def state(self) -> dict[str, Any]:
        return {"definition": self._definition, "end": self.end}


def is_byte_level(definition: str) -> bool:
    parsed = json.loads(definition)
    return parsed["model"].get("type", "BPE") == "BPE" and '"ByteLevel"' in json.dumps(
        parsed["pre_tokenizer"]
    )
