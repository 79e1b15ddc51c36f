"""The tokenizer that comes with a pretrained model."""

import copy
import json
from typing import Any

import numpy as np
import tokenizers

from engine.text.corpus import EOS
from engine.text.tokenizer import BYTE_TO_UNICODE, Tokenizer, Tokens

_UNICODE_TO_BYTE = {ord(symbol): byte for byte, symbol in enumerate(BYTE_TO_UNICODE)}


class PretrainedTokenizer(Tokenizer):
    """Byte-level BPE from the text of a `tokenizer.json`. Its end-of-text token stands for EOS."""

    def __init__(self, definition: str, end: int | None) -> None:
        self._json_text = definition
        self._allows_eos = False  # Until it has seen a list.
        try:
            self._backend = tokenizers.Tokenizer.from_str(definition)
        except Exception as error:  # The library raises nothing more particular.
            raise ValueError("the tokenizer cannot be read") from error
        self._backend.model._resize_cache(0)  # It would never be freed.
        self._backend.no_truncation()
        self._backend.no_padding()
        self._backend.encode_special_tokens = True  # In a user's text, their names are just text.

        self.token_bytes = []
        for token in range(self._backend.get_vocab_size()):
            symbol = self._backend.id_to_token(token) or ""
            data = symbol.translate(_UNICODE_TO_BYTE).encode("latin-1", errors="ignore")
            self.token_bytes.append(data)
        added_tokens = self._backend.get_added_tokens_decoder()
        for token, added in added_tokens.items():
            self.token_bytes[token] = b"" if added.special else added.content.encode()

        # An ordinary token cannot be spared, so fall back on a special one, or else on NUL.
        special_tokens = [token for token, added in added_tokens.items() if added.special]
        if end is not None and end in special_tokens:
            self.eos_id = end
        elif special_tokens:
            self.eos_id = min(special_tokens)
        else:
            self.eos_id = self.token_bytes.index(EOS.encode())
        self.token_bytes[self.eos_id] = EOS.encode()

    def encode_all(self, texts: list[str]) -> Tokens:
        # The backend would encode EOS as a byte, so encode what lies between and put the id in.
        split_texts = [text.split(EOS) for text in texts]
        all_parts = [part for parts in split_texts for part in parts]
        encodings = iter(self._backend.encode_batch_fast(all_parts, add_special_tokens=False))
        tokens: list[int] = []
        for parts in split_texts:
            for index in range(len(parts)):
                if index > 0:
                    tokens.append(self.eos_id)
                tokens += next(encodings).ids
        return np.array(tokens, np.int32)

    def allowed_tokens(self) -> list[bool]:
        allowed = [bool(data) and b"\0" not in data for data in self.token_bytes]
        allowed[self.eos_id] = self._allows_eos
        return allowed

    def with_alphabet(self, data: bytes) -> PretrainedTokenizer:
        tokenizer = copy.copy(self)
        if EOS.encode() in data:
            tokenizer._allows_eos = True
        return tokenizer

    def to_hf_json(self) -> dict[str, Any]:
        return json.loads(self._backend.to_str()) | {"post_processor": None}  # It adds no tokens.

    def state(self) -> dict[str, Any]:
        return {"definition": self._json_text, "end": self.eos_id}


def is_byte_level(json_text: str) -> bool:
    """Whether the text of a `tokenizer.json` describes byte-level BPE."""
    parsed = json.loads(json_text)
    is_bpe = parsed["model"].get("type", "BPE") == "BPE"
    return is_bpe and '"ByteLevel"' in json.dumps(parsed["pre_tokenizer"])
