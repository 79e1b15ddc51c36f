"""What is kept beside a model because it must not travel with it: its text and its samples."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import safetensors.numpy
from safetensors import safe_open

from engine.events import Sample
from engine.files import make_private, write_atomically
from engine.library.record import reading
from engine.library.shelf import training_folder
from engine.text.corpus import Corpus


def _path(model: Path, number: int) -> Path:
    return training_folder(model) / f"text-{number}.safetensors"


def _paths(model: Path) -> Iterator[Path]:
    return itertools.takewhile(Path.exists, (_path(model, n) for n in itertools.count()))


def save_corpus(model: Path, number: int, corpus: Corpus) -> None:
    """A model's first text is number 0, and each that is added gets the next."""
    about = msgspec.json.encode(replace(corpus, data=b"")).decode()
    text = {"data": np.frombuffer(corpus.data, np.uint8)}
    make_private(training_folder(model))  # A model may lie outside the data folder.
    write_atomically(_path(model, number), safetensors.numpy.save(text, {"corpus": about}))


def load_corpora(model: Path) -> list[Corpus]:
    """Empty for a model that came without its text."""
    corpora = []
    for path in _paths(model):
        with reading(path), safe_open(path, "numpy") as file:
            about = msgspec.json.decode(file.metadata()["corpus"], type=Corpus)
            data = file.get_tensor("data").tobytes()
        corpora.append(replace(about, data=data))
    return corpora


def source_names(model: Path) -> list[str]:
    """The names of the files that a model learned from, without reading its text."""
    names = []
    for path in _paths(model):
        with reading(path), safe_open(path, "numpy") as file:
            about = msgspec.json.decode(file.metadata()["corpus"], type=Corpus)
        names += [name for name, _ in about.sources]
    return names


def save_samples(model: Path, samples: list[Sample]) -> None:
    write_atomically(training_folder(model) / "samples.json", msgspec.json.encode(samples))


def load_samples(model: Path) -> list[Sample]:
    """What it wrote at each stage of its training. They are a curiosity, so damage loses them."""
    try:
        data = (training_folder(model) / "samples.json").read_bytes()
        return msgspec.json.decode(data, type=list[Sample])
    except (OSError, ValueError):
        return []
