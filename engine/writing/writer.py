"""Writing with a saved model: the entry point of this package."""

import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from threading import Event

from engine.errors import UnderstudyError
from engine.events import Alternatives, Notice, Piece, Searching, Writing, WritingEvent, Written
from engine.library.model_file import load_model
from engine.library.record import read_record
from engine.library.stored_text import load_corpora
from engine.probe import choose_device
from engine.settings import WritingSettings
from engine.text.corpus import EOS
from engine.threads import set_thread_count
from engine.writing.alternatives import WordSearch
from engine.writing.copy_detector import CopyDetector
from engine.writing.corpus_index import CorpusIndex
from engine.writing.items import item_key, write_items
from engine.writing.language_model import GPTLanguageModel
from engine.writing.precision import quantise_if_faster
from engine.writing.prompt_cache import PromptCache
from engine.writing.prose import write_prose

_MIN_GPU_PARAMETERS = 20_000_000  # Below this, launching kernels outweighs running them.
_SCRATCH_MIN_P = 0.1  # A small model's unlikely tokens make words that do not exist.
_MIN_ALTERNATIVES_TEMPERATURE = 0.3
_SHORT_PROMPT = 12  # Characters.
_EXCERPT_BYTES = 600
_DEFAULT_SETTINGS = WritingSettings()


class Writer:
    """Writes with one saved model. Keep it while that is in use: it caches what it has read."""

    def __init__(
        self,
        path: Path,
        device: str = "auto",
        *,
        with_base: str | None = None,
        blend: Sequence[Path] = (),
    ) -> None:
        if device == "auto" and read_record(path).parameters < _MIN_GPU_PARAMETERS:
            device = "cpu"
        self._device_choice = choose_device(device)
        loaded = load_model(path, self._device_choice.device)
        self.record = loaded.record
        self.model = loaded.model
        try:
            corpora = load_corpora(path)
        except UnderstudyError:  # A model whose text is damaged still writes, unchecked.
            corpora = []
        self._corpus = CorpusIndex(corpora)
        self._has_whole_text = bool(corpora) and not self.record.text_is_partial
        self._is_prose = self.record.form == "text"
        middle = len(self._corpus.data) // 2
        excerpt = self._corpus.text(middle, middle + _EXCERPT_BYTES)
        quantise_if_faster(self.model, loaded.tokenizer, excerpt)
        self.prompt_cache = PromptCache(GPTLanguageModel(self.model), loaded.tokenizer)
        self._preamble = ""
        if loaded.base:  # With next to nothing to go on, it would start a web page.
            whole_lines = excerpt.rsplit("\n", 1)[0].strip()
            self._preamble = (whole_lines or "* * *") + "\n\n"

    def write(
        self,
        prompt: str = "",
        settings: WritingSettings = _DEFAULT_SETTINGS,
        *,
        stop: Event | None = None,
    ) -> Generator[WritingEvent, None, None]:
        """Continue the prompt or, with a list model, write new items that start with it.

        Setting `stop` ends it early, with `Written` as usual.
        """
        yield from map(Notice, self._device_choice.fallbacks)
        if not self._has_whole_text and not self._is_prose:
            yield Notice("This model came without its list, so its items may not all be new.")
        elif not self._has_whole_text and settings.avoid_copying:
            yield Notice("This model came without its training text, so it cannot avoid copying.")
        yield Writing(checked=self._has_whole_text)
        events = self._generate(prompt.replace(EOS, ""), settings, stop or Event())
        start = time.perf_counter()
        token_count = yield from self._report_copies(events, is_seeded=settings.seed is not None)
        yield Written(token_count, time.perf_counter() - start)

    def warm(
        self, prompt: str, settings: WritingSettings = _DEFAULT_SETTINGS
    ) -> Generator[Searching, None, None]:
        """Prefill a prompt ahead of time, so that writing from it starts at once."""
        if not self._is_prose:
            return
        self.prompt_cache.vocabulary.starting_with(b" ")  # Its first use sorts the tokens.
        tokens = self.prompt_cache.encode_prompt(self._with_preamble(prompt.replace(EOS, "")))
        for _ in self.prompt_cache.prefill(tokens):
            yield Searching()
            set_thread_count(deterministic=False)

    def alternatives(
        self, prompt: str, written: str = "", settings: WritingSettings = _DEFAULT_SETTINGS
    ) -> Generator[Searching | Alternatives, None, None]:
        """Find words that could follow, each with its leading space. `written` is among them."""
        prompt = prompt.replace(EOS, "")
        prompt = self._with_preamble(prompt) if self._is_prose else EOS + prompt
        temperature = max(settings.temperature, _MIN_ALTERNATIVES_TEMPERATURE)
        for event in self._word_search.run(prompt, written, temperature):
            yield event
            set_thread_count(deterministic=False)

    def _generate(
        self, prompt: str, settings: WritingSettings, stop: Event
    ) -> Generator[WritingEvent, None, int]:
        """Start on prose or on a list, whichever the model learned."""
        avoided = self._corpus if settings.avoid_copying else None
        if not self._is_prose:
            known = self._training_items
            return write_items(
                self.prompt_cache, prompt, settings, known=known, avoided=avoided, stop=stop
            )
        if settings.min_p is None and not self.record.base:
            settings = replace(settings, min_p=_SCRATCH_MIN_P)
        prompt = self._with_preamble(prompt)
        return write_prose(self.prompt_cache, prompt, settings, avoided=avoided, stop=stop)

    def _with_preamble(self, prompt: str) -> str:
        """Put a passage of the training text before a prompt that is too short for a base."""
        if self._preamble and len(prompt.strip()) < _SHORT_PROMPT:
            return self._preamble + prompt.lstrip()
        return prompt

    def _report_copies(
        self, events: Generator[WritingEvent, None, int], *, is_seeded: bool
    ) -> Generator[WritingEvent, None, int]:
        """Pass on the events and their token count, adding `Copied` after a piece that copies."""
        detectors: dict[int, CopyDetector] = {}
        with closing(events):
            while True:
                set_thread_count(self.record.parameters, deterministic=is_seeded)
                try:
                    event = next(events)
                except StopIteration as end:
                    token_count = end.value
                    break
                yield event
                if isinstance(event, Piece):
                    if event.index not in detectors:
                        detectors[event.index] = CopyDetector(self._corpus, event.index)
                    # An item comes whole, in one piece.
                    yield from detectors[event.index].add(event.text, is_last=not self._is_prose)
        for detector in detectors.values():
            yield from detector.add("", is_last=True)
        return token_count

    @cached_property
    def _word_search(self) -> WordSearch:
        return WordSearch(self.prompt_cache)

    @cached_property
    def _training_items(self) -> set[str]:
        items = self._corpus.data.decode(errors="ignore").split(EOS)
        return {item_key(item) for item in items}
