"""What a model has read so far. A prompt that begins the same way is not read again."""

import bisect
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch

from engine.model.cache import Cache
from engine.model.gpt import GPT
from engine.text.corpus import END
from engine.text.tokenizer import Tokenizer
from engine.writing.sampling import Logits

CHUNK = 64  # Tokens read at once, between which other work gets its turn.
_CHARACTERS_A_TOKEN = 12  # Seldom more, so nothing earlier in a prompt is inside the context.
_CACHE_BYTES = 400e6
_LANDMARK = 8  # Tokens by which the start of what was read is found again.


class Memory:
    def __init__(self, model: GPT, tokenizer: Tokenizer) -> None:
        self.model, self.tokenizer = model, tokenizer
        config = model.config
        self.bans: Logits = np.full(config.vocabulary, -np.inf, np.float32)
        self.bans[np.flatnonzero(tokenizer.writable())] = 0
        self.cache = Cache(config, 1, model.tokens.weight[:0].to(model.precision.dtype))
        # When the context is full, this much is read anew, so that it happens only now and then.
        self.kept = min(config.context * 3 // 4, 512) or 1
        row_bytes = 4 * config.layers * config.context * (config.qkv_width - config.width)
        self.most_rows = max(4, min(512, int(_CACHE_BYTES / row_bytes)))
        self.tokens: list[int] = []
        self._exact = 0  # How many were read in the chunks that a fresh start would use.

    def logits(self, tokens: list[int], cache: Cache) -> Logits:
        """What may follow, after one more token in each row."""
        ids = torch.tensor(tokens, device=self.model.device).unsqueeze(1)
        return self.model.next_logits(ids, cache).float().cpu().numpy() + self.bans

    def encode(self, text: str) -> list[int]:
        """Training never read a token that it could not write, so such a token is only noise."""
        tokens = self.tokenizer.encode(text.encode(errors="ignore").decode())
        return tokens[self.bans[tokens] == 0].tolist()

    @cached_property
    def opening(self) -> int:
        """What stands before a text that has nothing before it."""
        usual = self.encode(END) or self.encode("\n") or self.encode(" ")
        return usual[0] if usual else int(self.bans.argmax())

    def starting_with(self, stem: bytes) -> list[int]:
        order, spell = self._alphabetical, self.tokenizer.spellings.__getitem__
        start, end = (bisect.bisect_left(order, each, key=spell) for each in (stem, stem + b"\xff"))
        return order[start:end]

    @cached_property
    def _alphabetical(self) -> list[int]:
        writable = np.flatnonzero(self.bans == 0).tolist()
        return sorted(writable, key=self.tokenizer.spellings.__getitem__)

    def window(self, prompt: str, repeatable: bool = False) -> list[int]:
        """The tokens to go on from. Of a long prompt, they start where the last one's did."""
        context = self.model.config.context
        tokens = self.encode(prompt[-_CHARACTERS_A_TOKEN * context :]) or [self.opening]
        most = context - context // 8
        if len(tokens) <= most:
            return tokens
        landmark = [] if repeatable else self.tokens[:_LANDMARK]
        starts = range(len(tokens) - most, len(tokens) - self.kept // 2)
        found = (start for start in starts if tokens[start : start + _LANDMARK] == landmark)
        return tokens[next(found, -self.kept) :]

    @torch.inference_mode()
    def read(self, tokens: list[int], repeatable: bool = False) -> Iterator[None]:
        """When it ends, `cache` holds just these tokens. Others may read while it is paused.

        Rounding depends on which tokens are read together, so `repeatable` fixes the chunks.
        """
        while True:
            pairs = enumerate(zip(self.tokens, tokens, strict=False))
            known = next((n for n, (a, b) in pairs if a != b), min(len(tokens), len(self.tokens)))
            self._exact = min(self._exact, known)
            start = _chunk(self._exact)[0] if repeatable else known
            end = min(len(tokens), _chunk(start)[1])
            self.tokens, self.cache.length = tokens[:start], start
            if end > start:
                ids = torch.tensor([tokens[start:end]], device=self.model.device)
                self.model.read(ids, self.cache)
                if start == _chunk(self._exact)[0]:
                    self._exact = end
            self.tokens = tokens[:end]
            if end == len(tokens):
                return
            yield

    def keep(self, tokens: list[int], cache: Cache) -> None:
        """Remember what was just written, since the next prompt is likely to include it."""
        self.tokens, self.cache, self._exact = tokens[: cache.length], cache, 0


def _chunk(place: int) -> tuple[int, int]:
    """The first token is read alone: its huge activations would coarsen the others' rounding."""
    start = place - (place - 1) % CHUNK
    return (start, start + CHUNK) if place else (0, 1)
