# The one-folder bundle. A one-file build would unpack itself at every launch.
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

root = Path(SPECPATH).parent.parent

analysis = Analysis(
    [str(root / "desktop_app" / "__main__.py")],
    pathex=[str(root)],
    datas=[
        (str(root / "resources" / "look"), "desktop_app/look"),
        *collect_data_files("chardet"),
        *collect_data_files("odfdo"),
        *copy_metadata("odfdo"),  # It looks up its own version when it is imported.
    ],
    hiddenimports=["PySide6.QtSvg", "_cffi_backend", *collect_submodules("chardet"), *collect_submodules("wakepy")],
    # Development tools that libraries would import if they found them.
    excludes=["hypothesis", "matplotlib", "mypy", "PIL", "pytest", "_pytest", "tkinter", "transformers", "pydantic"],
)


def is_needed(entry):
    """Torch ships its own test programs and C++ headers. Only the memory manager is ever run."""
    name = Path(entry[0]).as_posix()
    unused = name.startswith(("torch/test/", "torch/bin/", "torch/include/"))
    return not unused or "torch_shm_manager" in name


program = EXE(
    PYZ(analysis.pure),
    analysis.scripts,
    exclude_binaries=True,
    name="understudy",
    console=True,
    hide_console="hide-early" if sys.platform == "win32" else None,
)
COLLECT(
    program,
    list(filter(is_needed, analysis.binaries)),
    list(filter(is_needed, analysis.datas)),
    name="understudy",
)
