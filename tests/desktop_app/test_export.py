"""Models leaving the library and coming into it."""

import os
import threading

import pytest

from desktop_app.ui.library.export_dialog import FORMATS, ExportDialog
from engine.library.shelf import Library
from engine.settings import EXPORT_FORMATS


def _choose(user, kind):
    user.menu("export")
    dialog = user.window.findChild(ExportDialog)
    dialog.formats.button([each.name for each in FORMATS].index(kind)).click()
    return dialog


@pytest.mark.parametrize("kind", EXPORT_FORMATS)
def test_each_format_is_written_under_its_suffix(writer, tmp_path, kind):
    writer.will_pick(tmp_path / "out")
    writer.click("Export…", _choose(writer, kind))
    writer.wait(lambda: "Exported" in writer.notices)
    assert (tmp_path / ("out/config.json" if kind == "hf" else f"out.{kind}")).is_file()


def test_nothing_is_replaced_unasked_and_an_export_comes_back(writer, tmp_path, model_name):
    path = tmp_path / f"{model_name}.understudy"
    path.write_text("precious")
    writer.will_pick(path.with_suffix(""))
    dialog = _choose(writer, "understudy")
    writer.will_answer("Cancel")
    writer.click("Export…", dialog)
    assert not dialog.task.is_running and path.read_text() == "precious"
    writer.will_answer("Replace")
    writer.click("Export…", dialog)
    writer.wait(lambda: "Exported" in writer.notices)

    library = writer.state.library
    writer.will_pick(path)
    writer.menu("import")
    writer.wait(lambda: library.selected.name == f"{model_name} 2")
    writer.wait(lambda: "did not come" in writer.window.library_panel.summary.sources.toolTip())
    writer.generate()
    assert writer.buffer.text()
    writer.menu("train_longer")
    assert writer.dialog().windowTitle() == "Add More Text"


def test_a_failed_export_says_why_and_stays_open(writer, tmp_path):
    (tmp_path / "file").touch()
    writer.will_pick(tmp_path / "file" / "out.gguf")
    dialog = _choose(writer, "gguf")
    writer.click("Export…", dialog)
    writer.wait(dialog.error_label.text)
    assert "out.gguf" in dialog.error_label.text() and dialog.submit_button.isEnabled()


def test_an_export_that_is_cancelled_during_its_write_replaces_nothing(
    writer, tmp_path, monkeypatch
):
    writing = threading.Event()
    cancelled = threading.Event()
    fsync = os.fsync

    def slow_disk(file):
        writing.set()
        cancelled.wait(60)
        fsync(file)

    path = tmp_path / "out" / "mine.gguf"
    path.parent.mkdir()
    path.write_text("precious")
    monkeypatch.setattr(os, "fsync", slow_disk)
    writer.will_pick(path)
    dialog = _choose(writer, "gguf")
    writer.click("Export…", dialog)
    writer.wait(writing.is_set)
    writer.click("Cancel export", dialog)
    cancelled.set()
    writer.wait(lambda: list(path.parent.iterdir()) == [path])
    assert (
        path.read_text() == "precious" and dialog.submit_button.isEnabled() and not writer.notices
    )


def test_the_dialog_says_what_an_export_shows(writer):
    dialog = _choose(writer, "gguf")
    writer.wait(lambda: "The longest are “" in dialog.contents.text())


def test_a_file_that_is_no_model_is_not_imported(user, tmp_path):
    path = tmp_path / "Letter.understudy"
    path.write_text("Dear reader")
    user.state.library.import_model(path)
    user.wait(lambda: "Letter.understudy" in user.notices)
    assert not Library().models()
