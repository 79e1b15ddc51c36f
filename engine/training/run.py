"""Training from start to finish, as a stream of events.

Both generators stop soon after `stop` is set, and keep the best model so far. Their clocks run
only while they are being iterated, so a consumer pauses them by not asking for the next event.
"""

import secrets
import shutil
from collections.abc import Generator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from threading import Event

from engine.device import Choice, choose_device, choose_precision, measure_speed, require_memory
from engine.errors import UnderstudyError
from engine.events import Notice, Progress, Started, TrainingEvent
from engine.library.model_file import load_model
from engine.library.shelf import Library, training_folder
from engine.library.stored_text import load_corpora, save_corpus
from engine.model.config import Config
from engine.model.gpt import GPT
from engine.model.kernels import Precision
from engine.settings import DEFAULT_SECONDS, TrainingSettings
from engine.text.corpus import Corpus
from engine.text.passages import Split, split_corpora
from engine.text.tokenizer import Tokenizer
from engine.training import material, plan
from engine.training.checkpoint import Checkpoint, Standing, load_checkpoint
from engine.training.initial import grown, initialise
from engine.training.keeper import Keeper, Subject
from engine.training.loop import Loop
from engine.training.trainer import Trainer
from engine.training.verdicts import expectation

Events = Generator[TrainingEvent, None, None]

_DEFAULTS = TrainingSettings()


def train(
    corpus: Corpus,
    name: str,
    settings: TrainingSettings = _DEFAULTS,
    *,
    library: Library | None = None,
    stop: Event | None = None,
) -> Events:
    library = library or Library()
    path = library.check_name(name)
    with library.hold(path):
        library.check_name(name)  # Another copy of the app may have taken it meanwhile.
        choice = choose_device(settings.device)
        yield from map(Notice, choice.fallbacks)
        seed = _seed(settings)
        precision = _precision(choice, settings.steps)
        budget = _budget(settings, choice, precision)
        sample, text = material.survey([corpus])
        tokenizer = (
            material.character_tokenizer([corpus]) if settings.preset == "char-gpt" else None
        )
        config = plan.choose_config(settings, text, budget, len(tokenizer) if tokenizer else 0)
        _require_room(config, choice)
        if tokenizer is None:
            tokenizer = material.subword_tokenizer([corpus], sample, config.vocabulary)
            config = config.with_vocabulary(len(tokenizer))
        model = GPT(config if corpus.form == "text" else replace(config, item_end=tokenizer.end))
        initialise(model, seed)
        model.precision = precision
        job = _Job(path, settings.preset, [corpus], sample, tokenizer, model, choice)
        standing = Standing(plan.make_plan(config, job.supply, budget, settings.dropout, seed), 1)
        shutil.rmtree(
            training_folder(path), ignore_errors=True
        )  # Left by a run that saved nothing.
        try:
            save_corpus(path, 0, corpus)
            yield from job.run(Checkpoint(standing, {}, {}), False, stop)
        finally:
            if not path.exists():
                shutil.rmtree(training_folder(path), ignore_errors=True)


def resume(
    model: str | Path,
    corpus: Corpus | None = None,
    settings: TrainingSettings = _DEFAULTS,
    *,
    library: Library | None = None,
    stop: Event | None = None,
) -> Events:
    """Finish an unfinished run or, given a new budget or more text, train further."""
    library = library or Library()
    path = library.find(model)
    with library.hold(path):
        choice = choose_device(settings.device)
        yield from map(Notice, choice.fallbacks)
        saved, checkpoint = load_model(path), load_checkpoint(path)
        corpora = load_corpora(path)
        is_new = corpus is not None and all(corpus.data != known.data for known in corpora)
        if corpus and is_new:
            if (corpus.form == "text") != (saved.record.form == "text"):
                raise UnderstudyError("A list and continuous text cannot be mixed in one model.")
            corpora.append(replace(corpus, form=saved.record.form))
        if not corpora:
            raise UnderstudyError(f"“{path.stem}” came without its text. Give it some to train on.")
        sample, _ = material.survey(corpora)
        tokenizer = material.extend(saved.tokenizer, corpora)
        earlier = grown(saved.model, len(tokenizer))
        _require_room(earlier.config, choice)
        job = _Job(path, saved.record.preset, corpora, sample, tokenizer, earlier, choice)
        if checkpoint and _is_to_be_finished(checkpoint.standing, len(corpora), settings):
            steps = checkpoint.standing.plan.steps
            earlier.precision = _precision(choice, steps)
            # A counted run must end as it would have, so what its stop saved cannot compete.
            yield from job.run(checkpoint, steps is None, stop)
            return
        earlier.precision = _precision(choice, settings.steps)
        record, tokens = saved.record, checkpoint.standing.tokens if checkpoint else 0
        budget = _budget(settings, choice, earlier.precision)
        further = plan.make_plan(
            earlier.config, job.supply, budget, settings.dropout, _seed(settings), tokens
        )
        standing = Standing(
            further, len(corpora), record.seconds, record.steps, tokens, curve=record.curve
        )
        if is_new:
            save_corpus(path, len(corpora) - 1, corpora[-1])
        yield from job.run(Checkpoint(standing, {}, {}), True, stop)


def _is_to_be_finished(standing: Standing, texts: int, settings: TrainingSettings) -> bool:
    same_budget = settings.seconds is None and settings.steps in (None, standing.plan.steps)
    return not standing.finished and standing.texts == texts and same_budget


def _seed(settings: TrainingSettings) -> int:
    return secrets.randbits(63) if settings.seed is None else settings.seed


def _precision(choice: Choice, steps: int | None) -> Precision:
    """A counted run on the CPU repeats exactly, so nothing that it does is chosen by the clock."""
    return Precision() if steps and choice.device.type == "cpu" else choose_precision(choice.device)


def _budget(settings: TrainingSettings, choice: Choice, precision: Precision) -> plan.Budget:
    if settings.steps:
        return plan.Budget(steps=settings.steps)
    return plan.Budget(settings.seconds or DEFAULT_SECONDS, measure_speed(choice.device, precision))


def _require_room(config: Config, choice: Choice) -> None:
    what = f"A model of {config.parameters:,} parameters"
    require_memory(plan.training_bytes(config), choice.device, what)


@dataclass(frozen=True)
class _Job:
    path: Path
    preset: str
    corpora: list[Corpus]
    sample: Split
    tokenizer: Tokenizer
    model: GPT
    choice: Choice

    @cached_property
    def bytes_per_token(self) -> float:
        return material.bytes_per_token(self.tokenizer, self.sample)

    @property
    def supply(self) -> float:
        return self.sample.distinct_bytes / self.bytes_per_token

    def run(self, start: Checkpoint, keep_unless_beaten: bool, stop: Event | None) -> Events:
        """`keep_unless_beaten` makes the model as it stands compete with what training finds."""
        stopped, standing = (stop or Event()).is_set, start.standing
        form, config = self.corpora[0].form, self.model.config
        # Text that the budget cannot use is not tokenised.
        split = split_corpora(self.corpora, round(2 * standing.plan.tokens * self.bytes_per_token))
        if split.flattered:
            yield Notice("This text repeats itself so much that its score means little.")
        parts = []
        for part in material.tokenise(split, self.tokenizer):
            parts.append(part)
            yield Progress(0.0, standing.plan.seconds or 0.0, standing.earlier_steps)
            if stopped():
                return
        prepared = material.prepare(parts, split, self.tokenizer, form != "text", config.context)
        words = sum(corpus.words for corpus in self.corpora)
        subject = Subject(
            self.path, self.preset, config, form, words, self.tokenizer, prepared, self.supply
        )
        trainer = Trainer(
            self.model.to(self.choice.device), self.tokenizer, prepared, standing.plan
        )
        keeper = Keeper(subject, standing, start.best)
        if keep_unless_beaten:
            keeper.consider(self.model)
        if start.state:
            trainer.restore(start.state)
        largest = max(self.corpora, key=lambda corpus: corpus.words)
        yield Started(self.choice.name, config.parameters, expectation(largest), standing.curve)
        del parts, split
        yield from Loop(trainer, keeper).run(stopped)
