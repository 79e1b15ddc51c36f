"""One function a command. Each imports torch only after the quick checks have passed."""

import signal
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from threading import Event

from desktop_app.cli.console import print_json, tell
from engine.awake import keep_awake
from engine.errors import UnderstudyError
from engine.events import Check, Notice, Piece, Sample, Started, Trained, Written
from engine.library.record import read_record
from engine.library.shelf import Library
from engine.settings import TrainingSettings, WritingSettings
from engine.text.assembly import assemble, printable
from engine.text.corpus import MINIMUM_CHARACTERS, Corpus, Form
from engine.text.documents import Document, Skipped, Source
from engine.text.reading import read_sources

_SHAPE_OPTIONS = "preset", "layers", "heads", "width", "context"
_USUAL_ITEMS = {"text": 1, "lines": 10, "blocks": 1}


def _corpus(options: Namespace, form: Form | None, minimum: int) -> Corpus:
    """A file that was named must be usable. One found in a folder is reported and passed over."""
    sources = [Source(path, options.encoding, options.column) for path in options.paths]
    documents, remarks = [], []
    for result in read_sources(sources, verbatim=options.verbatim):
        if isinstance(result, Document):
            documents.append(result)
            remarks += [f"“{result.path}”: {loss}." for loss in result.losses]
        elif isinstance(result, Skipped):
            reason = result.reason + (" Name it with --column." if result.columns else "")
            if result.path in options.paths and not result.duplicate:
                raise UnderstudyError(reason)
            remarks.append(f"Passed over: {reason}")
    for remark in remarks:
        tell(remark)
    if not documents:
        raise UnderstudyError(f"There is no text to read in “{options.paths[0]}”.")
    return assemble(documents, form=form, verbatim=options.verbatim, minimum=minimum)


def read(options: Namespace) -> None:
    print(printable(_corpus(options, options.form, minimum=0)), end="")


@contextmanager
def _stop_on_interrupt() -> Iterator[Event]:
    """Ctrl+C keeps the best model so far. A second one ends the program at once."""
    stop = Event()

    def request(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, earlier[number])

    numbers: tuple[int, ...] = signal.SIGINT, signal.SIGTERM
    earlier = {number: signal.signal(number, request) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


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
        raise UnderstudyError("A model keeps its preset and sizes when it is resumed.")
    else:
        form = read_record(library.find(options.resume)).form
    corpus = _corpus(options, form, MINIMUM_CHARACTERS) if options.paths else None

    from engine.training import run

    trained = None
    with _stop_on_interrupt() as stop, keep_awake():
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


def write(options: Namespace) -> None:
    path = Library().find(options.model)
    form = read_record(path).form
    settings = WritingSettings(
        length=options.length,
        count=_USUAL_ITEMS[form] if options.count is None else options.count,
        temperature=options.temperature,
        top_k=options.top_k,
        seed=options.seed,
        longest_item=options.longest_item,
    )

    from engine.writing.writer import Writer

    # Several continuations arrive interleaved, so only a single one can be shown as it comes.
    streams = not options.json and form == "text" and settings.count == 1
    pieces: list[list[str]] = []
    for event in Writer(path, options.device).write(options.prompt, settings):
        match event:
            case Notice(message):
                tell(message)
            case Piece(text) if streams:
                print(text, end="", flush=True)
            case Piece(text, index):
                pieces += [[] for _ in range(index + 1 - len(pieces))]
                pieces[index].append(text)
            case Written(tokens, seconds):
                texts = ["".join(each) for each in pieces]
                if options.json:
                    print_json({"texts": texts, "tokens": tokens, "seconds": seconds})
                elif texts or streams:
                    print(("\n" if form == "lines" else "\n\n").join(texts))


def score(options: Namespace) -> None:
    path = Library().find(options.model)

    from engine.training.scoring import score_file

    result = score_file(path, options.file, options.device)
    if options.json:
        print_json(asdict(result))
    else:
        print(f"{result.bits_per_byte:.4f} bits per byte over {result.bytes:,} bytes")


def models(options: Namespace) -> None:
    rows = []
    for model in Library().models():
        row: dict[str, object] = {"name": model.name, "path": str(model.path)}
        if record := model.record:
            row |= {key: value for key, value in asdict(record).items() if key != "curve"}
            about = f"{record.bits_per_byte:.3f} bits per byte, {record.seconds:.0f} s. "
            about += record.verdict if record.status == "finished" else "Unfinished"
        else:
            row["problem"] = about = model.problem
        rows.append(row)
        if not options.json:
            print(f"{model.name}\t{about}")
    if options.json:
        print_json(rows)
