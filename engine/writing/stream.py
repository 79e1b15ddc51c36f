"""Several continuations of one prompt, a token at a time, as whole characters."""

import codecs

import torch

from engine.model.cache import Cache
from engine.model.gpt import GPT
from engine.text.corpus import END
from engine.text.tokenizer import Tokenizer
from engine.writing.sampling import Sampler

_CHARACTERS_A_TOKEN = 24  # At most, so nothing earlier in a prompt can be inside the context.


class Stream:
    def __init__(
        self, model: GPT, tokenizer: Tokenizer, prompt: str, rows: int, sample: Sampler
    ) -> None:
        self._model, self._spellings, self._sample = model, tokenizer.spellings, sample
        writable = tokenizer.writable()
        padding = [False] * (model.config.vocabulary - len(writable))
        self._forbidden = ~torch.tensor(writable + padding)
        tokens = self._read(prompt, tokenizer)
        # The prompt may stop in the middle of a token, as it does after a space. So its last
        # token is taken back, and the first one written must begin with the same bytes.
        self._stem = b""
        self._forbidden_first = self._forbidden
        if len(tokens) > 1 and writable[tokens[-1]]:
            self._stem = self._spellings[tokens.pop()]
            fits = [spelling.startswith(self._stem) for spelling in self._spellings]
            self._forbidden_first = self._forbidden | ~torch.tensor(fits + padding)
        self._histories = [tokens[-model.config.context :] for _ in range(rows)]
        self._decoders = [codecs.getincrementaldecoder("utf-8")("ignore") for _ in range(rows)]
        self._cache = Cache(model.config, rows, model.tokens.weight.to(model.precision.dtype))
        self.rows = list(range(rows))  # Those that are still being written.
        self.tokens = 0

    def _read(self, prompt: str, tokenizer: Tokenizer) -> list[int]:
        recent = prompt[-_CHARACTERS_A_TOKEN * self._model.config.context :]
        recent = recent.encode(errors="ignore").decode()  # Lone surrogates have no UTF-8.
        # Training never read a token that it could not write, so such a token is only noise.
        for text in recent, END, "\n", " ":
            tokens = [t for t in tokenizer.encode(text).tolist() if not self._forbidden[t]]
            if tokens:
                return tokens
        return [int(self._forbidden.int().argmin())]

    @torch.inference_mode()
    def advance(self) -> dict[int, str]:
        """The next characters of each row. They may be none, when a token ends inside one."""
        context, unread = self._model.config.context, 1
        if self._cache.length in (0, context):
            # A full cache is refilled with room to spare, so that this happens only now and then.
            unread = context - context // 4 if self._cache.length else context
            self._histories = [history[-unread:] for history in self._histories]
            self._cache.length = 0
        ids = [self._histories[row][-unread:] for row in self.rows]
        logits = self._model.next_logits(torch.tensor(ids, device=self._model.device), self._cache)
        first = self.tokens == 0
        tokens = self._sample(logits, self._forbidden_first if first else self._forbidden).tolist()
        self.tokens += len(tokens)
        pieces = {}
        for row, token in zip(self.rows, tokens, strict=True):
            self._histories[row].append(token)
            spelling = self._spellings[token]
            # The stem may be the end of a character whose start is in the prompt.
            pieces[row] = self._decoders[row].decode(spelling[len(self._stem) if first else 0 :])
        return pieces

    @torch.inference_mode()
    def finish(self, rows: set[int]) -> None:
        kept = [place for place, row in enumerate(self.rows) if row not in rows]
        if kept and len(kept) < len(self.rows):
            self._cache.keep_rows(kept)
        self.rows = [self.rows[place] for place in kept]
