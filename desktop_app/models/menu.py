"""The Model menu."""

from __future__ import annotations

from typing import TYPE_CHECKING

from desktop_app.command import SEPARATOR, Command

if TYPE_CHECKING:
    from desktop_app.window import Window


def idle(window: Window) -> bool:
    return not window.trainer.running


def _teachable(window: Window) -> bool:
    return idle(window) and _readable(window)


def _unfinished(window: Window) -> bool:
    record = window.models.record
    return idle(window) and record is not None and record.status != "finished"


def _selected(window: Window) -> bool:
    return window.models.selected is not None


def _readable(window: Window) -> bool:
    return window.models.record is not None


def _at_rest(window: Window) -> bool:
    model = window.models.selected
    return model is not None and model.name != window.trainer.name


def _copyable(window: Window) -> bool:
    return _readable(window) and _at_rest(window)


MODEL_MENU = (
    Command("train", "&Train a New Model…", "train", ("Ctrl+T",), idle),
    Command("train_sample", "Tr&y the Sample", "setup.try_sample", when=idle),
    Command("longer", "Train &Longer…", "setup.train_longer", when=_teachable),
    Command("add_text", "&Add More Text…", "setup.add_text", when=_teachable),
    Command("finish", "&Finish Training", "setup.finish", when=_unfinished),
    SEPARATOR,
    Command("pause", "&Pause Training", "trainer.pause", when=lambda w: w.trainer.pausable),
    Command("resume", "&Resume Training", "trainer.resume", when=lambda w: w.trainer.paused),
    Command("halt", "&Stop Training", "trainer.stop", when=lambda w: w.trainer.stoppable),
    SEPARATOR,
    Command("details", "D&etails and Replay", "models.show_details", ("Ctrl+I",), _selected),
    Command("rename", "Re&name…", "models.care.rename", when=_at_rest),
    Command("duplicate", "D&uplicate", "models.care.duplicate", when=_copyable),
    Command("reveal", "Sh&ow in Folder", "models.care.show_in_folder", when=_selected),
    Command("delete", "&Delete…", "models.care.delete", when=_at_rest),
    SEPARATOR,
    Command("import", "&Import…", "models.care.choose_import"),
    Command("export", "E&xport…", "models.care.export", when=_readable),
)
