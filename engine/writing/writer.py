"""Writing with a saved model: the entry point of this package."""

import secrets
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from threading import Event

from engine.events import Alternatives, Notice, Piece, Searching, Writing, WritingEvent, Written
from engine.library.record import read_record
from engine.settings import WritingSettings
from engine.text.corpus import EOS
from engine.threads import set_thread_count
from engine.writing.copy_detector import CopyDetector
from engine.writing.decoder import Steering
from engine.writing.items import write_items
from engine.writing.model_loader import ModelLoader
from engine.writing.preamble import draw_preamble
from engine.writing.precision import LARGE_PARAMETERS
from engine.writing.prose import write_prose
from engine.writing.training_text import TrainingText

_SCRATCH_MIN_P = 0.1  # A small model's unlikely tokens make little sense.
_MIN_ALTERNATIVES_TEMPERATURE = 0.3
_SHORT_PROMPT = 12  # Characters.
_SHORT_PROMPT_FOR_LARGE = 300  # Its voice is only lent, so it strays more easily.
_DEFAULT_SETTINGS = WritingSettings()


class Writer:
    """Writes with one saved model. Keep it while that is in use: it caches what it has read.

    `with_base` names a larger base that writes in the model's voice, and `blend` more voices.
    Those are loaded by the first call, and a call that is closed meanwhile leaves that to the next.
    """

    def __init__(
        self,
        path: Path,
        device: str = "auto",
        *,
        with_base: str | None = None,
        blend: Sequence[Path] = (),
    ) -> None:
        records = {each: read_record(each) for each in (path, *blend)}
        self.record = records[path]
        self._is_prose = self.record.form == "text"
        self._text = TrainingText(records)
        self.loader = ModelLoader(records, device, with_base, self._text)
        self._preamble_seed = secrets.randbits(32)  # Of the next `write`, so that `warm` can tell.
        is_large = with_base is not None or self.record.parameters > LARGE_PARAMETERS
        self._short_prompt = _SHORT_PROMPT_FOR_LARGE if is_large else _SHORT_PROMPT

    def write(
        self,
        prompt: str = "",
        settings: WritingSettings = _DEFAULT_SETTINGS,
        *,
        stop: Event | None = None,
    ) -> Generator[WritingEvent]:
        """Continue the prompt or, with a list model, write new items that start with it.

        Setting `stop` ends it early, with `Written` as usual.
        """
        stop = stop or Event()
        yield from self._notices()
        if not self._text.is_whole and not self._is_prose:
            yield Notice("This model came without its list, so its items may not all be new.")
        elif not self._text.is_whole and settings.avoid_copying:
            yield Notice("This model came without its training text, so it cannot avoid copying.")
        yield Writing(checked=self._text.is_whole)
        for progress in self.loader.load(settings.voice):
            yield progress
            if stop.is_set():
                yield Written(0, 0.0)
                return
        yield from self._notices()
        events = self._generate(prompt.replace(EOS, ""), settings, stop)
        start = time.perf_counter()
        token_count = yield from self._report_copies(self._with_settings_applied(events, settings))
        yield from self._notices()
        yield Written(token_count, time.perf_counter() - start)

    def warm(
        self, prompt: str, settings: WritingSettings = _DEFAULT_SETTINGS
    ) -> Generator[Searching]:
        """Load the model and prefill a prompt ahead of time, so that writing starts at once."""
        yield from self.loader.load(settings.voice)
        if self._is_prose:
            prompt = self._with_preamble(prompt.replace(EOS, ""), settings)
            self._steering("", settings)  # Its first use reads the training text.
            steps = self.loader.activate(settings.voice).prompt_cache.warm(prompt)
            yield from self._with_settings_applied(steps, replace(settings, seed=None))

    def alternatives(
        self, prompt: str, written: str = "", settings: WritingSettings = _DEFAULT_SETTINGS
    ) -> Generator[Searching | Alternatives]:
        """Find words that could follow, each with its leading space. `written` is among them."""
        yield from self.loader.load(settings.voice)
        prompt = prompt.replace(EOS, "")
        prompt = self._with_preamble(prompt, settings) if self._is_prose else EOS + prompt
        temperature = max(settings.temperature, _MIN_ALTERNATIVES_TEMPERATURE)
        search = self.loader.activate(settings.voice).word_search
        steps = search.run(prompt, written, temperature, self._steering(prompt, settings).grammar)
        yield from self._with_settings_applied(steps, replace(settings, seed=None))

    def _notices(self) -> Iterator[Notice]:
        return map(Notice, self.loader.placement.take_notices())

    def _generate(
        self, prompt: str, settings: WritingSettings, stop: Event
    ) -> Generator[WritingEvent, None, int]:
        """Start on prose or on a list, whichever the model learned."""
        prompt_cache = self.loader.activate(settings.voice).prompt_cache
        steering = self._steering(prompt, settings)
        if not self._is_prose:
            return write_items(
                prompt_cache,
                prompt,
                settings,
                known=self._text.item_keys,
                longest_known=self._text.longest_item,
                steering=steering,
                stop=stop,
            )
        if settings.min_p is None and not self.record.base:
            settings = replace(settings, min_p=_SCRATCH_MIN_P)
        prompt = self._with_preamble(prompt, settings)
        self._preamble_seed += 1
        return write_prose(prompt_cache, prompt, settings, steering=steering, stop=stop)

    def _steering(self, prompt: str, settings: WritingSettings) -> Steering:
        vocabulary = self.loader.activate(settings.voice).prompt_cache.vocabulary
        return self._text.steering(prompt, settings, vocabulary)

    def _with_preamble(self, prompt: str, settings: WritingSettings) -> str:
        """Put some training text before a prompt from which a base would start a web page."""
        if self.record.base and len(prompt.strip()) < self._short_prompt:
            seed = self._preamble_seed if settings.seed is None else settings.seed
            return draw_preamble(self._text.index, seed) + prompt.lstrip()
        return prompt

    def _with_settings_applied[E, R](
        self, steps: Generator[E, None, R], settings: WritingSettings
    ) -> Generator[E, None, R]:
        """Before each step, restore what other work may have changed during the pause."""
        with closing(steps):
            while True:
                set_thread_count(self.record.parameters, deterministic=settings.seed is not None)
                self.loader.activate(settings.voice)
                try:
                    event = next(steps)
                except StopIteration as end:
                    return end.value
                yield event

    def _report_copies(
        self, events: Generator[WritingEvent, None, int]
    ) -> Generator[WritingEvent, None, int]:
        """Pass on the events and their token count, adding `Copied` after a piece that copies."""
        detectors: dict[int, CopyDetector] = {}
        with closing(events):
            while True:
                try:
                    event = next(events)
                except StopIteration as end:
                    token_count = end.value
                    break
                yield event
                if isinstance(event, Piece):
                    if event.index not in detectors:
                        detectors[event.index] = CopyDetector(self._text.index, event.index)
                    # An item comes whole, in one piece.
                    yield from detectors[event.index].add(event.text, is_last=not self._is_prose)
        for detector in detectors.values():
            yield from detector.add("", is_last=True)
        return token_count
