"""Writes with a tuned SmolLM2 135M, alone and through the 1.7B, beside llama.cpp."""

import argparse
import gc
import os
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path
from statistics import median

from engine.bases.catalogue import BASES, LARGE_BASE, SMALL_BASE, stored_path
from engine.bases.download import download
from engine.events import Piece
from engine.library.shelf import Library
from engine.settings import WritingSettings
from tests.benchmarks.llama_cpp_build import LlamaCpp
from tests.benchmarks.product import report, train

ROUNDS = 3
PROMPT_CHARACTERS = 1200
PROMPT_TOKENS = 280  # For the peer: about as many.
TOKENS = 80


def _write_gguf(name: str, file: Path) -> None:
    from engine.bases.store import build_base, ensure_base, store_base
    from engine.library.formats.export_model import ExportModel
    from engine.library.formats.llama_cpp import write_gguf
    from engine.steps import run_to_end

    model, tokenizer = build_base(*ensure_base(run_to_end(store_base(name))))
    weights = model.float().state_dict()
    config = model.config
    write_gguf(ExportModel(config, weights, tokenizer.to_hf_json(), tokenizer.eos_id, True), file)


def gguf(name: str, home: Path) -> Path:
    file = home / f"{name}.gguf"
    if not file.exists():
        if not stored_path(BASES[name].identity).exists():
            list(download(name))
        with ProcessPoolExecutor(1) as pool:
            pool.submit(_write_gguf, name, file).result()
    return file


def reading_speed(writer, prompt: str) -> float:
    start = time.perf_counter()
    list(writer.warm(prompt))
    return writer.loader.activate(1).prompt_cache.model.length / (time.perf_counter() - start)


def writing_speed(writer, prompt: str, count: int = 1) -> float:
    """Tokens a second in each text, from the first piece on."""
    events = writer.write(prompt, WritingSettings(count=count, length=5 * TOKENS))
    with closing(events):
        pieces = (event for event in events if isinstance(event, Piece))
        next(pieces)
        start = time.perf_counter()
        tokens = len(list(islice(pieces, count * TOKENS)))  # A token gives at most one.
        return tokens / count / (time.perf_counter() - start)


def first_text_seconds(model: Path, prompt: str) -> float:
    from engine.writing.writer import Writer

    gc.collect()
    start = time.perf_counter()
    next(event for event in Writer(model, "cpu").write(prompt) if isinstance(event, Piece))
    return time.perf_counter() - start


def medians(measure, prompts):
    return map(median, zip(*map(measure, prompts), strict=True))


def benchmark_small(model: Path, prompts: list[str], file: Path, peer: LlamaCpp) -> None:
    from engine.writing.writer import Writer

    writer = Writer(model, "cpu")
    list(writer.warm("It"))

    def measure(prompt):
        ours = reading_speed(writer, prompt), writing_speed(writer, prompt)
        return *ours, *peer.speeds(file, "Q8_0", PROMPT_TOKENS, TOKENS)

    reads, writes, peer_reads, peer_writes = medians(measure, prompts)
    print(
        f"135M reads {reads:.0f} and writes {writes:.1f}; Q8_0 {peer_reads:.0f}, {peer_writes:.1f}"
    )
    report("Writing, times Q8_0", writes / peer_writes, 1.25, at_least=True)
    for size in 40, PROMPT_CHARACTERS:
        wait = median(first_text_seconds(model, prompt[:size]) for prompt in prompts)
        report(f"First text after switching, {size} characters (s)", wait, 0.7)


def benchmark_large(model: Path, prompts: list[str], file: Path, peer: LlamaCpp) -> None:
    from engine.writing.writer import Writer

    writer = Writer(model, "cpu", with_base=LARGE_BASE)
    list(writer.warm("It"))

    def set_drafting(is_on):
        writer.loader.activate(1).prompt_cache.model.can_draft = is_on

    def measure(prompt):
        set_drafting(True)
        ours = reading_speed(writer, prompt), writing_speed(writer, prompt)
        set_drafting(False)
        plain = writing_speed(writer, prompt), writing_speed(writer, prompt, count=3)
        peers = [peer.speeds(file, kind, PROMPT_TOKENS, TOKENS) for kind in ("Q8_0", "Q4_K_M")]
        return *ours, *plain, *peers[0], *peers[1]

    reads, writes, one, three, q8_reads, q8_writes, q4_reads, q4_writes = medians(measure, prompts)
    print(f"1.7B reads {reads:.0f} and writes {writes:.1f}, or {one:.1f} without drafts")
    print(f"Q8_0 {q8_reads:.0f}, {q8_writes:.1f}; Q4_K_M {q4_reads:.0f}, {q4_writes:.1f}")
    report("Writing, times Q8_0", writes / q8_writes, 2, at_least=True)
    report("Writing, times Q4_K_M", writes / q4_writes, 1.3, at_least=True)
    report("Reading, times Q8_0", reads / q8_reads, 1.75, at_least=True)
    report("Three texts, times as long as one without drafts", one / three, 1.4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("training", type=Path, help="NAME.train.txt, beside its NAME.test.txt")
    parser.add_argument("--home", type=Path, required=True, help="keeps models between runs")
    parser.add_argument("--only-small", action="store_true")
    parser.add_argument(
        "--llama-python", type=Path, required=True, help="a Python that has llama-cpp-python"
    )
    options = parser.parse_args()
    os.environ["UNDERSTUDY_HOME"] = str(options.home)
    peer = LlamaCpp(options.llama_python)
    print(f"llama.cpp: {peer.system_info}")
    name = options.training.name.removesuffix(".train.txt")
    text = options.training.with_name(f"{name}.test.txt").read_text("utf-8")
    starts = range(0, len(text) - PROMPT_CHARACTERS, len(text) // ROUNDS)[:ROUNDS]
    prompts = [text[start : start + PROMPT_CHARACTERS] for start in starts]
    if name not in [model.name for model in Library().models()]:
        train(options.training, 60, "--base", SMALL_BASE, "--name", name)
    model = Library().find(name)
    benchmark_small(model, prompts, gguf(SMALL_BASE, options.home), peer)
    if not options.only_small:
        benchmark_large(model, prompts, gguf(LARGE_BASE, options.home), peer)


if __name__ == "__main__":
    main()
