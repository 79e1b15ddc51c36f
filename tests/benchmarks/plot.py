"""Plots the benchmark's output: `python -m tests.benchmarks.plot LOG PICTURE`."""

import re
import sys
from collections import defaultdict
from fractions import Fraction
from pathlib import Path

from matplotlib.figure import Figure

from tests.benchmarks.__main__ import TARGETS

A100 = 2.120


def scores(log: str) -> dict[str, list[tuple[float, float]]]:
    points = defaultdict(list)
    for name, section in re.findall(r"^(\S+)\.train\.txt:.*\n((?: .*\n)*)", log, re.MULTILINE):
        for share, score in re.findall(r"(\S+) T = .*bits per byte +([\d.]+)", section):
            points[name].append((float(Fraction(share)), float(score)))
    return {name: sorted(points[name]) for name in TARGETS if name in points}


def main() -> None:
    log, picture = map(Path, sys.argv[1:])
    texts = scores(log.read_text("utf-8"))
    figure = Figure(figsize=(2.4 * len(texts), 3), layout="constrained")
    panels = figure.subplots(1, len(texts), sharex=True, squeeze=False)[0]
    for axes, (name, points) in zip(panels, texts.items(), strict=True):
        axes.plot(*zip(*points, strict=True), "o-", color="#1d6b66", label="Understudy")
        axes.plot(1, TARGETS[name][0], "s", color="#b4532a", label="Yardstick")
        if name == "shakespeare":
            axes.axhline(A100, linestyle=":", color="grey", label="nanoGPT, 3 minutes of an A100")
        axes.set(title=name, xscale="log")
        axes.set_xticks([1 / 15, 1 / 4, 1, 5], ["T/15", "T/4", "T", "5T"])
        axes.minorticks_off()
    panels[0].set_ylabel("Bits per byte (lower is better)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(picture, dpi=100)


if __name__ == "__main__":
    main()
