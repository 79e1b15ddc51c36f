"""Tunes and writes with SmolLM2-135M beside its peers."""

import argparse
import os
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

from engine.bases.catalogue import BASES
from engine.bases.download import download
from engine.events import Piece
from tests.benchmarks.product import report, score, train
from tests.benchmarks.writing import TOKENS, writing_speed

BASE = "smollm2-135m"
PROMPT = "It was late in the evening when"


def _lora(*arguments):
    from tests.benchmarks.peers import lora

    return lora(*arguments)


def benchmark_tuning(training: Path, test: Path, folder: Path) -> Path:
    with ProcessPoolExecutor(1) as pool:  # Or its memory would be counted in each later child.
        texts = training.read_text("utf-8"), test.read_text("utf-8")
        untouched, peer, speed = pool.submit(_lora, folder, *texts, 90).result()
    print(f"Base {untouched:.4f}; peft after 90 s {peer:.4f}, at {speed:.0f} tokens a second")
    run = train(training, 45, "--verbatim", "--base", BASE)
    report("45 s of tuning, as a share of peft's 90 s score", score(run, test) / peer, 1)
    run = train(training, 60, "--verbatim", "--base", BASE)
    tuned = score(run, test)
    scratch = score(train(training, 60, "--verbatim"), test)
    print(f"A minute: tuned {tuned:.4f} on {run.result['tokens']} tokens, scratch {scratch:.4f}")
    report("A minute, as a share of the base's score", tuned / untouched, 0.97)
    report("A minute, as a share of a minute from scratch", tuned / scratch, 0.75)
    report("Seconds past the budget", run.wall - 60, 10)
    report("Peak memory (MB)", run.megabytes, 3000)
    return Path(run.result["path"])


def benchmark_writing(model: Path, test: Path, folder: Path) -> None:
    from engine.library.model_file import load_model
    from engine.training.scoring import score_text, score_with
    from engine.writing.writer import Writer
    from tests.benchmarks import peers

    writer = Writer(model, "cpu")
    text = test.read_text("utf-8")
    one, four = (median(writing_speed(writer, PROMPT, count) for _ in range(5)) for count in (1, 4))
    theirs = peers.transformers_speed(folder, TOKENS)
    print(f"Tokens a second: {one:.1f}; transformers {theirs:.1f}")
    report("Writing, times transformers", one / theirs, 2.5, at_least=True)
    report("Four continuations, times as long as one", one / four, 1.6)
    waits = []
    for size in range(3000, 10_000, 1000):
        list(writer.warm(text[:size]))
        start = time.perf_counter()
        events = writer.write(text[: size - 12] + " and then")
        next(event for event in events if isinstance(event, Piece))
        waits.append(time.perf_counter() - start)
    report("Longest wait after a small edit (ms)", 1000 * max(waits), 150)
    saved = load_model(model)
    exact = score_text(saved.model, saved.tokenizer, text).bits_per_byte
    quantised = Writer(model, "cpu").loader.activate(1).prompt_cache.model
    fast = score_with(quantised, saved.tokenizer, text).bits_per_byte
    report("What eight bits add to the score (%)", 100 * (fast / exact - 1), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("training", type=Path, help="NAME.train.txt, beside its NAME.test.txt")
    parser.add_argument("--test-characters", type=int, default=24_000)
    parser.add_argument("--only-writing", action="store_true", help="after a few seconds' tuning")
    options = parser.parse_args()
    whole = options.training.with_name(options.training.name.replace(".train.", ".test."))
    with tempfile.TemporaryDirectory() as name:
        os.environ["UNDERSTUDY_HOME"] = name
        scratch = Path(name)
        test = scratch / "test.txt"
        test.write_text(whole.read_text("utf-8")[: options.test_characters], "utf-8")
        list(download(BASE))
        folder = shutil.copytree(BASES[BASE].folder, scratch / "base")
        if options.only_writing:
            model = Path(train(options.training, 10, "--base", BASE).result["path"])
        else:
            model = benchmark_tuning(options.training, test, folder)
        benchmark_writing(model, test, folder)


if __name__ == "__main__":
    main()
