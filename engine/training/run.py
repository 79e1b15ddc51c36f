"""Training from start to finish, as a stream of events.

Both generators stop soon after `stop` is set, and keep the best model so far. Their clocks run
only while they are being iterated, so a consumer pauses them by not asking for the next event.
"""

import secrets
import shutil
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Event

from engine.bases.store import Origin, obtain
from engine.device import Choice, choose_device, choose_precision, measure_speed, require_memory
from engine.errors import UnderstudyError
from engine.events import Notice, Progress
from engine.library.model_file import ModelFile, load_model
from engine.library.shelf import Library, training_folder
from engine.library.stored_text import load_corpora, save_corpus
from engine.model.adapters import settle
from engine.model.config import Config
from engine.model.gpt import GPT
from engine.model.kernels import Precision
from engine.settings import DEFAULT_SECONDS, TrainingSettings
from engine.text.corpus import Corpus
from engine.text.first_split import with_held_out
from engine.text.split import split_corpora
from engine.text.tokenizer import Tokenizer
from engine.training import material, plan, tuning
from engine.training.checkpoint import Checkpoint, Standing, load_checkpoint
from engine.training.initial import grown, initialise
from engine.training.job import Events, Job
from engine.training.saving import Autosave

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
        split = split_corpora([corpus])
        sample, text = material.survey(split)
        base = None if settings.base is None else obtain(settings.base)
        if base:
            model, tokenizer = tuning.adapted_base(base, corpus.form != "text", budget, seed)
            tokenizer = material.extend(tokenizer, [corpus])
            _require_room(model.config, choice, base)
        else:
            model, tokenizer = _new_model(corpus, sample, text, settings, budget, choice)
            initialise(model, seed)
        settle(model, precision)
        job = Job(path, settings.preset, split, tokenizer, model, choice, base)
        standing = Standing(job.make_plan(budget, settings.dropout, seed), 1)
        # A run that saved nothing may have left this behind.
        shutil.rmtree(training_folder(path), ignore_errors=True)
        try:
            yield from _store_newest_text(job)
            yield from job.run(Checkpoint(standing, {}, {}), False, stop)
        finally:
            if not path.exists():
                shutil.rmtree(training_folder(path), ignore_errors=True)


def _new_model(
    corpus: Corpus,
    sample: list[str],
    text: plan.Text,
    settings: TrainingSettings,
    budget: plan.Budget,
    choice: Choice,
) -> tuple[GPT, Tokenizer]:
    tokenizer = material.character_tokenizer([corpus]) if settings.preset == "char-gpt" else None
    config = plan.choose_config(settings, text, budget, len(tokenizer) if tokenizer else 0)
    _require_room(config, choice, None)
    if tokenizer is None:
        tokenizer = material.subword_tokenizer([corpus], sample, config.vocabulary)
        config = config.with_vocabulary(len(tokenizer))
    item_end = None if corpus.form == "text" else tokenizer.end
    return GPT(replace(config, item_end=item_end)), tokenizer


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
        saved, checkpoint = load_model(path, to_train=True), load_checkpoint(path)
        corpora = with_held_out(load_corpora(path))
        is_partial = saved.record.text_is_partial or not corpora
        is_new = corpus is not None and all(corpus.data != known.data for known in corpora)
        if corpus and is_new:
            if (corpus.form == "text") != (saved.record.form == "text"):
                raise UnderstudyError("A list and continuous text cannot be mixed in one model.")
            corpora.append(replace(corpus, form=saved.record.form))
        if not corpora:
            raise UnderstudyError(f"“{path.stem}” came without its text. Give it some to train on.")
        split = split_corpora(corpora)
        tokenizer = material.extend(saved.tokenizer, corpora)
        earlier = grown(saved.model, len(tokenizer))
        _require_room(earlier.config, choice, saved.base)
        preset, base = saved.record.preset, saved.base
        job = Job(path, preset, split, tokenizer, earlier, choice, base, is_partial)
        if checkpoint and _is_to_be_finished(checkpoint.standing, len(corpora), settings):
            steps = checkpoint.standing.plan.steps
            settle(earlier, _precision(choice, steps))
            # A counted run must end as it would have, so what its stop saved cannot compete.
            yield from job.run(checkpoint, steps is None, stop)
            return
        settle(earlier, _precision(choice, settings.steps))
        record, tokens = saved.record, checkpoint.standing.tokens if checkpoint else 0
        budget = _budget(settings, choice, earlier.precision)
        further = job.make_plan(budget, settings.dropout, _seed(settings), tokens)
        standing = Standing(
            further, len(corpora), record.seconds, record.steps, tokens, curve=record.curve
        )
        if is_partial and not record.text_is_partial:
            # At once, or the text that is added would pass for all that it knows.
            file = ModelFile.read(path)
            replace(file, record=replace(record, text_is_partial=True)).write(path)
        if is_new:
            yield from _store_newest_text(job)
        yield from job.run(Checkpoint(standing, {}, {}), True, stop)


def _store_newest_text(job: Job) -> Events:
    corpora = job.split.corpora
    save = partial(save_corpus, job.path, len(corpora) - 1, corpora[-1])
    yield from Autosave(time.monotonic).insist(save, Progress(0.0, 0.0, 0))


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


def _require_room(config: Config, choice: Choice, base: Origin | None) -> None:
    what = f"A model of {config.parameters:,} parameters"
    require_memory((tuning if base else plan).training_bytes(config), choice.device, what)
