import re
import sys

import pytest
from PyInstaller.archive.readers import CArchiveReader

from resources.packaging.contents import has_cuda
from tests.bundle.program import BUNDLE, CONSOLE

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="It is about the Linux bundle")


@linux_only
@pytest.mark.skipif(has_cuda(), reason="CUDA alone is several GB")
def test_it_is_at_most_720_megabytes():
    assert sum(path.lstat().st_size for path in BUNDLE.rglob("*")) <= 720e6


def test_it_holds_no_development_tool_and_nothing_under_the_gpl():
    modules = CArchiveReader(str(CONSOLE)).open_embedded_archive("PYZ.pyz").toc
    names = " ".join(
        [*(name.partition(".")[0] for name in modules), *map(str, _binaries())]
    ).lower()
    assert "engine" in names and "torch_cpu" in names
    assert not re.findall("transformers|peft|matplotlib|pytest|hf_xet", names)
    assert not re.findall("readline|gdbm|virtualkeyboard", names)


def _binaries():
    files = (path.relative_to(BUNDLE) for path in BUNDLE.rglob("*"))
    return [path for path in files if {".so", ".dll", ".pyd", ".dylib"} & {*path.suffixes}]


def test_it_has_the_licences():
    text = (BUNDLE / "LICENCES.txt").read_text("utf-8")
    titles = {part.split()[0] for part in text.split("=" * 80 + "\n")[1::2]}
    assert titles >= {"Python", "torch", "numpy", "PySide6_Essentials", "pypdfium2", "tokenizers"}
    assert sys.platform != "linux" or "libxcb-cursor0" in titles
    assert "onnxruntime" in titles and "--- ThirdPartyNotices.txt" in text
    assert "GNU LESSER GENERAL PUBLIC LICENSE\nVersion 3" in text


@linux_only
def test_it_installs_itself_and_removes_itself(app):
    share = app.home / ".local/share"
    for _ in "installed", "upgraded":
        app.output(program=BUNDLE / "install.sh")
    installed = app.home / ".local/lib/understudy"
    entry = (share / "applications/understudy.desktop").read_text("utf-8")
    assert f'\nExec="{installed / "understudy"}" %F\n' in entry
    assert "*.understudy" in (share / "mime/packages/understudy.xml").read_text("utf-8")
    assert "Understudy" in app.output("--version", program=app.home / ".local/bin/understudy")
    app.output("--remove", program=installed / "install.sh")
    assert not list(app.home.rglob("understudy*"))
