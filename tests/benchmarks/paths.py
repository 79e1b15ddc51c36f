"""Times each feature through the command line and the engine, on a small and a large model."""

import argparse
import os
import random
import shutil
import tempfile
import time
from pathlib import Path

from engine.events import Piece, Started
from engine.library.shelf import Library
from engine.settings import EXPORT_FORMATS, TrainingSettings, WritingSettings
from tests.benchmarks.product import report, train, understudy

STORIES = Path(__file__).parents[1] / "inputs" / "same-story"


def show(what: str, command: float | None, engine: float | None = None) -> None:
    figures = ("" if each is None else f"{each:.3f}" for each in (command, engine))
    print(f"{what:<44}", *(f"{figure:>9}" for figure in figures), flush=True)


def seconds(work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def command(*arguments) -> float:
    return understudy(*arguments, parse=len).wall


def first(events, kind) -> None:
    next(event for event in events if isinstance(event, kind))
    events.close()


def time_model(path: Path, test: Path, scratch: Path) -> None:
    from engine.library.export import export
    from engine.library.importing import import_model
    from engine.training.run import resume
    from engine.training.scoring import score_file
    from engine.writing.writer import Writer

    text = test.read_text("utf-8")
    writer = Writer(path)
    print(f"{writer.record.parameters:,} parameters")
    show("  Load, and write one word", command("write", path, "--length", 1))
    show("  Load", None, seconds(lambda: Writer(path)))
    show("  First token, short prompt", None, seconds(lambda: first(writer.write("It"), Piece)))
    show("  First token, long new prompt", None, seconds(lambda: first(writer.write(text), Piece)))
    prompt = text.rsplit(" ", 9)[0]
    list(writer.warm(prompt))
    show("  Alternatives", None, seconds(lambda: list(writer.alternatives(prompt, " the"))))
    show("  Score 10 kB", command("score", path, test), seconds(lambda: score_file(path, test)))
    further = resume(path, settings=TrainingSettings(seconds=5))
    show("  Resume, until it starts", None, seconds(lambda: first(further, Started)))
    for kind in EXPORT_FORMATS:
        one = scratch / f"{path.stem}.{kind}"
        two = scratch / f"{path.stem} again.{kind}"
        here = seconds(lambda kind=kind, two=two: list(export(path, two, kind)))
        show(f"  Export as {kind}", command("export", path, one, "--format", kind), here)
    file = scratch / f"{path.stem}.understudy"
    here = seconds(lambda: list(import_model(file, f"{path.stem} again")))
    show("  Import", command("import", file), here)


def time_copy_check(path: Path, words: list[str]) -> None:
    from engine.text.corpus import Corpus
    from engine.writing.copy_detector import CopyDetector
    from engine.writing.corpus_index import CorpusIndex
    from engine.writing.writer import Writer

    data = " ".join(words + random.Random(0).choices(words, k=3_000_000)).encode()[:10_000_000]
    corpus = Corpus(data, "text", (("large", 0),), 0)
    show("Index 10 MB for the copy check", None, seconds(lambda: CorpusIndex([corpus])))
    *events, written = Writer(path).write("", WritingSettings(length=20_000, seed=0))
    detector = CopyDetector(CorpusIndex([corpus]))
    pieces = [event.text for event in events if isinstance(event, Piece)]
    share = seconds(lambda: [detector.add(piece) for piece in pieces]) / written.seconds
    report("The check against 10 MB, in % of the small model's writing", 100 * share, 10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("--base", default="smollm2-135m")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        os.environ["UNDERSTUDY_HOME"] = name
        scratch = Path(name)
        text = options.text.read_text("utf-8")
        test = scratch / "test.txt"
        test.write_bytes(text.encode()[-10_000:].decode(errors="ignore").encode())
        print(f"{'Seconds':<44}   command    engine")
        show("--help", command("--help"))
        for story in sorted(STORIES.glob("story.*")):
            show(f"Read a page as {story.suffix}", command("read", story))
        small = Path(train(options.text, 15).result["path"])
        large = Path(train(options.text, 15, "--base", options.base).result["path"])
        for path in small, large:
            time_model(path, test, scratch)
        time_copy_check(small, text.split(" "))
        for number in range(200):
            shutil.copy(small, small.with_stem(str(number)))
        show("List 200 models", command("models"), seconds(Library().models))


if __name__ == "__main__":
    main()
