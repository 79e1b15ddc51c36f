"""Writing with a saved model."""

import time
from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from threading import Event

from engine.device import choose_device
from engine.errors import UnderstudyError
from engine.events import Alternatives, Notice, Piece, Searching, Writing, WritingEvent, Written
from engine.library.model_file import load_model
from engine.library.record import read_record
from engine.library.stored_text import load_corpora
from engine.settings import WritingSettings
from engine.text.corpus import END
from engine.threads import share_cores
from engine.writing.alternatives import WordSearch
from engine.writing.copies import CopyDetector
from engine.writing.corpus_index import CorpusIndex
from engine.writing.items import item_key, write_items
from engine.writing.memory import Memory
from engine.writing.precision import speed_up
from engine.writing.prose import write_prose

_WORTH_A_GPU = 20_000_000  # Parameters. Below this, launching kernels outweighs running them.
_SCRATCH_MIN_P = 0.1  # A small model's unlikely tokens make words that do not exist.
_SCANT = 12  # Characters of a prompt.
_USUAL = WritingSettings()


class Writer:
    """Keep one for as long as a model is in use: it remembers what it has read."""

    def __init__(self, path: Path, device: str = "auto") -> None:
        if device == "auto" and read_record(path).parameters < _WORTH_A_GPU:
            device = "cpu"
        self._choice = choose_device(device)
        loaded, corpora = load_model(path, self._choice.device), []
        with suppress(UnderstudyError):  # A model whose text is damaged still writes, unchecked.
            corpora = load_corpora(path)
        self.record, self._sources = loaded.record, CorpusIndex(corpora)
        self._is_checked = bool(corpora) and not self.record.text_is_partial
        middle = len(self._sources.data) // 2
        excerpt = self._sources.text(middle, middle + 600)
        speed_up(loaded.model, loaded.tokenizer, excerpt)
        # With next to nothing to go on, a base would start a web page.
        self._lead = (excerpt.rsplit("\n", 1)[0].strip() or "* * *") + "\n\n" if loaded.base else ""
        self.memory = Memory(loaded.model, loaded.tokenizer)

    def write(
        self, prompt: str = "", settings: WritingSettings = _USUAL, *, stop: Event | None = None
    ) -> Generator[WritingEvent, None, None]:
        """Continue the prompt or, with a list model, write new items that start with it.

        Setting `stop` ends it early, with `Written` as usual.
        """
        stop = stop or Event()
        yield from map(Notice, self._choice.fallbacks)
        is_prose, prompt = self.record.form == "text", prompt.replace(END, "")
        if not self._is_checked and not is_prose:
            yield Notice("This model came without its list, so its items may not all be new.")
        elif not self._is_checked and settings.avoid_copying:
            yield Notice("This model came without its training text, so it cannot avoid copying.")
        yield Writing(self._is_checked)
        if settings.min_p is None and is_prose and not self.record.base:
            settings = replace(settings, min_p=_SCRATCH_MIN_P)
        avoided = self._sources if settings.avoid_copying else None
        events: Generator[WritingEvent, None, int]
        if is_prose:
            events = write_prose(self.memory, self._led(prompt), settings, avoided, stop)
        else:
            events = write_items(self.memory, prompt, settings, avoided, self._training_items, stop)
        start = time.perf_counter()
        tokens = yield from self._checked(events, settings.seed is not None)
        yield Written(tokens, time.perf_counter() - start)

    def warm(self, prompt: str) -> Generator[Searching, None, None]:
        """Read a prompt ahead of time, so that writing from it starts at once."""
        if self.record.form == "text":
            self.memory.starting_with(b" ")  # Its first use sorts the tokens.
            for _ in self.memory.read(self.memory.window(self._led(prompt.replace(END, "")))):
                yield Searching()
                share_cores(is_exact=False)

    def alternatives(
        self, prompt: str, written: str = "", settings: WritingSettings = _USUAL
    ) -> Generator[Searching | Alternatives, None, None]:
        """Words that could follow, each with its leading space. `written` is always among them."""
        prompt = prompt.replace(END, "")
        prompt = self._led(prompt) if self.record.form == "text" else END + prompt
        for found in self._search.run(prompt, written, max(settings.temperature, 0.3)):
            yield found or Searching()
            share_cores(is_exact=False)

    def _led(self, prompt: str) -> str:
        is_scant = len(prompt.strip()) < _SCANT
        return self._lead + prompt.lstrip() if self._lead and is_scant else prompt

    def _checked(
        self, events: Generator[WritingEvent, None, int], is_seeded: bool
    ) -> Generator[WritingEvent, None, int]:
        watches: dict[int, CopyDetector] = {}
        try:
            while True:
                share_cores(self.record.parameters, is_seeded)
                yield (event := next(events))
                if isinstance(event, Piece):
                    if event.index not in watches:
                        watches[event.index] = CopyDetector(self._sources, event.index)
                    yield from watches[event.index].add(event.text, self.record.form != "text")
        except StopIteration as end:
            for watch in watches.values():
                yield from watch.add("", is_last=True)
            return end.value
        finally:
            events.close()

    @cached_property
    def _search(self) -> WordSearch:
        return WordSearch(self.memory)

    @cached_property
    def _training_items(self) -> set[str]:
        return set(map(item_key, self._sources.data.decode(errors="ignore").split(END)))
