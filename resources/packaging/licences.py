"""Gathers the licences of what is really in the bundle into one text."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

import spdx

from resources.packaging.contents import Entry, dependencies

_LICENCE_FILE = re.compile(r"(?i)(^|/)(licen[cs]e|copying|(thirdparty)?notice|authors|eula)")
_NOTICES_IN_PACKAGES = "onnxruntime/LICENSE", "onnxruntime/ThirdPartyNotices.txt"
_SYSTEM = re.compile("(/usr)?/lib(64)?/")
# Wheels and Debian packages name these without carrying them.
_STANDARD_TEXTS = "LGPL-3.0", "GPL-3.0", "LGPL-2.1", "Apache-2.0", "MIT", "BSD-2-Clause", "ICU"


def gather(entries: list[Entry]) -> str:
    sources = {os.path.normpath(source) for _, source, _ in entries if source}
    bundled = [each for each in dependencies() if not sources.isdisjoint(_paths(each))]
    sections = {
        f"Python {platform.python_version()}": _python(),
        **{
            f"{each.name} {each.version}": "\n\n".join(_describe(each))
            for each in (*bundled, metadata.distribution("pyinstaller"))
        },
        **dict(_system_packages(entries)),
        **{
            f"The text of {each['id']}": spdx.License(each).template
            for each in spdx.licenses()
            if each["id"] in _STANDARD_TEXTS
        },
    }
    preface = Path(__file__).with_name("licences-preface.txt").read_text("utf-8")
    preface = preface.format(qt=metadata.version("PySide6-Essentials"))
    index = "".join(f"  {title}\n" for title in sections)
    rule = "=" * 80
    texts = (f"{rule}\n{title}\n{rule}\n\n{text.strip()}\n" for title, text in sections.items())
    return "\n".join([preface, index, *texts])


def _read(path: Path) -> str:
    return path.read_text("utf-8", errors="replace")


def _paths(distribution: metadata.Distribution) -> Iterator[str]:
    return (os.path.normpath(file.locate()) for file in distribution.files or ())


def _python() -> str:
    folder = sys.base_prefix if sys.platform == "win32" else sysconfig.get_path("stdlib")
    return _read(Path(folder) / "LICENSE.txt")


def _describe(distribution: metadata.Distribution) -> Iterator[str]:
    about = distribution.metadata
    classifiers = [each for each in about.get_all("Classifier", []) if each.startswith("License")]
    names = about.get_all("License-Expression") or classifiers or about.get_all("License", [])
    yield "\n".join([*names, *about.get_all("Project-URL", [])])
    for file in distribution.files or ():
        if not file.parts[0].endswith(".dist-info") and str(file) not in _NOTICES_IN_PACKAGES:
            continue
        if _LICENCE_FILE.search(name := "/".join(file.parts[1:])):
            yield f"--- {name}\n\n{_read(Path(file.locate())).strip()}"
        elif name.endswith(".cyclonedx.json"):  # The Rust crates that it was compiled from.
            yield "\n".join(["--- It includes", *_crates(Path(file.locate()))])


def _crates(bill: Path) -> Iterator[str]:
    for crate in json.loads(_read(bill))["components"]:
        names = ", ".join(each.get("expression", "") for each in crate.get("licenses", []))
        yield f"{crate['name']} {crate['version']}: {names}"


def _system_packages(entries: list[Entry]) -> Iterator[tuple[str, str]]:
    """Only a Linux bundle takes libraries from the system that builds it."""
    libraries = [source for _, source, kind in entries if kind == "BINARY"]
    # dpkg may know a library under /lib or /usr/lib, so each is asked for by the end of its path.
    endings = [f"*{each.removeprefix('/usr')}" for each in libraries if _SYSTEM.match(each)]
    if sys.platform != "linux" or not endings:
        return
    if not shutil.which("dpkg"):
        sys.exit("Build on Debian or Ubuntu, where the licences of system libraries can be found.")
    owners = subprocess.check_output(["dpkg", "--search", *endings], text=True)
    for package in sorted({line.partition(":")[0] for line in owners.splitlines()}):
        yield package, _read(Path("/usr/share/doc", package, "copyright"))
