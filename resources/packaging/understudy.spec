# The one-folder bundle, on every system. A one-file build would unpack itself at every launch.
import shutil
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_dynamic_libs, collect_submodules, copy_metadata

HERE = Path(SPECPATH)
ROOT = HERE.parents[1]
sys.path.insert(0, str(ROOT))

from engine import __version__
from resources.packaging import contents, licences

LOOK = ROOT / "resources/look"
BUILT = Path(DISTPATH) / "understudy"

analysis = Analysis(
    [ROOT / "desktop_app/__main__.py"],
    pathex=[str(ROOT)],
    datas=[
        (LOOK, "desktop_app/look"),
        (ROOT / "resources/sample", "desktop_app/sample"),
        *copy_metadata("odfdo"),  # It looks up its own version in a way that PyInstaller misses.
    ],
    # PyInstaller's hook for torch knows only the package names that CUDA had up to version 12.
    binaries=collect_dynamic_libs("nvidia", search_patterns=["lib*.so*"])
    if contents.has_cuda() and sys.platform == "linux"
    else [],
    hiddenimports=["PySide6.QtSvg", "_cffi_backend", *collect_submodules("wakepy")],
    excludes=contents.excluded_modules(),
)
if sys.platform == "linux":
    analysis.exclude_system_libraries(contents.SYSTEM_LIBRARIES)
files = contents.needed(analysis.binaries + analysis.datas)

notice = Path(workpath) / "LICENCES.txt"
notice.write_text(licences.gather(analysis.pure + files), "utf-8")
modules = PYZ(analysis.pure)


def program(name, **options):
    return EXE(modules, analysis.scripts, exclude_binaries=True, name=name, upx=False, **options)


if sys.platform == "win32":
    from resources.packaging.windows.version import version_resource

    # A windowed program cannot print to the console that starts it, so it has a twin that can.
    programs = [
        program(
            name,
            console=console,
            icon=str(LOOK / "understudy.png"),
            version=version_resource(f"{name}.exe"),
        )
        for name, console in (("understudy", False), ("understudy-cli", True))
    ]
else:
    programs = [program("understudy", console=sys.platform != "darwin")]

folder = COLLECT(*programs, files, name=BUILT.name, upx=False)
shutil.copy(notice, BUILT)

if sys.platform == "linux":
    contents.strip_symbols(BUILT / "_internal")
    shutil.copy(HERE / "linux/install.sh", BUILT)
    for file in *(HERE / "linux").glob("understudy.*"), *LOOK.glob("understudy.*"):
        shutil.copy(file, BUILT / "_internal")

if sys.platform == "darwin":
    import plistlib

    BUNDLE(
        folder,
        [(notice.name, str(notice), "DATA")],
        name="Understudy.app",
        icon=str(HERE / "macos/icon.png"),
        bundle_identifier="app.understudy.Understudy",
        version=__version__,
        info_plist=plistlib.loads((HERE / "macos/Info.plist").read_bytes())
        | {"CFBundleVersion": __version__},
    )
