"""`understudy train`."""

from argparse import Namespace
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from desktop_app.cli.console import print_json, tell
from desktop_app.cli.reading import read_corpus
from desktop_app.cli.voices import download_base
from desktop_app.interrupts import stop_on_interrupt
from engine.awake import keep_awake
from engine.bases.catalogue import CAUTION
from engine.errors import UnderstudyError
from engine.events import Check, Notice, Sample, Started, Trained, TrainingEvent
from engine.library.record import read_record
from engine.library.shelf import Library
from engine.settings import TrainingSettings
from engine.text.corpus import MINIMUM_CHARACTERS, Form

_SHAPE_OPTIONS = ("preset", "layers", "heads", "width", "context", "base")


def train(options: Namespace) -> None:
    settings = TrainingSettings(
        seconds=options.time,
        steps=options.steps,
        seed=options.seed,
        device=options.device,
        dropout=options.dropout,
        bias=not options.no_bias,
        **_given_shape(options),
    )
    form = _check_model(options)
    corpus = read_corpus(options, form, minimum=MINIMUM_CHARACTERS) if options.paths else None
    if settings.base:
        download_base(settings.base, to_tune=True)
        tell(CAUTION)

    from engine.training import run

    with stop_on_interrupt() as stop, keep_awake():
        if corpus and options.resume is None:
            events = run.train(corpus, options.name, settings, stop=stop)
        else:
            events = run.resume(options.resume, corpus, settings, stop=stop)
        trained = _report_progress(events)
    if trained is None:
        raise UnderstudyError("Stopped before anything was learned.")
    if options.json:
        print_json(asdict(trained) | {"path": str(trained.path)})
    else:
        print(
            f"Saved “{trained.name}”: {trained.bits_per_byte:.3f} bits per byte after"
            f" {trained.seconds:.0f} s. {trained.verdict}."
        )
    tell("A copy of the training text is kept beside the model, so that it can be trained further.")


def _given_shape(options: Namespace) -> dict[str, Any]:
    values = {name: getattr(options, name) for name in _SHAPE_OPTIONS}
    return {name: value for name, value in values.items() if value is not None}


def _check_model(options: Namespace) -> Form | None:
    """Check that the model can be made or resumed, and return the form to read its text in."""
    library = Library()
    if options.resume is None:
        library.check_name(options.name)
        if not options.paths:
            raise UnderstudyError("Name at least one file or folder to train on.")
        return options.form
    if _given_shape(options) or options.no_bias:
        raise UnderstudyError("A model keeps its base, preset and sizes when it is resumed.")
    return read_record(library.find(options.resume)).form


def _report_progress(events: Iterable[TrainingEvent]) -> Trained | None:
    """Print a run's events as they come, and return its result if it has one."""
    trained = None
    for event in events:
        match event:
            case Notice(message):
                tell(message)
            case Started(device, parameters, expectation):
                tell(f"Training {parameters:,} parameters on the {device}. {expectation}")
            case Check(seconds, training, held_out, verdict):
                scores = f"training {training:.3f}  held out {held_out:.3f}"
                tell(f"{seconds:6.1f} s  {scores}  {verdict}")
            case Sample(text):
                tell(f"{'':10}{text[:100]}")
            case Trained():
                trained = event
    return trained
