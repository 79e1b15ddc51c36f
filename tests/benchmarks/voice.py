"""Tunes for a minute on each author, and measures the small writer and the large."""

import argparse
import json
import os
import random
import re
import tempfile
from pathlib import Path
from statistics import fmean, median

from engine.bases.catalogue import LARGE_BASE, SMALL_BASE
from engine.events import Copied, Piece
from engine.settings import WritingSettings
from tests.benchmarks.product import report, train, understudy
from tests.benchmarks.voice_gap import SAMPLE_SIZE, VoiceGap, units

PROMPTS = "The next morning", "After a while,", "It was not long before", "At the end of the week"
WRITERS = {"small": None, "large": LARGE_BASE}
GAP_TARGETS = {"small": 1.3, "large": 1.2}
SUGGESTIONS = 20
PAGE = 1200  # Characters of the author's that come before a suggestion.
SENTENCE_END = re.compile(r"(?<!Mr)(?<!Mrs)[.!?][\"'”’]?(?=\s+[\"'“‘]?[A-Z])")


def write(writer, prompt, **settings) -> tuple[list[str], int]:
    """Return the texts, and how many of their characters are copied."""
    texts = [""] * settings["count"]
    copied = set()
    for event in writer.write(prompt, WritingSettings(**settings)):
        if isinstance(event, Piece):
            texts[event.index] += event.text
        elif isinstance(event, Copied):
            copied |= {(event.index, place) for place in range(event.start, event.end)}
    return texts, len(copied)


def measure_voice(writer, gap: VoiceGap, first_seed: int) -> tuple[float, float]:
    """Return the voice gap of one sample, and the share of it that is copied."""
    sample = []
    characters = copied = 0
    seed = first_seed
    while len(sample) < SAMPLE_SIZE:
        texts, count = write(writer, PROMPTS[seed % len(PROMPTS)], count=3, length=400, seed=seed)
        sample += [unit for text in texts for unit in units(text)]
        characters += sum(map(len, texts))
        copied += count
        seed += 1
    return gap(sample), copied / characters


def reading_sheet(writers, test: str) -> list[dict]:
    """Take places in the test text, each with the true next sentence and a suggestion from each."""
    ends = [match.end() for match in SENTENCE_END.finditer(test, PAGE)]
    sheet = []
    for number in range(SUGGESTIONS):
        index = number * (len(ends) - 1) // SUGGESTIONS
        page = test[ends[index] - PAGE : ends[index]].partition(" ")[2]
        options = {"author": test[ends[index] : ends[index + 1]]}
        for name, writer in writers.items():
            [options[name]], _ = write(writer, page, count=1, extent="sentence", seed=number)
        key = random.Random(number).sample(sorted(options), len(options))
        sheet.append({"page": page, "options": [options[name] for name in key], "key": key})
    return sheet


def benchmark_author(model: Path, training: Path, test: Path, options) -> list[dict]:
    from engine.writing.writer import Writer

    small = understudy("score", model, test, "--json").result["bits_per_byte"]
    large = understudy("score", model, test, "--json", "--with", LARGE_BASE).result["bits_per_byte"]
    print(f"{training.name}: {small:.4f} bits per byte, and {large:.4f} with the large base")
    report(
        "The large writer's score, under the small one's (%)", 100 - 100 * large / small, 14, True
    )
    whole_test = held_out_file(training).read_text("utf-8")
    gap = VoiceGap(training.read_text("utf-8"), whole_test)
    writers = {name: Writer(model, "cpu", with_base=base) for name, base in WRITERS.items()}
    for name, writer in writers.items():
        samples = [measure_voice(writer, gap, 100 * run) for run in range(options.runs)]
        gaps, shares = zip(*samples, strict=True)
        report(
            f"Voice gap, {name}: {' '.join(f'{each:.2f}' for each in gaps)}",
            fmean(gaps),
            GAP_TARGETS[name],
        )
        report(f"Copied, {name} (%)", 100 * fmean(shares), 2)
    return reading_sheet(writers, whole_test) if options.sheet else []


def benchmark_cost(model: Path, test: Path) -> None:
    """Time the command. The first use converts the base, unless the library has done so."""
    command = "write", model, "--with", LARGE_BASE, "--json", "--prompt"
    first = understudy(*command, PROMPTS[0], "--length", 1)
    report(f"Memory of the first use, which took {first.wall:.0f} s (MB)", first.megabytes, 4000)
    short = [understudy(*command, PROMPTS[0], "--length", 100).wall for _ in range(3)]
    report("Seconds for a short text, from the start of the command", median(short), 12)
    runs = [understudy(*command, PROMPTS[0], "--length", 600).result for _ in range(3)]
    report("Tokens a second", median(run["tokens"] / run["seconds"] for run in runs), 12, True)
    page = test.read_text("utf-8")[:2400]  # Nearly all that it reads of a prompt.
    full = understudy(*command, page, "--count", 3, "--length", 400)
    report("Memory for three texts that overflow the context (MB)", full.megabytes, 3500)


def held_out_file(training: Path) -> Path:
    return training.with_name(training.name.replace(".train.", ".test."))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("training", type=Path, nargs="+", help="NAME.train.txt, by NAME.test.txt")
    parser.add_argument("--test-characters", type=int, default=16_000)
    parser.add_argument("--runs", type=int, default=2, help="samples for each voice gap")
    parser.add_argument("--sheet", type=Path, help="where to put suggestions for a blind reading")
    parser.add_argument("--home", type=Path, help="a data folder that keeps the bases between runs")
    options = parser.parse_args()
    sheets = {}
    with tempfile.TemporaryDirectory() as name:
        os.environ["UNDERSTUDY_HOME"] = str(options.home or name)
        test = Path(name) / "test.txt"
        for training in options.training:
            whole = held_out_file(training).read_text("utf-8")
            test.write_text(whole[: options.test_characters], "utf-8")
            model = Path(train(training, 60, "--base", SMALL_BASE).result["path"])
            if not sheets:  # Before this process has a model, or that would count in its children.
                benchmark_cost(model, test)
            sheets[training.name] = benchmark_author(model, training, test, options)
            if options.sheet:
                options.sheet.write_text(json.dumps(sheets, ensure_ascii=False, indent=1), "utf-8")


if __name__ == "__main__":
    main()
