"""Wraps the built bundle as its system's users expect it, in dist/release/."""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from engine import __version__
from resources.packaging.contents import ROOT, has_cuda

BUNDLE = ROOT / "dist" / "understudy"
RELEASE = ROOT / "dist" / "release"


def linux(name: str, _scratch: Path) -> None:
    shutil.make_archive(str(RELEASE / name), "gztar", BUNDLE.parent, BUNDLE.name)


def windows(name: str, scratch: Path) -> None:
    usual = Path(os.environ["PROGRAMFILES(X86)"], "Inno Setup 6")
    if not (compiler := shutil.which("iscc") or shutil.which("iscc", path=usual)):
        sys.exit("The installer needs Inno Setup 6. Put its iscc on the PATH.")
    Image.open(ROOT / "resources/look/understudy.png").save(icon := scratch / "understudy.ico")
    defined = f"/DVersion={__version__}", f"/DBundle={BUNDLE}", f"/DIcon={icon}"
    script = Path(__file__).parent / "windows" / "installer.iss"
    subprocess.run([compiler, "/Q", *defined, f"/O{RELEASE}", f"/F{name}", script], check=True)


def macos(name: str, scratch: Path) -> None:
    app = "Understudy.app"
    subprocess.run(["ditto", BUNDLE.with_name(app), scratch / app], check=True)
    shutil.copy(BUNDLE / "LICENCES.txt", scratch)
    (scratch / "Applications").symlink_to("/Applications")
    options = "-volname", "Understudy", "-format", "UDZO", "-ov", "-srcfolder"
    subprocess.run(["hdiutil", "create", *options, scratch, RELEASE / f"{name}.dmg"], check=True)


def main() -> None:
    if not BUNDLE.exists():
        sys.exit("There is nothing to package yet. Run `python run.py build` first.")
    wrap = {"win32": windows, "darwin": macos}.get(sys.platform, linux)
    name = f"Understudy-{__version__}-{wrap.__name__}-{platform.machine().lower()}"
    name += "-cuda" if has_cuda() else ""
    RELEASE.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        (contents := Path(scratch, "Understudy")).mkdir()  # Unlike `scratch`, anyone may read it.
        wrap(name, contents)
    for made in RELEASE.glob(f"{name}.*"):
        print(f"{made} ({made.stat().st_size / 1e6:,.0f} MB)")


if __name__ == "__main__":
    main()
