"""Writing with a saved model."""

import time
from collections.abc import Generator
from functools import cached_property
from pathlib import Path

from engine.device import choose_device
from engine.events import Notice, WritingEvent, Written
from engine.library.model_file import load_model
from engine.library.record import read_record
from engine.library.stored_text import load_corpora
from engine.settings import WritingSettings
from engine.text.corpus import END
from engine.writing.items import item_key, write_items
from engine.writing.prose import write_prose

_WORTH_A_GPU = 20_000_000  # Parameters. Below this, launching kernels outweighs running them.


class Writer:
    def __init__(self, path: Path, device: str = "auto") -> None:
        if device == "auto" and read_record(path).parameters < _WORTH_A_GPU:
            device = "cpu"
        self._path, self._choice = path, choose_device(device)
        self._loaded = load_model(path, self._choice.device)
        self.record = self._loaded.record

    def write(
        self, prompt: str = "", settings: WritingSettings | None = None
    ) -> Generator[WritingEvent, None, None]:
        """Continue the prompt or, with a list model, write new items that start with it."""
        settings = settings or WritingSettings()
        yield from map(Notice, self._choice.fallbacks)
        prompt = prompt.replace(END, "")
        model, tokenizer = self._loaded.model, self._loaded.tokenizer
        if self.record.form != "text" and not self._training_items:
            yield Notice("This model came without its list, so its items may not all be new.")
        start = time.perf_counter()
        if self.record.form == "text":
            tokens = yield from write_prose(model, tokenizer, prompt, settings)
        else:
            tokens = yield from write_items(
                model, tokenizer, prompt, settings, self._training_items
            )
        yield Written(tokens, time.perf_counter() - start)

    @cached_property
    def _training_items(self) -> set[str]:
        texts = (corpus.data.decode() for corpus in load_corpora(self._path))
        return {item_key(item) for text in texts for item in text.split(END)}
