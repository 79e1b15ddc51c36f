"""Tests and times every device, for a report that holds none of the user's text."""

import platform
import random
import string
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import torch

from engine import __version__
from engine.device import (
    CPU,
    configure_cpu,
    device_name,
    is_present,
    memory_bytes,
    release_free_memory,
)
from engine.errors import summary
from engine.events import Notice, Trained, Written
from engine.library.shelf import Library
from engine.model.config import GPTConfig
from engine.model.weights import random_model
from engine.probe import PRECISIONS, choose_precision, measure_throughput
from engine.self_test import self_test
from engine.settings import TrainingSettings, WritingSettings
from engine.text.corpus import Corpus
from engine.text.tokenizer import CharacterTokenizer
from engine.training.run import train
from engine.writing.language_model import GPTLanguageModel
from engine.writing.precision import for_decoding
from engine.writing.prompt_cache import PREFILL_CHUNK
from engine.writing.writer import Writer

_TRAINING_SECONDS = 3
_DECODED_TOKENS = 64
_SMALL_BASE = GPTConfig(  # The sizes of SmolLM2 135M.
    architecture="llama",
    vocab_size=49_152,
    num_layers=30,
    num_heads=9,
    num_kv_heads=3,
    head_dim=64,
    hidden_size=576,
    intermediate_size=1536,
    context_length=1024,
    position_type="rope",
    mlp_type="swiglu",
    norm_type="rms_norm",
    tie_embeddings=True,
    norm_bias=False,
    qkv_bias=False,
    out_bias=False,
    mlp_bias=False,
    head_bias=False,
)


def report() -> Iterator[str]:
    """Yield the report's lines, a few seconds apart at most."""
    configure_cpu()
    cuda = f"CUDA {torch.version.cuda}" if torch.version.cuda else "no CUDA"
    yield f"Understudy {__version__} on {platform.platform()}"
    yield f"Python {platform.python_version()}, torch {torch.__version__} with {cuda}"
    gpus = [torch.device(kind) for kind in ("cuda", "mps") if is_present(kind)]
    if not gpus:
        yield "No GPU was found that this build can use."
    for device in [*gpus, CPU]:
        yield ""
        yield _line(device.type.upper(), partial(_describe, device))
        for name in "float32", "bfloat16":
            yield _line(f"  Self-test in {name}", partial(_self_test, device, name))
        yield _line("  Arithmetic", partial(_arithmetic, device))
        with TemporaryDirectory() as folder:
            library = Library(Path(folder))
            yield _line("  Training a new model", partial(_training, device, library))
            yield _line("  Writing with it", partial(_writing, device, library))
        yield _line("  A base of 135M weights", partial(_base, device))
        release_free_memory()


def _line(title: str, check: Callable[[], str]) -> str:
    try:
        return f"{title}: {check()}"
    except Exception as error:  # What failed is what the report is for.
        return f"{title}: failed ({summary(error)})"


def _describe(device: torch.device) -> str:
    memory = f"{memory_bytes(device) / 1e9:.1f} GB"
    if device != CPU:
        return f"{device_name(device)}, {memory} free"
    instructions = torch.backends.cpu.get_cpu_capability()
    return f"{psutil.cpu_count(logical=False)} cores, {instructions}, {memory} of memory"


def _self_test(device: torch.device, precision: str) -> str:
    fault = self_test(device, PRECISIONS[precision])
    return f"failed, because {fault}" if fault else "passed"


def _arithmetic(device: torch.device) -> str:
    precision = choose_precision(device)
    name = next(name for name, each in PRECISIONS.items() if each == precision)
    return f"{measure_throughput(device, precision).flops / 1e9:,.0f} GFLOPS in {name}"


def _sums() -> Corpus:
    generator = random.Random(0)
    pairs = [(generator.randrange(1000), generator.randrange(1000)) for _ in range(20_000)]
    text = " ".join(f"{a} and {b} make {a + b}." for a, b in pairs)
    return Corpus(text.encode(), "text", (("sums", 0),), len(text.split()))


def _training(device: torch.device, library: Library) -> str:
    settings = TrainingSettings(seconds=_TRAINING_SECONDS, seed=0, device=device.type)
    events = list(train(_sums(), "Sums", settings, library=library))
    trained = events[-1]
    assert isinstance(trained, Trained)
    speed = trained.tokens / trained.seconds
    return f"{speed:,.0f} tokens a second, {trained.bits_per_byte:.2f} bits per byte{_told(events)}"


def _writing(device: torch.device, library: Library) -> str:
    writer = Writer(library.find("Sums"), device.type)
    events = list(writer.write("1 and 2", WritingSettings(length=1000)))
    written = events[-1]
    assert isinstance(written, Written)
    return f"{written.tokens / written.seconds:,.0f} tokens a second{_told(events)}"


def _told(events: Sequence[object]) -> str:
    return "".join(f". {event.message}" for event in events if isinstance(event, Notice))


def _base(device: torch.device) -> str:
    tokenizer = CharacterTokenizer(string.printable)  # Only to calibrate with.
    model = GPTLanguageModel(for_decoding(random_model(_SMALL_BASE), tokenizer, device))
    for _ in range(2):  # The first round warms up.
        model.truncate(0)
        start = time.perf_counter()
        model.forward([list(range(PREFILL_CHUNK))])
        middle = time.perf_counter()
        for token in range(_DECODED_TOKENS):
            model.step([token])
        end = time.perf_counter()
    reading = PREFILL_CHUNK / (middle - start)
    return (
        f"reads {reading:,.0f} and writes {_DECODED_TOKENS / (end - middle):,.0f} tokens a second"
    )
