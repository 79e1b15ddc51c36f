"""Tunes and writes with SmolLM2-135M beside its peers."""

import argparse
import os
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from unittest.mock import patch

from engine.bases.catalogue import BASES
from engine.bases.download import download
from engine.events import Piece
from engine.settings import WritingSettings
from tests.benchmarks.llama_cpp_build import LlamaCpp
from tests.benchmarks.product import report, score, train, understudy

BASE = "smollm2-135m"
PROMPT = "It was late in the evening when"
TOKENS = 128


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


def _steps_a_second(writer, count: int) -> float:
    """Time decoding from the first piece on, with the default sampling and the copy check."""
    from engine.writing.language_model import GPTLanguageModel

    events = writer.write(PROMPT, WritingSettings(count=count, length=round(4.2 * TOKENS), seed=0))
    next(event for event in events if isinstance(event, Piece))
    times = []
    step = GPTLanguageModel.step

    def timed_step(model, tokens):
        times.append(time.perf_counter())
        return step(model, tokens)

    with patch.object(GPTLanguageModel, "step", timed_step):
        list(events)
    del times[TOKENS:]
    return (len(times) - 1) / (times[-1] - times[0])


def benchmark_writing(model: Path, test: Path, folder: Path, scratch: Path, peer) -> None:
    from engine.library.model_file import load_model
    from engine.training.scoring import score_text
    from engine.writing.writer import Writer
    from tests.benchmarks import peers

    file = scratch / "model.gguf"
    understudy("export", model, file, "--format", "gguf", parse=len)
    writer = Writer(model, "cpu")
    text = test.read_text("utf-8")
    rounds = [
        (
            _steps_a_second(writer, 1),
            _steps_a_second(writer, 4),
            peer.tokens_a_second(file, TOKENS),
        )
        for _ in range(5)
    ]
    one, four, llama = map(median, zip(*rounds, strict=True))
    theirs = peers.transformers_speed(folder, TOKENS)
    print(f"Tokens a second: {one:.1f}; llama.cpp {llama:.1f}; transformers {theirs:.1f}")
    report("Writing, times transformers", one / theirs, 2.5, at_least=True)
    report("Writing, times llama.cpp with Q8_0", one / llama, 1.25, at_least=True)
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
    fast = score_text(
        writer.loader.activate(1).prompt_cache.model._gpt, saved.tokenizer, text
    ).bits_per_byte
    report("What eight bits add to the score (%)", 100 * (fast / exact - 1), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("training", type=Path, help="NAME.train.txt, beside its NAME.test.txt")
    parser.add_argument("--test-characters", type=int, default=24_000)
    parser.add_argument("--only-writing", action="store_true", help="after a few seconds' tuning")
    parser.add_argument(
        "--llama-python", type=Path, required=True, help="a Python that has llama-cpp-python"
    )
    options = parser.parse_args()
    peer = LlamaCpp(options.llama_python)
    print(f"llama.cpp: {peer.system_info}")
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
        benchmark_writing(model, test, folder, scratch, peer)


if __name__ == "__main__":
    main()
