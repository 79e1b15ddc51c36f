"""What goes into the bundle: what the product depends on, less the parts that it never runs."""

import re
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[2]

Entry = tuple[str, str, str]  # PyInstaller's: the name in the bundle, the source and the kind.

# Importing setuptools would also delay every launch.
_UNUSED_DISTRIBUTIONS = {"hf-xet", "requests", "setuptools", "triton"}
_UNUSED_MODULES = [
    *("readline", "_gdbm", "_dbm"),  # They link to libraries under the GPL, or a licence like it.
    *("curses", "_curses", "tkinter", "PySide6.QtNetwork"),
]
_UNUSED_FILES = re.compile(
    "|".join(
        [
            r"^torch/(test|include|share)/",
            # These are compiled in too. Torch reads the source of only their settings.
            r"^torch/(_dynamo|_inductor|distributed|onnx|testing)/(?!.*config).*\.py$",
            r"^hypothesis-",  # Its metadata, which torch asks after.
            r"^torch/bin/(?!torch_shm_manager)",  # Torch refuses to start without this one.
            r"^torch/lib/\w*(_test|_custom_ops|_with_compiler)\.",
            r"^onnxruntime/capi/(lib)?onnxruntime[.\d]*\.(so|dll|dylib)",  # Its module has a copy.
            r"Qt6?(Egl|Network|Pdf|Qml|Quick|VirtualKeyboard)",  # The keyboard is under the GPL.
            r"^PySide6/(Qt/)?translations/",
            r"^PySide6/opengl32sw",
            r"/plugins/(egldeviceintegrations|generic|networkinformation|tls|xcbglintegrations)/",
            r"/plugins/imageformats/(?!(lib)?qsvg)",
            r"/plugins/.*q(direct2d|eglfs|linuxfb|minimal|tvirtualkeyboard|vkkhrdisplay|vnc)",
        ]
    )
)

# What a Linux desktop may lack. The rest, such as GLib, fontconfig and libstdc++, must be the
# desktop's own, because its graphics drivers and themes are loaded against them.
SYSTEM_LIBRARIES = [
    *("libxcb-*", "libxkbcommon*"),
    *("libbz2*", "libcrypto*", "libffi*", "liblzma*", "libsqlite3*", "libssl*"),
]


def has_cuda() -> bool:
    """PyPI's torch for Linux has no mark in its version, but it asks for NVIDIA's libraries."""
    names = [each.name for each in dependencies()]
    return "+cu" in metadata.version("torch") or any(name.startswith("nvidia") for name in names)


def dependencies() -> list[metadata.Distribution]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    waiting = [(Requirement(line), "") for line in project["dependencies"]]
    seen = set()
    while waiting:
        wanted, asked_by = waiting.pop()
        name = canonicalize_name(wanted.name)
        applies = not wanted.marker or wanted.marker.evaluate({"extra": asked_by})
        for extra in ("", *wanted.extras) if applies and name not in _UNUSED_DISTRIBUTIONS else ():
            if (name, extra) not in seen:
                seen.add((name, extra))
                waiting += [(Requirement(line), extra) for line in metadata.requires(name) or ()]
    return [metadata.distribution(name) for name in sorted({name for name, _ in seen})]


def excluded_modules() -> list[str]:
    """Libraries import whatever they find installed, and here that is the development tools."""
    wanted = {each.name for each in dependencies()} | {"understudy"}
    installed = metadata.packages_distributions().items()
    strangers = {module for module, owners in installed if wanted.isdisjoint(owners)}
    return sorted(strangers - sys.stdlib_module_names) + _UNUSED_MODULES


def needed(entries: list[Entry]) -> list[Entry]:
    def is_unused(path: str) -> bool:
        return bool(_UNUSED_FILES.search(Path(path).as_posix()))

    return [
        (name, source, kind)
        for name, source, kind in entries
        if not (is_unused(name) or (kind == "SYMLINK" and is_unused(source)))
    ]


def strip_symbols(folder: Path) -> None:
    """Only where it saves much. Stripping numpy's OpenBLAS, for one, leaves it unable to load."""
    patterns = "torch/lib/libtorch_*.so", "libpython*", "python*/lib-dynload/*.so"
    files = [path for pattern in patterns for path in folder.glob(pattern)]
    subprocess.run(["strip", "--strip-unneeded", *files], check=True)
