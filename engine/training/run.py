"""Training from start to finish, as a stream of events.

Both generators stop soon after `stop` is set, and keep the best model so far. Their clocks run
only while they are being iterated, so a consumer pauses them by not asking for the next event.
"""

import secrets
import shutil
import time
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Event

import numpy as np
import torch

from engine.bases.store import BaseRef, store_base
from engine.device import CPU, device_name, gpu_fault, release_free_memory
from engine.errors import DeviceError, UnderstudyError
from engine.events import Notice, Progress, Started, TrainingEvent
from engine.library.model_file import ModelFile, load_model
from engine.library.record import Record
from engine.library.shelf import Library, training_folder
from engine.library.stored_text import load_corpora, save_corpus
from engine.model.config import GPTConfig
from engine.model.gpt import GPT
from engine.model.kernels import Precision
from engine.model.lora import set_precision
from engine.model.weights import resize_embeddings
from engine.probe import FLOAT32, choose_device, choose_precision, measure_throughput
from engine.settings import DEFAULT_SECONDS, TrainingSettings
from engine.steps import run_to_end
from engine.storage.header import new_model_id
from engine.text.corpus import Corpus
from engine.text.legacy_split import with_held_out
from engine.text.split import Split, split_corpora
from engine.training.autosave import Autosave
from engine.training.best_model import BestModelTracker, RunSpec
from engine.training.checkpoint import Checkpoint, TrainState, checkpoint_time, load_checkpoint
from engine.training.data import SURVEY_BYTES, DataLoader, TokenizedData, extend_tokenizer, tokenise
from engine.training.loop import TrainingLoop
from engine.training.plan import Budget, PlanInputs
from engine.training.recipe import Recipe
from engine.training.scratch import ScratchRecipe
from engine.training.trainer import Trainer
from engine.training.tuning import TuningRecipe

Events = Generator[TrainingEvent]

_DEFAULTS = TrainingSettings()


def train(
    corpus: Corpus,
    name: str,
    settings: TrainingSettings = _DEFAULTS,
    *,
    library: Library | None = None,
    stop: Event | None = None,
) -> Events:
    """Train a new model, from scratch or from a base."""
    library = library or Library()
    path = library.check_name(name)
    with library.hold(path):
        library.check_name(name)  # Another copy of the app may have taken it meanwhile.
        split = _split([corpus])
        base = None
        if settings.base is not None:
            for _ in store_base(settings.base):
                yield Progress(0.0, 0.0 if settings.steps else _seconds(settings), 0)
                if stop and stop.is_set():
                    return
            base = run_to_end(store_base(settings.base))  # It is stored now, so this is at once.
        job = partial(_train_new, path, split, base, settings, stop)
        yield from _with_fallback(job, path, settings, stop)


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
        job = partial(_train_further, path, corpus, settings, stop)
        yield from _with_fallback(job, path, settings, stop)


def _with_fallback(
    job: Callable[[torch.device], Events],
    path: Path,
    settings: TrainingSettings,
    stop: Event | None,
) -> Events:
    """Run a job on the best device. If a GPU fails, the CPU goes on from the last checkpoint."""
    choice = choose_device(settings.device)
    yield from map(Notice, choice.fallbacks)
    saved_before = checkpoint_time(path)
    try:
        yield from job(choice.device)
        return
    except Exception as error:
        notice = Notice(gpu_fault(error, choice.device))
    finally:
        release_free_memory()
    yield notice
    if path.exists() and checkpoint_time(path) != saved_before:
        yield from _train_further(path, None, _DEFAULTS, stop, CPU)
    else:
        yield from job(CPU)


def _train_new(
    path: Path,
    split: Split,
    base: BaseRef | None,
    settings: TrainingSettings,
    stop: Event | None,
    device: torch.device,
) -> Events:
    seed = _seed(settings)
    precision = _precision(device, settings.steps)
    budget = _budget(settings, device, precision)
    recipe = _recipe(base, settings, device)
    model, tokenizer = recipe.new_model(split, budget, seed)
    _require_faster_than_cpu(device, model.config, budget, settings)
    set_precision(model, precision)
    spec = RunSpec(
        path=path,
        model_id=new_model_id(),
        preset=settings.preset,
        recipe=recipe,
        config=model.config,
        tokenizer=tokenizer,
        split=split,
    )
    inputs = PlanInputs(budget, spec.unique_tokens, seed, settings.dropout)
    start = Checkpoint(TrainState(recipe.make_plan(model.config, inputs), num_corpora=1))
    # A run that saved nothing may have left this behind.
    shutil.rmtree(training_folder(path), ignore_errors=True)
    try:
        yield from _store_newest_corpus(spec)
        yield from _run(spec, model.to(device), start, stop, model_competes=False)
    finally:
        if not path.exists():
            shutil.rmtree(training_folder(path), ignore_errors=True)


def _train_further(
    path: Path,
    corpus: Corpus | None,
    settings: TrainingSettings,
    stop: Event | None,
    device: torch.device,
) -> Events:
    saved = load_model(path, to_train=True)
    record = saved.record
    checkpoint = load_checkpoint(path, saved.model.state_dict())
    stored = with_held_out(load_corpora(path))
    corpora = _with_added(stored, corpus, record)
    if not corpora:
        raise UnderstudyError(f"“{path.stem}” came without its text. Give it some to train on.")
    split = _split(corpora)
    tokenizer = extend_tokenizer(saved.tokenizer, corpora)
    gpt = resize_embeddings(saved.model, len(tokenizer))
    recipe = _recipe(saved.base, settings, device)
    recipe.require_memory(gpt.config)
    spec = RunSpec(
        path=path,
        model_id=record.id,
        preset=record.preset,
        recipe=recipe,
        config=gpt.config,
        tokenizer=tokenizer,
        split=split,
        text_is_partial=record.text_is_partial or not stored,
    )
    if checkpoint and _is_to_be_finished(checkpoint.state, len(corpora), settings):
        plan = checkpoint.state.plan
        set_precision(gpt, _precision(device, plan.steps))
        if plan.steps is None:  # It may have begun on another device.
            throughput = measure_throughput(device, gpt.precision)
            _require_faster_than_cpu(device, gpt.config, Budget(plan.seconds, throughput), settings)
            size = recipe.micro_batch_tokens(
                gpt.config, plan.seq_len, plan.batch_tokens, throughput
            )
            checkpoint.state.plan = replace(plan, micro_batch_tokens=size)
        # A counted run must end as it would have, so what its stop saved cannot compete.
        yield from _run(spec, gpt.to(device), checkpoint, stop, model_competes=plan.steps is None)
        return
    set_precision(gpt, _precision(device, settings.steps))
    inputs = PlanInputs(
        budget=_budget(settings, device, gpt.precision),
        unique_tokens=spec.unique_tokens,
        seed=_seed(settings),
        dropout=settings.dropout,
        trained_tokens=checkpoint.state.total_tokens if checkpoint else 0,
    )
    _require_faster_than_cpu(device, gpt.config, inputs.budget, settings)
    state = TrainState(
        plan=recipe.make_plan(gpt.config, inputs),
        num_corpora=len(corpora),
        earlier_seconds=record.seconds,
        earlier_steps=record.steps,
        earlier_tokens=inputs.trained_tokens,
        curve=record.curve,
    )
    if spec.text_is_partial and not record.text_is_partial:
        # At once, or the text that is added would pass for all that it knows.
        replace(ModelFile.read(path), record=replace(record, text_is_partial=True)).write(path)
    if len(corpora) > len(stored):
        yield from _store_newest_corpus(spec)
    yield from _run(spec, gpt.to(device), Checkpoint(state), stop, model_competes=True)


def _run(
    spec: RunSpec, model: GPT, start: Checkpoint, stop: Event | None, *, model_competes: bool
) -> Events:
    """Tokenise the text and run the loop. A model that competes is kept unless it is beaten."""
    stop = stop or Event()
    state = start.state
    plan = state.plan
    recipe = spec.recipe
    waiting = Progress(0.0, plan.seconds or 0.0, state.earlier_steps)
    if spec.split.has_leakage:
        yield Notice("This text repeats itself so much that its score means little.")
    # Text that the budget cannot use is not tokenised.
    usable_bytes = round(2 * plan.expected_tokens * spec.bytes_per_token)
    texts = spec.split.training_text(max(usable_bytes, recipe.min_training_bytes))
    parts = []
    for part in tokenise(texts, spec.tokenizer):
        parts.append(part)
        yield waiting
        if stop.is_set():
            return
    data = TokenizedData.build(
        np.concatenate(parts),
        recipe.choose_held_out(spec.split.held_out),
        spec.tokenizer,
        is_list=spec.form != "text",
        seq_len=plan.seq_len,
    )
    del texts, parts
    loader = DataLoader(data, spec.tokenizer, plan)
    trainer = Trainer(model, recipe.make_optimisers(model), loader, plan)
    best = BestModelTracker(spec, data, state, start.best_weights)
    largest = max(spec.split.corpora, key=lambda corpus: corpus.words)
    yield Started(
        device=device_name(model.device),
        parameters=spec.config.num_parameters,
        expectation=recipe.expectation(largest),
        curve=state.curve,
    )
    if model_competes:
        yield from best.evaluate(model, waiting)
    if start.trainer:
        trainer.load_state_dict(start.trainer)
    yield from TrainingLoop(spec, data, state, trainer, best, stop).run()


def _recipe(base: BaseRef | None, settings: TrainingSettings, device: torch.device) -> Recipe:
    return TuningRecipe(base, device) if base else ScratchRecipe(settings, device)


def _require_faster_than_cpu(
    device: torch.device, config: GPTConfig, budget: Budget, settings: TrainingSettings
) -> None:
    """Hand an automatic job to the CPU if that is faster. No timing decides a counted run."""
    if device == CPU or settings.device != "auto" or budget.throughput is None:
        return
    batch_tokens, _ = budget.batch_and_tokens(config)
    cpu = measure_throughput(CPU, choose_precision(CPU))
    if cpu.step_seconds(config, batch_tokens) < budget.throughput.step_seconds(
        config, batch_tokens
    ):
        raise DeviceError("The GPU is slower for this model.")


def _split(corpora: list[Corpus]) -> Split:
    split = split_corpora(corpora)
    if not split.held_out or not split.training_text(SURVEY_BYTES):
        names = ", ".join(f"“{name}”" for name, _ in corpora[-1].sources[:3])
        raise UnderstudyError(f"There is too little text in {names} to train on.")
    return split


def _with_added(stored: list[Corpus], corpus: Corpus | None, record: Record) -> list[Corpus]:
    """Add a corpus to those stored, unless it is one of them."""
    if corpus is None or any(corpus.data == known.data for known in stored):
        return stored
    if (corpus.form == "text") != (record.form == "text"):
        raise UnderstudyError("A list and continuous text cannot be mixed in one model.")
    return [*stored, replace(corpus, form=record.form)]


def _store_newest_corpus(spec: RunSpec) -> Events:
    corpora = spec.split.corpora
    save = partial(save_corpus, spec.path, len(corpora) - 1, corpora[-1])
    yield from Autosave(time.monotonic).insist(save, Progress(0.0, 0.0, 0))


def _is_to_be_finished(state: TrainState, num_corpora: int, settings: TrainingSettings) -> bool:
    same_budget = settings.seconds is None and settings.steps in (None, state.plan.steps)
    return not state.is_finished and state.num_corpora == num_corpora and same_budget


def _seed(settings: TrainingSettings) -> int:
    return secrets.randbits(63) if settings.seed is None else settings.seed


def _precision(device: torch.device, steps: int | None) -> Precision:
    """Choose by timing, except for a counted run on the CPU, which must repeat exactly."""
    return FLOAT32 if steps and device.type == "cpu" else choose_precision(device)


def _budget(settings: TrainingSettings, device: torch.device, precision: Precision) -> Budget:
    if settings.steps:
        return Budget(steps=settings.steps)
    return Budget(_seconds(settings), measure_throughput(device, precision))


def _seconds(settings: TrainingSettings) -> float:
    return settings.seconds or DEFAULT_SECONDS
