"""Whether this computer has the disk and the memory for a base. It needs no torch."""

import shutil

import psutil

from engine.bases.catalogue import (
    BASES,
    LARGE_BASE,
    BaseInfo,
    quantised_path,
    size_on_disk,
    stored_path,
)
from engine.errors import UnderstudyError
from engine.files import data_directory
from engine.settings import USABLE_MEMORY_SHARE

TUNING_BYTES_PER_PARAMETER = 7  # The frozen weights, while they are cast.

_LARGE_WRITER_MEMORY = 5.5e9  # It takes 3.5 GB, and the system needs the rest.
_QUANTISED_SHARE = 0.53  # Of the download's size.


def check_room(base: BaseInfo, *, to_tune: bool) -> None:
    is_large = base.identity == BASES[LARGE_BASE].identity
    if to_tune and not _may_have_gpu():
        needed = TUNING_BYTES_PER_PARAMETER * base.parameters / USABLE_MEMORY_SHARE
        _require_memory(needed, f"Tuning {base.title}")
    if is_large:
        _require_memory(_LARGE_WRITER_MEMORY, f"Writing with {base.title}")
    _require_disk(base, will_be_quantised=is_large)


def _may_have_gpu() -> bool:
    """Look for NVIDIA's driver, since asking torch takes seconds. Training checks exactly.

    Apple's GPU does not count, because it shares the computer's memory.
    """
    return shutil.which("nvidia-smi") is not None


def _require_memory(needed: float, what: str) -> None:
    total = psutil.virtual_memory().total
    if total < needed:
        raise UnderstudyError(
            f"{what} needs a computer with about {needed / 1e9:,.1f} GB of memory, and this one"
            f" has {total / 1e9:,.1f} GB."
        )


def _require_disk(base: BaseInfo, *, will_be_quantised: bool) -> None:
    if not stored_path(base.identity).exists():
        # The download and the stored copy both exist for a moment. An int8 copy comes later,
        # and fits in the room that the download leaves.
        needed = 2 * base.size - size_on_disk(base.folder)
    elif will_be_quantised and not quantised_path(base.identity).exists():
        needed = round(_QUANTISED_SHARE * base.size)
    else:
        return
    folder = base.folder.parent  # It can be a link to another disk.
    try:
        free = shutil.disk_usage(folder if folder.exists() else data_directory()).free
    except OSError:
        return  # Whatever writes there reports it.
    if free < needed:
        raise UnderstudyError(
            f"The disk is too full for {base.title}, which needs {needed / 1e6:,.0f} MB."
            f" Only {free / 1e6:,.0f} MB are free."
        )
