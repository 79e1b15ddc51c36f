"""Chooses and loads the language model that a Writer decodes from: one GPT, or a mixture."""

from collections.abc import Generator, Sequence
from functools import cached_property
from pathlib import Path

import torch

from engine.bases.store import read_config
from engine.events import Loading
from engine.library.model_file import load_model
from engine.library.record import Record
from engine.library.voice_check import require_voices
from engine.model.compiled import AnyGPT
from engine.steps import run_to_end
from engine.text.tokenizer import Tokenizer
from engine.writing.alternatives import WordSearch
from engine.writing.base_loader import bases_in_memory
from engine.writing.fallback import load_with_fallback
from engine.writing.language_model import LanguageModel
from engine.writing.mixture import Mixture
from engine.writing.placement import Placement
from engine.writing.precision import LARGE_PARAMETERS, for_decoding
from engine.writing.prompt_cache import PromptCache
from engine.writing.training_text import TrainingText
from engine.writing.voices import Voices, load_voices


class ReadyModel:
    """A language model, with all that is kept between uses of it."""

    def __init__(self, model: LanguageModel, tokenizer: Tokenizer) -> None:
        self.prompt_cache = PromptCache(model, tokenizer)

    @cached_property
    def word_search(self) -> WordSearch:
        return WordSearch(self.prompt_cache)


class ModelLoader:
    """A model from scratch is one GPT. A tuned one is a mixture, which loads in steps."""

    def __init__(
        self, records: dict[Path, Record], device: str, with_base: str | None, text: TrainingText
    ) -> None:
        self._records = records
        self._with_base = with_base
        self._text = text
        path, record = next(iter(records.items()))
        # A large base would not fit twice, once for each kind of voice.
        is_large = bool(record.base) and record.parameters > LARGE_PARAMETERS
        self._is_always_mixed = with_base is not None or len(records) > 1 or is_large
        self._ready: dict[bool, ReadyModel] = {}  # By whether its voice is adjustable.
        self._loading: dict[bool, Generator[Loading, None, Voices]] = {}
        self._bases: Sequence[object] = ()
        self.placement = Placement(device)
        if self._is_always_mixed:
            require_voices(records)
            self._bases = bases_in_memory()  # So that the writer that has them can be dropped.
        elif record.base:
            run_to_end(self.load(1))
        else:
            self._ready[False] = _load_alone(path, text.excerpt, self.placement)

    def load(self, strength: float) -> Generator[Loading]:
        """Load what this strength of voice needs. Closing this only pauses the work."""
        is_adjustable = self._is_adjustable(strength)
        while is_adjustable not in self._ready:
            if is_adjustable not in self._loading:
                require_voices(self._records)
                self._loading[is_adjustable] = load_voices(
                    list(self._records),
                    self._with_base,
                    self._text,
                    self.placement,
                    is_adjustable=is_adjustable,
                )
            steps = self._loading.pop(is_adjustable)  # If it fails, the next call starts anew.
            try:
                progress = next(steps)
            except StopIteration as end:
                voices: Voices = end.value
                self._bases = voices.bases
                self._ready[is_adjustable] = ReadyModel(voices.mixture, voices.tokenizer)
            else:
                self._loading[is_adjustable] = steps
                yield progress

    def activate(self, strength: float) -> ReadyModel:
        """Return the model that was loaded for this strength of voice, and set it to that."""
        ready = self._ready[self._is_adjustable(strength)]
        if isinstance(ready.prompt_cache.model, Mixture):
            ready.prompt_cache.model.strength = strength
        return ready

    def _is_adjustable(self, strength: float) -> bool:
        return self._is_always_mixed or strength != 1


def _load_alone(path: Path, excerpt: str, placement: Placement) -> ReadyModel:
    tokenizer = None

    def load(device: torch.device) -> Generator[Loading, None, AnyGPT]:
        nonlocal tokenizer
        yield Loading("loading", 0)
        saved = load_model(path)
        tokenizer = saved.tokenizer
        return for_decoding(saved.model, tokenizer, device, excerpt)

    model = run_to_end(load_with_fallback(load, read_config(path), placement))
    assert tokenizer
    return ReadyModel(model, tokenizer)
