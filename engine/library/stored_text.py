"""The training text, kept beside a model for resuming and for telling new items from old."""

import json
from pathlib import Path

import msgspec
import numpy as np
import safetensors.numpy
from safetensors import safe_open

from engine.files import write_atomically
from engine.library.record import reading
from engine.library.shelf import training_folder
from engine.text.corpus import Corpus


def _path(model: Path, number: int) -> Path:
    return training_folder(model) / f"text-{number}.safetensors"


def save_corpus(model: Path, number: int, corpus: Corpus) -> None:
    """A model's first text is number 0, and each that is added gets the next."""
    about = {"data": "", "form": corpus.form, "sources": corpus.sources, "words": corpus.words}
    text = {"data": np.frombuffer(corpus.data, np.uint8)}
    write_atomically(
        _path(model, number), safetensors.numpy.save(text, {"corpus": json.dumps(about)})
    )


def load_corpora(model: Path) -> list[Corpus]:
    """Empty for a model that came without its text."""
    corpora: list[Corpus] = []
    while (path := _path(model, len(corpora))).exists():
        with reading(path), safe_open(path, "numpy") as file:
            about = msgspec.json.decode(file.metadata()["corpus"], type=Corpus)
            data = file.get_tensor("data").tobytes()
        corpora.append(Corpus(data, about.form, about.sources, about.words))
    return corpora
