"""Keeps the best model of a run, in memory and in the library."""

import time
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from torch import Tensor

from engine.bases.store import Origin
from engine.events import Progress, Sample
from engine.library.model_file import save_model
from engine.library.record import Record, Status
from engine.library.stored_text import load_samples, save_samples
from engine.model.config import Config
from engine.model.gpt import GPT
from engine.text.corpus import Form
from engine.text.tokenizer import Tokenizer
from engine.training.checkpoint import Checkpoint, Standing, save_checkpoint
from engine.training.material import Material
from engine.training.scoring import bits
from engine.writing.sample import first_words, write_sample


@dataclass(frozen=True)
class Subject:
    """What is being trained, and where it goes."""

    path: Path
    preset: str
    config: Config
    form: Form
    words: int
    tokenizer: Tokenizer
    material: Material
    supply: float  # Distinct tokens in the whole text.
    base: Origin | None
    text_is_partial: bool


class Keeper:
    def __init__(self, subject: Subject, standing: Standing, best: dict[str, Tensor]) -> None:
        self.subject, self.standing, self.best = subject, standing, best
        now = standing.earlier_seconds + standing.seconds
        self._samples = [each for each in load_samples(subject.path) if each.seconds <= now]

    def consider(
        self, model: GPT, waiting: Progress, scales: Sequence[float] = (1.0,)
    ) -> Generator[Progress, None, float]:
        """Score a model on held-out text at its best scale, and keep it if it is the best yet."""
        material = self.subject.material
        totals = np.zeros(len(scales))
        for batch, labels in material.held_out:
            totals += bits(model, batch, labels, scales)
            yield waiting
        score = float(totals.min()) / material.held_out_bytes
        if score < self.standing.best:
            self.standing.best = score
            self.best = model.scaled_weights(scales[int(totals.argmin())])
        return score

    def sample(self, model: GPT, seconds: float) -> Sample:
        subject, prompt = self.subject, ""
        if subject.base and subject.form == "text":
            unseen = subject.material.held_out[0][0].flatten()
            prompt = first_words(subject.tokenizer.decode(unseen[unseen >= 0].tolist()))
        text = write_sample(model, subject.tokenizer, subject.form, prompt)
        self._samples.append(Sample(text, seconds))
        return self._samples[-1]

    def save_checkpoint(self, state: dict[str, Tensor]) -> None:
        best = {} if self.standing.finished else self.best
        save_checkpoint(self.subject.path, Checkpoint(self.standing, state, best))

    def save_model(self, status: Status) -> None:
        subject, record = self.subject, self._record(status)
        save_model(subject.path, subject.config, self.best, subject.tokenizer, record, subject.base)

    def save_samples(self) -> None:
        save_samples(self.subject.path, self._samples)

    def _record(self, status: Status) -> Record:
        standing, subject = self.standing, self.subject
        return Record(
            preset=subject.preset,
            form=subject.form,
            parameters=subject.config.parameters,
            words=subject.words,
            saved_at=time.time(),
            seconds=standing.earlier_seconds + standing.seconds,
            steps=standing.earlier_steps + standing.steps,
            bits_per_byte=standing.best,
            verdict=standing.curve[-1].verdict,
            curve=standing.curve,
            status=status,
            base=subject.base.title if subject.base else "",
            text_is_partial=subject.text_is_partial,
        )
