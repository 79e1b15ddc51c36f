"""One run of one model: it prepares the text, and then hands over to the loop."""

from collections.abc import Generator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import Event

from engine.bases.store import Origin
from engine.device import Choice
from engine.events import Notice, Progress, Started, TrainingEvent
from engine.model.gpt import GPT
from engine.text.split import Split
from engine.text.tokenizer import Tokenizer
from engine.training import material, plan, tuning
from engine.training.checkpoint import Checkpoint
from engine.training.keeper import Keeper, Subject
from engine.training.loop import Loop
from engine.training.trainer import Trainer
from engine.training.verdicts import expectation

Events = Generator[TrainingEvent, None, None]


@dataclass(frozen=True)
class Job:
    path: Path
    preset: str
    split: Split
    tokenizer: Tokenizer
    model: GPT
    choice: Choice
    base: Origin | None = None
    text_is_partial: bool = False

    @cached_property
    def bytes_per_token(self) -> float:
        return material.bytes_per_token(self.tokenizer, self.split)

    @property
    def supply(self) -> float:
        return self.split.distinct_bytes / self.bytes_per_token

    def make_plan(
        self, budget: plan.Budget, dropout: float | None, seed: int, trained_tokens: int = 0
    ) -> plan.Plan:
        make = tuning.make_plan if self.base else plan.make_plan
        return make(self.model.config, self.supply, budget, dropout, seed, trained_tokens)

    def run(self, start: Checkpoint, keep_unless_beaten: bool, stop: Event | None) -> Events:
        """`keep_unless_beaten` makes the model as it stands compete with what training finds."""
        stopped, standing = (stop or Event()).is_set, start.standing
        split, config = self.split, self.model.config
        form = split.corpora[0].form
        # Text that the budget cannot use is not tokenised.
        usable = round(2 * standing.plan.tokens * self.bytes_per_token)
        training = split.training(max(usable, tuning.COUNTED_BYTES if self.base else 0))
        if split.has_leakage:
            yield Notice("This text repeats itself so much that its score means little.")
        parts, waiting = [], Progress(0.0, standing.plan.seconds or 0.0, standing.earlier_steps)
        for part in material.tokenise(training, self.tokenizer):
            parts.append(part)
            yield waiting
            if stopped():
                return
        held_out = tuning.thinned(split.held_out) if self.base else split.held_out
        prepared = material.prepare(
            parts, held_out, self.tokenizer, form != "text", standing.plan.span
        )
        words = sum(corpus.words for corpus in split.corpora)
        subject = Subject(
            self.path,
            self.preset,
            config,
            form,
            words,
            self.tokenizer,
            prepared,
            self.supply,
            self.base,
            self.text_is_partial,
        )
        trainer = Trainer(
            self.model.to(self.choice.device), self.tokenizer, prepared, standing.plan
        )
        keeper = Keeper(subject, standing, start.best)
        largest = max(split.corpora, key=lambda corpus: corpus.words)
        expected = expectation(largest, self.base is not None)
        yield Started(self.choice.name, config.parameters, expected, standing.curve)
        if keep_unless_beaten:
            yield from keeper.consider(self.model, waiting)
        if start.state:
            trainer.restore(start.state)
        del parts, training
        yield from Loop(trainer, keeper).run(stopped)
