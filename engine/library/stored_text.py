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
from engine.files import atomic_write_bytes, make_private
from engine.library.shelf import training_folder
from engine.storage.header import read_metadata, reading
from engine.text.corpus import Corpus


def save_corpus(model: Path, number: int, corpus: Corpus) -> None:
    """Store a model's text. Its first is number 0, and each that is added gets the next."""
    metadata = {"corpus": msgspec.json.encode(replace(corpus, data=b"")).decode()}
    tensors = {"data": np.frombuffer(corpus.data, np.uint8)}
    make_private(training_folder(model))  # A model may lie outside the data folder.
    atomic_write_bytes(_path(model, number), safetensors.numpy.save(tensors, metadata))


def load_corpora(model: Path) -> list[Corpus]:
    """Read a model's texts. One that came without its text has none."""
    corpora = []
    for path in _paths(model):
        with reading(path), safe_open(path, "numpy") as file:
            data = file.get_tensor("data").tobytes()
        corpora.append(replace(_corpus_without_data(path), data=data))
    return corpora


def source_names(model: Path) -> list[str]:
    """List the files that a model learned from, without reading its text."""
    return [name for path in _paths(model) for name, _ in _corpus_without_data(path).sources]


def _corpus_without_data(path: Path) -> Corpus:
    with reading(path):
        return msgspec.json.decode(read_metadata(path)["corpus"], type=Corpus)


def _path(model: Path, number: int) -> Path:
    return training_folder(model) / f"text-{number}.safetensors"


def _paths(model: Path) -> Iterator[Path]:
    return itertools.takewhile(Path.exists, (_path(model, n) for n in itertools.count()))


def save_samples(model: Path, samples: list[Sample]) -> None:
    atomic_write_bytes(training_folder(model) / "samples.json", msgspec.json.encode(samples))


def load_samples(model: Path) -> list[Sample]:
    """Read what it wrote at each stage of training. They are a curiosity, so damage loses them."""
    try:
        data = (training_folder(model) / "samples.json").read_bytes()
        return msgspec.json.decode(data, type=list[Sample])
    except OSError, ValueError:
        return []
