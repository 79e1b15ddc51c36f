"""Runs the product beside the yardstick, against its targets. See docs/performance.md."""

import argparse
import math
import os
import random
import tempfile
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from pathlib import Path

from tests.benchmarks.product import report, score, train, understudy

# For each text: the yardstick's known score, the share of T that must reach it, and further goals.
TARGETS = {
    "shakespeare": (2.739, "1/15", {"1/2": 2.120, "5": 2.05}),
    "austen": (2.190, "1/15", {"1": 1.49}),
    "carroll-short": (2.587, "1/15", {"1": 2.28}),
    "russian": (1.619, "1/15", {"1": 1.25}),
    "chinese": (2.329, "1/4", {"1": 2.10}),
}


def _yardstick(training: Path, test: Path, steps: int):
    from tests.benchmarks import yardstick

    return yardstick.run(training.read_text("utf-8"), test.read_text("utf-8"), steps)


def yardstick(training: Path, test: Path, steps: int):
    """In a process of its own, or its memory would be counted in each child of this one."""
    with ProcessPoolExecutor(1) as pool:
        result = pool.submit(_yardstick, training, test, steps).result()
    scored = f"{result.bits_per_byte:.3f} bpb" if result.bits_per_byte else f"from {steps} steps"
    print(f"{training.name}: yardstick T = {result.seconds:.1f} s, {scored}", flush=True)
    return result


def benchmark_text(training: Path, options) -> float:
    name = training.name.removesuffix(".train.txt")
    test = training.with_name(f"{name}.test.txt")
    known = name in TARGETS
    peer = yardstick(training, test, options.yardstick_steps if known else 2000)
    level, short, goals = TARGETS[name] if known else (peer.bits_per_byte, "1/15", {})
    for share, target in {short: level, **(goals or {"1": 0.72 * level})}.items():
        if options.budgets and share not in options.budgets:
            continue
        seconds = peer.seconds * Fraction(share)
        run = train(training, seconds, "--verbatim")
        report(f"  {share} T = {seconds:.1f} s: bits per byte", score(run, test), target)
        report("    seconds past the budget", run.wall - seconds, 5)
        if name == "shakespeare" and share == short:
            report("    whole command, as a share of T", run.wall / peer.seconds, 1 / 8)
        elif name == "shakespeare":
            report("    peak memory (MB)", run.megabytes, 1000)
            written = understudy("write", run.result["path"], "--length", 5000, "--json").result
            ratio = len(written["texts"][0]) / written["seconds"] / peer.characters_a_second
            report(
                f"    writing, times the peer's {peer.characters_a_second:.0f}/s", ratio, 5, True
            )
    if name == "shakespeare" and (not options.budgets or "1/2" in options.budgets):
        run = train(training, peer.seconds / 2, "--verbatim", "--preset", "char-gpt")
        report("  char-gpt, 1/2 T: bits per byte", score(run, test), level)
    return peer.seconds


def benchmark_list(names: Path, yardstick_seconds: float, scratch: Path) -> None:
    items = names.read_text("utf-8").split("\n")
    random.Random(0).shuffle(items)
    training, test = scratch / "list.txt", scratch / "held-out.txt"
    training.write_text("\n".join(items[1000:]), "utf-8")
    test.write_text("\n".join(items[:1000]), "utf-8")
    print(names.name)
    for share, target in ("1/6", 2.01), ("1", 1.97):
        run = train(training, yardstick_seconds * Fraction(share))
        report(f"  {share} T: nats a character", score(run, test) * math.log(2), target)
    written = understudy("write", run.result["path"], "--count", 1000, "--json").result
    report(f"  seconds to write {len(set(written['texts']))} new items", written["seconds"], 2)


def benchmark_sizes(text: str, scratch: Path) -> None:
    words, generator = text.split(" "), random.Random(0)

    def passage():
        return " ".join(generator.choices(words, k=150)) + "\n\n"

    large, folder = scratch / "large.txt", scratch / "folder"
    with large.open("w", encoding="utf-8") as file:
        while file.tell() < 100e6:
            file.write(passage())
    run = train(large, 5)
    report("100 MB: seconds outside training", run.wall - run.result["seconds"], 15)
    report("100 MB: peak memory (MB)", run.megabytes, 1500)
    for suffix in "txt", "md":
        (folder / suffix).mkdir(parents=True)
        for number in range(10_000):
            (folder / suffix / f"{number}.{suffix}").write_text(passage(), "utf-8")
        seconds = understudy("read", folder / suffix, parse=len).wall
        report(f"10,000 .{suffix} files: seconds to read", seconds, 10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="a folder of NAME.train.txt and NAME.test.txt")
    parser.add_argument("--only", nargs="*", help="the names of the texts to run")
    parser.add_argument("--budgets", nargs="*", help="only these shares of T, such as 1/15 or 5")
    parser.add_argument("--yardstick-steps", type=int, default=2000, help="estimate T from fewer")
    parser.add_argument("--names", type=Path, help="also run this list, one item a line")
    parser.add_argument(
        "--sizes", type=Path, help="also run huge inputs, made of this text's words"
    )
    options = parser.parse_args()
    texts = sorted(options.corpora.glob("*.train.txt"))
    if options.only is not None:
        texts = [options.corpora / f"{name}.train.txt" for name in options.only]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["UNDERSTUDY_HOME"] = scratch
        times = [benchmark_text(text, options) for text in texts]
        if options.names:
            benchmark_list(options.names, min(times), Path(scratch))
        if options.sizes:
            benchmark_sizes(options.sizes.read_text("utf-8"), Path(scratch))


if __name__ == "__main__":
    main()
