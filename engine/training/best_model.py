"""Keeps the best model of a run, in memory and in the library."""

import time
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from engine.events import Progress, Sample
from engine.library.model_file import save_model
from engine.library.record import Record, Status
from engine.library.stored_text import load_samples, save_samples
from engine.model.architectures import StateDict
from engine.model.config import GPTConfig
from engine.model.gpt import GPT
from engine.model.weights import with_scaled_logits
from engine.text.corpus import Form
from engine.text.split import Split
from engine.text.tokenizer import Tokenizer
from engine.training.checkpoint import TrainState
from engine.training.data import TokenizedData, bytes_per_token
from engine.training.recipe import Recipe
from engine.training.scoring import bits
from engine.writing.sample import write_sample


@dataclass(frozen=True, kw_only=True)
class RunSpec:
    """What is trained, on what, and where it goes."""

    path: Path
    model_id: str
    preset: str
    recipe: Recipe
    config: GPTConfig
    tokenizer: Tokenizer
    split: Split
    text_is_partial: bool = False

    @property
    def form(self) -> Form:
        return self.split.corpora[0].form

    @cached_property
    def bytes_per_token(self) -> float:
        return bytes_per_token(self.tokenizer, self.split)

    @property
    def unique_tokens(self) -> float:
        return self.split.distinct_bytes / self.bytes_per_token


class BestModelTracker:
    """Holds the weights that have scored best on the held-out text, and the samples so far."""

    def __init__(
        self, spec: RunSpec, data: TokenizedData, state: TrainState, weights: StateDict
    ) -> None:
        self.weights = weights
        self._spec = spec
        self._data = data
        self._state = state
        saved = load_samples(spec.path)
        self._samples = [sample for sample in saved if sample.seconds <= state.total_seconds]

    def evaluate(
        self, model: GPT, progress: Progress, logit_scales: Sequence[float] = (1.0,)
    ) -> Generator[Progress, None, float]:
        """Score a model at its best scale, and keep it if it is the best yet."""
        totals = np.zeros(len(logit_scales))
        for tokens, labels in self._data.held_out:
            totals += bits(model, tokens, labels, logit_scales)
            yield progress
        score = float(totals.min()) / self._data.held_out_bytes
        if score < self._state.best_score:
            self._state.best_score = score
            self.weights = with_scaled_logits(model, logit_scales[int(totals.argmin())])
        return score

    def sample(self, model: GPT, seconds: float) -> Sample:
        spec = self._spec
        prompt = spec.recipe.sample_prompt(self._data, spec.tokenizer)
        sample = Sample(write_sample(model, spec.tokenizer, spec.form, prompt), seconds)
        self._samples.append(sample)
        return sample

    def save_model(self, status: Status) -> None:
        spec = self._spec
        state = self._state
        base = spec.recipe.base
        record = Record(
            preset=spec.preset,
            form=spec.form,
            parameters=spec.config.num_parameters,
            words=sum(corpus.words for corpus in spec.split.corpora),
            saved_at=time.time(),
            seconds=state.total_seconds,
            steps=state.total_steps,
            bits_per_byte=state.best_score,
            verdict=state.curve[-1].verdict,
            curve=state.curve,
            status=status,
            base=base.title if base else "",
            text_is_partial=spec.text_is_partial,
            id=spec.model_id,
        )
        save_model(spec.path, spec.config, self.weights, spec.tokenizer, record, base)

    def save_samples(self) -> None:
        save_samples(self._spec.path, self._samples)
