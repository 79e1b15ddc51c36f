"""The bases on offer, and where they are kept. It needs no torch and no network."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from engine.files import data_directory

CAUTION = "A base learned from the web, so it can write things that your text never would."

CONFIG_FILE = "config.json"
TOKENIZER_FILE = "tokenizer.json"
WEIGHTS_FILE = "model.safetensors"
INDEX_FILE = "model.safetensors.index.json"  # It names the shards, if the weights are in several.


@dataclass(frozen=True)
class RemoteFile:
    name: str
    size: int
    sha256: str


def fingerprint(hashes: Iterable[str]) -> str:
    """Name a base by what its files hold, wherever they came from."""
    return hashlib.sha256("".join(sorted(hashes)).encode()).hexdigest()[:24]


def is_identity(text: str) -> bool:
    return re.fullmatch("[0-9a-f]{24}", text) is not None


def bases_directory() -> Path:
    return data_directory() / "bases"


def stored_path(identity: str) -> Path:
    """Return the one copy of a base, which all its tuned models share."""
    return bases_directory() / f"{identity}.safetensors"


def quantised_path(identity: str) -> Path:
    """Return a base's int8 copy, for writing. It is made again from the stored one if it goes."""
    return stored_path(identity).with_suffix(".int8")


def damaged_path(identity: str) -> Path:
    return stored_path(identity).with_suffix(".damaged")


def download_folder(identity: str) -> Path:
    """Return where a download lies until its first use turns it into the stored copy."""
    return stored_path(identity).with_suffix(".download")


def size_on_disk(path: Path) -> int:
    """Add up a file or a folder, either of which may be going away meanwhile."""
    with suppress(OSError):
        return sum(map(size_on_disk, path.iterdir())) if path.is_dir() else path.stat().st_size
    return 0


@dataclass(frozen=True)
class BaseInfo:
    title: str
    about: str
    licence: str
    repository: str
    revision: str
    files: tuple[RemoteFile, ...]
    parameters: int
    family: str = ""  # Bases of one family share a tokenizer, and so can mix their voices.

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    @property
    def identity(self) -> str:
        return fingerprint(file.sha256 for file in self.files if file.name != INDEX_FILE)

    @property
    def folder(self) -> Path:
        return download_folder(self.identity)

    @property
    def is_downloaded(self) -> bool:
        fetched = all((self.folder / file.name).exists() for file in self.files)
        return fetched or stored_path(self.identity).exists()


def _files(
    config: tuple[int, str], tokenizer: tuple[int, str], weights: tuple[int, str]
) -> tuple[RemoteFile, ...]:
    return (
        RemoteFile(CONFIG_FILE, *config),
        RemoteFile(TOKENIZER_FILE, *tokenizer),
        RemoteFile(WEIGHTS_FILE, *weights),
    )


_SMOL_TOKENIZER = 2_104_556, "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c"
SMALL_BASE = "smollm2-135m"  # It learns a voice in a minute.
LARGE_BASE = "smollm2-1.7b"  # It writes in that voice.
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
        parameters=134_515_008,
        family="SmolLM2",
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
        parameters=361_821_120,
        family="SmolLM2",
    ),
    "smollm2-1.7b": BaseInfo(
        title="SmolLM2 1.7B",
        about="Makes the most sense. Tuning it takes a GPU or a night.",
        licence="Apache 2.0",
        repository="HuggingFaceTB/SmolLM2-1.7B",
        revision="effd688a12921b4cc83e3312b6feb579f70f9c71",
        files=_files(
            config=(635, "33397f6af8090f7290f27ce6fb1cd23a95fd0915a5c648dfd10b6002aaf7fc48"),
            tokenizer=_SMOL_TOKENIZER,
            weights=(
                3_422_777_952,
                "1193528982f4ac0c0b707ce36fd7dc03a0ef6f3e1a432deb886dce2e90c300c0",
            ),
        ),
        parameters=1_711_376_384,
        family="SmolLM2",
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
        parameters=124_439_808,
    ),
}


def family_of(title: str) -> str:
    """Return the family of the base that a model's record names, or "" if it has none."""
    return next((base.family for base in BASES.values() if base.title == title), "")


def can_lend_voice(title: str) -> bool:
    """Say whether the large base can write for a model of this base. Its own has no need."""
    large = BASES[LARGE_BASE]
    return family_of(title) == large.family and title != large.title
