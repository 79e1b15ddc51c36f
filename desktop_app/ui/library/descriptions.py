"""Puts a model's history into words."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QDateTime

from desktop_app.core.formatting import format_count, format_duration, format_size
from desktop_app.core.library.jobs import ModelDiskInfo

if TYPE_CHECKING:
    from engine.library.record import Record

_STATUS_SUFFIXES = {"finished": "", "stopped": ", then stopped", "running": " so far"}


def describe_briefly(record: Record) -> str:
    amount = format_count(record.words, "word") if record.form == "text" else "List"
    time = "unfinished" if record.status == "running" else format_duration(record.seconds)
    return f"{amount} · {time}"


def describe_base(record: Record) -> str:
    return f"From {record.base or 'scratch'}"


def describe_sources(record: Record, info: ModelDiskInfo, *, max_names: int) -> str:
    names = info.source_names
    if not names:
        return "Text that did not come with it"
    text = ", ".join(names[:max_names])
    if len(names) > max_names:
        text += f" and {format_count(len(names) - max_names, 'more file')}"
    if record.text_is_partial:
        text += ", and text that did not come with it"
    return text


def detail_rows(record: Record, info: ModelDiskInfo) -> list[tuple[str, str]]:
    """Return the caption and the text of each row in the Details dialog."""
    words = format_count(record.words, "word")
    time = format_duration(record.seconds) + _STATUS_SUFFIXES[record.status]
    kept = info.training_folder_size
    saved = QDateTime.fromSecsSinceEpoch(round(min(max(record.saved_at, 0), 1e11)))
    return [
        ("Learned from", describe_sources(record, info, max_names=4)),
        ("Amount", words if record.form == "text" else f"{words}, as a list"),
        ("Trained for", f"{time} ({format_count(record.steps, 'step')})"),
        ("Base", record.base or f"None: from scratch, with the {record.preset} preset"),
        ("Size", f"{format_size(info.size)}, {format_count(record.parameters, 'parameter')}"),
        ("Kept with it", f"{format_size(kept)}, for training further" if kept else "Nothing"),
        ("Score", f"{record.bits_per_byte:.3f} bits per byte on held-out text"),
        ("Saved", saved.toString("d MMMM yyyy, HH:mm")),
    ]
