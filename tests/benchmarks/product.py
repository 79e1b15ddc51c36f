"""The product, run and measured from outside as a user runs it."""

import json
import os
import subprocess
import sys
import time
import uuid
from dataclasses import dataclass


@dataclass(frozen=True)
class Run:
    result: dict
    wall: float
    megabytes: float


def understudy(*arguments, parse=json.loads) -> Run:
    command = [sys.executable, "-m", "desktop_app", *map(str, arguments)]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {' '.join(command)}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Run(parse(output), time.perf_counter() - start, usage.ru_maxrss * unit / 1e6)


def train(text, seconds, *options) -> Run:
    name = uuid.uuid4().hex
    return understudy(
        "train", text, "--name", name, "--time", f"{seconds:.2f}s", "--json", *options
    )


def score(run: Run, test) -> float:
    return understudy("score", run.result["path"], test, "--json").result["bits_per_byte"]


def report(what: str, figure: float, target: float, at_least: bool = False) -> None:
    met = figure >= target if at_least else figure <= target
    bound = "at least" if at_least else "at most"
    print(
        f"{what:<58}{figure:>10.3f}  {bound} {target:<8.4g}{'met' if met else 'MISSED'}", flush=True
    )
