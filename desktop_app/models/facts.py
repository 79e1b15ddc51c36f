"""A model's history in words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QDateTime

from desktop_app.models.chores import Belongings
from desktop_app.wording import counted, duration

if TYPE_CHECKING:
    from engine.library.record import Record

_STATUSES = {"finished": "", "stopped": ", then stopped", "running": " so far"}


def megabytes(size: int) -> str:
    if size < 1e6:
        return f"{size / 1e3:.0f} kB"
    return f"{size / 1e6:,.{1 if size < 1e7 else 0}f} MB"


def brief(record: Record) -> str:
    amount = counted(record.words, "word") if record.form == "text" else "List"
    return f"{amount} · {'unfinished' if record.status == 'running' else duration(record.seconds)}"


def origin(record: Record) -> str:
    return f"From {record.base or 'scratch'}"


def sources(record: Record, belongings: Belongings, most: int) -> str:
    names = belongings.sources
    if not names:
        return "Text that did not come with it"
    shown = ", ".join(names[:most])
    rest = f" and {counted(len(names) - most, 'more file')}" if len(names) > most else ""
    return shown + rest + (", and text that did not come with it" if record.text_is_partial else "")


def table(record: Record, belongings: Belongings) -> dict[str, str]:
    kept = belongings.kept_size
    saved = QDateTime.fromSecsSinceEpoch(round(min(max(record.saved_at, 0), 1e11)))
    return {
        "Learned from": sources(record, belongings, 4),
        "Amount": counted(record.words, "word") + ("" if record.form == "text" else ", as a list"),
        "Trained for": f"{duration(record.seconds)}{_STATUSES[record.status]}"
        f" ({counted(record.steps, 'step')})",
        "Base": record.base or f"None: from scratch, with the {record.preset} preset",
        "Size": f"{megabytes(belongings.size)}, {counted(record.parameters, 'parameter')}",
        "Kept with it": f"{megabytes(kept)}, for training further" if kept else "Nothing",
        "Score": f"{record.bits_per_byte:.3f} bits per byte on held-out text",
        "Saved": saved.toString("d MMMM yyyy, HH:mm"),
    }
