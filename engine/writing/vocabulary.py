"""The tokenizer as decoding uses it: which tokens may be written, and their text as they come."""

import bisect
import codecs
from functools import cached_property
from itertools import compress

import numpy as np

from engine.text.corpus import EOS
from engine.text.tokenizer import Tokenizer
from engine.writing.sampling import Logits


class Vocabulary:
    """The tokens that a model may write. `size` is that of its logits, which may be padded."""

    def __init__(self, tokenizer: Tokenizer, size: int) -> None:
        self._tokenizer = tokenizer
        self.token_bytes = tokenizer.token_bytes
        self.alphabet = tokenizer.alphabet
        # Added to logits, it bans the tokens that could not have come from the training text.
        self.logit_mask: Logits = np.full(size, -np.inf, np.float32)
        self.logit_mask[np.flatnonzero(tokenizer.allowed_tokens())] = 0

    def encode(self, text: str) -> list[int]:
        """Tokenize text, leaving out banned tokens: training never read one, so it is noise."""
        return self._without_banned(self._encode(text))

    def encode_prompt(self, text: str) -> list[int]:
        """Tokenize the white space at a text's end as it would be with a word after it.

        GPT-2's pattern makes a blank line two tokens before a word, but one at the end of a text.
        """
        if not text[-1:].isspace():
            return self.encode(text)
        *tokens, last = self._encode(text + "A")
        space = self.token_bytes[last][:-1].decode(errors="ignore")
        return self._without_banned(tokens + self._encode(space))

    def _encode(self, text: str) -> list[int]:
        without_surrogates = text.encode(errors="ignore").decode()
        return self._tokenizer.encode(without_surrogates).tolist()

    def _without_banned(self, tokens: list[int]) -> list[int]:
        return list(compress(tokens, self.logit_mask[tokens] == 0))

    def to_bytes(self, tokens: list[int]) -> bytes:
        return b"".join(self.token_bytes[token] for token in tokens)

    @cached_property
    def bos_token(self) -> int:
        """The token that stands before a text that has nothing before it."""
        tokens = self.encode(EOS) or self.encode("\n") or self.encode(" ")
        return tokens[0] if tokens else int(self.logit_mask.argmax())

    def starting_with(self, prefix: bytes) -> list[int]:
        """Return the writable tokens whose bytes begin with `prefix`."""
        tokens = self._sorted_tokens
        key = self.token_bytes.__getitem__
        start = bisect.bisect_left(tokens, prefix, key=key)
        end = bisect.bisect_left(tokens, prefix + b"\xff", key=key)  # UTF-8 has no such byte.
        return tokens[start:end]

    @cached_property
    def _sorted_tokens(self) -> list[int]:
        writable = np.flatnonzero(self.logit_mask == 0).tolist()
        return sorted(writable, key=self.token_bytes.__getitem__)


class Detokenizer:
    """Turns tokens into text one at a time, although a token may end inside a character.

    The first `skip_bytes` give no text: after token healing, they are already in the prompt.
    """

    def __init__(self, token_bytes: list[bytes], skip_bytes: int = 0) -> None:
        self._token_bytes = token_bytes
        self._skip_bytes = skip_bytes
        self.pending = b""  # The start of a character that a later token must finish.

    def peek(self, token: int) -> bytes:
        """Return the bytes that this token would add to the text, after any that are pending."""
        return self.pending + self._token_bytes[token][self._skip_bytes :]

    def advance(self, token: int) -> str:
        """Return the characters that this token completes."""
        text, self.pending = split_utf8(self.peek(token))
        if self._skip_bytes:
            self._skip_bytes = max(0, self._skip_bytes - len(self._token_bytes[token]))
        return text

    def snapshot(self) -> tuple[int, bytes]:
        return self._skip_bytes, self.pending

    def rollback(self, snapshot: tuple[int, bytes]) -> None:
        self._skip_bytes, self.pending = snapshot


def split_utf8(data: bytes) -> tuple[str, bytes]:
    """Split bytes into their whole characters and the start of an unfinished one."""
    text, used = codecs.utf_8_decode(data, "ignore")
    return text, data[used:]
