"""`understudy write`."""

from argparse import Namespace
from collections import defaultdict
from dataclasses import fields

from desktop_app.cli.console import print_json, tell
from desktop_app.interrupts import stop_on_interrupt
from engine.errors import UnderstudyError
from engine.events import Copied, Notice, Piece, Writing, Written
from engine.library.record import read_record
from engine.library.shelf import Library
from engine.settings import WritingSettings

_USUAL_ITEMS = {"text": 1, "lines": 10, "blocks": 1}


def write(options: Namespace) -> None:
    path = Library().find(options.model)
    form = read_record(path).form
    if options.count is None:
        options.count = _USUAL_ITEMS[form]
    settings = WritingSettings(
        **{f.name: getattr(options, f.name) for f in fields(WritingSettings)}
    )
    # Several continuations arrive interleaved, so only a single one can be shown as it comes.
    streams = not options.json and form == "text" and settings.count == 1
    if settings.extent == "endless" and form == "text" and not streams:
        raise UnderstudyError("Endless writing can be neither JSON nor more than one text.")

    from engine.writing.writer import Writer

    pieces: dict[int, list[str]] = defaultdict(list)
    copies: dict[int, dict[int, dict[str, object]]] = defaultdict(dict)
    writer = Writer(path, options.device)
    with stop_on_interrupt() as stop:
        for event in writer.write(options.prompt, settings, stop=stop):
            match event:
                case Notice(message):
                    tell(message)
                case Writing(checked):
                    is_checked = checked
                case Piece(text) if streams:
                    print(text, end="", flush=True)
                case Piece(text, index):
                    pieces[index].append(text)
                case Copied(index, start, end, source):
                    copies[index][start] = {"start": start, "end": end, "source": source}
                case Written(tokens, seconds):
                    figures = {"tokens": tokens, "seconds": seconds}
    is_complete = form == "text" and (streams or not stop.is_set())
    indices = range(settings.count) if is_complete else sorted(pieces)
    texts = ["".join(pieces[index]) for index in indices]
    spans = [list(copies[index].values()) for index in indices]
    if options.json:
        print_json({"texts": texts, **figures, "copied": spans if is_checked else None})
    elif texts:
        print(("\n" if form == "lines" else "\n\n").join(texts), flush=True)
    if not is_checked:
        tell("This cannot be checked for copying: the model came without its training text.")
    if count := sum(map(len, spans)):
        tell(f"Passages that stand word for word in the training text: {count}.")
    if stop.is_set():
        raise KeyboardInterrupt  # For the exit status, now that nothing is lost.
