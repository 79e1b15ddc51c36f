"""`understudy train`."""

from argparse import Namespace
from dataclasses import asdict

from desktop_app.cli.console import print_json, tell
from desktop_app.cli.reading import read_corpus
from desktop_app.interrupts import stop_on_interrupt
from engine.awake import keep_awake
from engine.bases.catalogue import BASES, CAUTION
from engine.bases.download import download
from engine.errors import UnderstudyError
from engine.events import Check, Notice, Sample, Started, Trained
from engine.library.record import read_record
from engine.library.shelf import Library
from engine.settings import TrainingSettings
from engine.text.corpus import MINIMUM_CHARACTERS

_SHAPE_OPTIONS = "preset", "layers", "heads", "width", "context", "base"


def _download(name: str) -> None:
    base, told = BASES[name], -1
    for event in download(name):
        if told < 0:
            tell(f"Downloading {base.title}: {base.size / 1e6:,.0f} MB, licence {base.licence}.")
        if (tenths := 10 * event.done // event.total) > told:
            tell(f"{10 * (told := tenths):6}%")


def train(options: Namespace) -> None:
    shape = {
        name: value for name in _SHAPE_OPTIONS if (value := getattr(options, name)) is not None
    }
    settings = TrainingSettings(
        seconds=options.time,
        steps=options.steps,
        seed=options.seed,
        device=options.device,
        dropout=options.dropout,
        bias=not options.no_bias,
        **shape,
    )
    library, form = Library(), options.form
    if options.resume is None:
        library.check_name(options.name)
        if not options.paths:
            raise UnderstudyError("Name at least one file or folder to train on.")
    elif shape or options.no_bias:
        raise UnderstudyError("A model keeps its base, preset and sizes when it is resumed.")
    else:
        form = read_record(library.find(options.resume)).form
    corpus = read_corpus(options, form, MINIMUM_CHARACTERS) if options.paths else None
    if settings.base in BASES:
        _download(settings.base)
    if settings.base:
        tell(CAUTION)

    from engine.training import run

    trained = None
    with stop_on_interrupt() as stop, keep_awake():
        if corpus and options.resume is None:
            events = run.train(corpus, options.name, settings, stop=stop)
        else:
            events = run.resume(options.resume, corpus, settings, stop=stop)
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
