"""`understudy write`."""

from argparse import Namespace
from collections import defaultdict
from dataclasses import fields

from desktop_app.cli.console import PercentReport, print_json, tell
from desktop_app.cli.voices import prepare_voices
from desktop_app.interrupts import stop_on_interrupt
from engine.errors import UnderstudyError
from engine.events import Copied, Loading, Notice, Piece, Writing, WritingEvent, Written
from engine.library.record import read_record
from engine.library.shelf import Library
from engine.settings import WritingSettings

_DEFAULT_COUNTS = {"text": 1, "lines": 10, "blocks": 1}


class _Output:
    """Collects the texts and their copied spans from the engine's events."""

    def __init__(self, *, streams: bool) -> None:
        self._streams = streams  # Prints the text as it comes, instead of collecting it.
        self.pieces: dict[int, list[str]] = defaultdict(list)
        # By text, and then by start, because a span comes again as it grows.
        self.copies: dict[int, dict[int, dict[str, object]]] = defaultdict(dict)
        self.is_checked = False
        self.tokens = 0
        self.seconds = 0.0
        self._report_conversion = PercentReport("Preparing the base. This is done only once.")

    def add(self, event: WritingEvent) -> None:
        match event:
            case Notice(message):
                tell(message)
            case Loading("converting", fraction):
                self._report_conversion(fraction)
            case Writing(checked):
                self.is_checked = checked
            case Piece(text) if self._streams:
                print(text, end="", flush=True)
            case Piece(text, index):
                self.pieces[index].append(text)
            case Copied(index, start, end, source):
                self.copies[index][start] = {"start": start, "end": end, "source": source}
            case Written(tokens, seconds):
                self.tokens = tokens
                self.seconds = seconds


def write(options: Namespace) -> None:
    path = Library().find(options.model)
    form = read_record(path).form
    if options.count is None:
        options.count = _DEFAULT_COUNTS[form]
    values = {field.name: getattr(options, field.name) for field in fields(WritingSettings)}
    settings = WritingSettings(**values)
    # Several continuations arrive interleaved, so only a single one can be shown as it comes.
    streams = not options.json and form == "text" and settings.count == 1
    if settings.extent == "endless" and form == "text" and not streams:
        raise UnderstudyError("Endless writing can be neither JSON nor more than one text.")
    blend = prepare_voices(path, options)

    from engine.writing.writer import Writer

    output = _Output(streams=streams)
    writer = Writer(path, options.device, with_base=options.with_base, blend=blend)
    with stop_on_interrupt() as stop:
        for event in writer.write(options.prompt, settings, stop=stop):
            output.add(event)

    is_complete = form == "text" and (streams or not stop.is_set())
    indices = range(settings.count) if is_complete else sorted(output.pieces)
    texts = ["".join(output.pieces[index]) for index in indices]
    spans = [list(output.copies[index].values()) for index in indices]
    if options.json:
        print_json(
            {
                "texts": texts,
                "tokens": output.tokens,
                "seconds": output.seconds,
                "copied": spans if output.is_checked else None,
            }
        )
    elif texts:
        separator = "\n" if form == "lines" else "\n\n"
        print(separator.join(texts), flush=True)
    if not output.is_checked:
        tell("This cannot be checked for copying: the model came without its training text.")
    if count := sum(map(len, spans)):
        tell(f"Passages that stand word for word in the training text: {count}.")
    if stop.is_set():
        raise KeyboardInterrupt  # For the exit status, now that nothing is lost.
