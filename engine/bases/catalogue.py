"""The bases on offer, and where they are kept. It needs no torch and no network."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from engine.files import data_directory
from engine.text.corpus import EOS, Corpus

CAUTION = "A base learned from the web, so it can write things that your text never would."

# Together they make a fifth of English prose, and almost none of any other language.
_ENGLISH = frozenset(b"the and of that with you it his her she have this not but they".split())


@dataclass(frozen=True)
class RemoteFile:
    name: str
    size: int
    sha256: str


def fingerprint(hashes: Iterable[str]) -> str:
    """Name a base by what its files hold, wherever they came from."""
    return hashlib.sha256("".join(sorted(hashes)).encode()).hexdigest()[:24]


def stored_path(identity: str) -> Path:
    """Return the one copy of a base, which all its tuned models share."""
    return data_directory() / "bases" / f"{identity}.safetensors"


@dataclass(frozen=True)
class BaseInfo:
    title: str
    about: str
    licence: str
    repository: str
    revision: str
    files: tuple[RemoteFile, ...]

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    @property
    def identity(self) -> str:
        return fingerprint(file.sha256 for file in self.files)

    @property
    def folder(self) -> Path:
        """Where the download lies until its first use turns it into the stored copy."""
        return stored_path(self.identity).with_suffix(".download")

    @property
    def is_downloaded(self) -> bool:
        fetched = all((self.folder / file.name).exists() for file in self.files)
        return fetched or stored_path(self.identity).exists()


def _files(
    config: tuple[int, str], tokenizer: tuple[int, str], weights: tuple[int, str]
) -> tuple[RemoteFile, ...]:
    return (
        RemoteFile("config.json", *config),
        RemoteFile("tokenizer.json", *tokenizer),
        RemoteFile("model.safetensors", *weights),
    )


_SMOL_TOKENIZER = 2_104_556, "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c"
BASES = {
    "smollm2-135m": BaseInfo(
        title="SmolLM2 135M",
        about="The best choice for English on a laptop.",
        licence="Apache 2.0",
        repository="HuggingFaceTB/SmolLM2-135M",
        revision="93efa2f097d58c2a74874c7e644dbc9b0cee75a2",
        files=_files(
            config=(704, "1d556eab73b69c7f11f64c557a2f9c6f440bd4c6b89bb2584a6b498c92603843"),
            tokenizer=_SMOL_TOKENIZER,
            weights=(
                269_060_552,
                "80521b40281d6ce74e35c9282c22539e75aa0ac8578892b2a59955ef78d55da1",
            ),
        ),
    ),
    "smollm2-360m": BaseInfo(
        title="SmolLM2 360M",
        about="Makes more sense, and takes nearly three times as long to learn and to write.",
        licence="Apache 2.0",
        repository="HuggingFaceTB/SmolLM2-360M",
        revision="f8027fd0eaeea54caa13c31d31b9fdc459c38b49",
        files=_files(
            config=(689, "34f7801487078de7e434e19162c497e5cc6ff397080e40e8586627cb68a5168a"),
            tokenizer=_SMOL_TOKENIZER,
            weights=(
                723_674_912,
                "7aaff6661428bed033abba9522bec81938678642cca3181fe752b6ca9e1e540f",
            ),
        ),
    ),
    "gpt2": BaseInfo(
        title="GPT-2",
        about="The classic of 2019. It rambles more than SmolLM2.",
        licence="MIT",
        repository="openai-community/gpt2",
        revision="607a30d783dfa663caf39e06633721c8d4cfcd7e",
        files=_files(
            config=(665, "0daed7749b4f02b8f76240d5444551d7b08712dab4d0adb8239c56ba823bb7b4"),
            tokenizer=(
                1_355_256,
                "8414cab924d8b9b33013f0d221c5862f365ee9be39c5c2bfae8a5a9e970478a6",
            ),
            weights=(
                548_105_171,
                "248dfc3911869ec493c76e65bf2fcf7f615828b0254c12b473182f0f81d3a707",
            ),
        ),
    ),
}


def recommend(corpus: Corpus) -> str | None:
    """Name the base that is likely to beat training from scratch. They know only English well."""
    step = len(corpus.data) // 16 + 1
    starts = range(0, len(corpus.data), step)
    sample = b" ".join(corpus.data[start : start + min(step, 2000)] for start in starts)
    words = sample.replace(EOS.encode(), b" ").lower().split()
    is_english = sum(word in _ENGLISH for word in words) > 0.07 * len(words)
    return "smollm2-135m" if is_english else None
