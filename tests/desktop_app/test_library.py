"""The saved models, as the window shows and tends them."""

import shutil
from pathlib import Path

import pytest
from PySide6.QtCore import QFile, Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QLabel,
    QPlainTextEdit,
    QPushButton,
    QSlider,
    QSpinBox,
)

from desktop_app.core.library import jobs
from desktop_app.ui.library import actions, replay
from desktop_app.ui.library.model_list import SUBTITLE_ROLE
from desktop_app.ui.library.rename_dialog import RenameDialog
from engine.library import moves
from engine.library.shelf import Library
from engine.library.stored_text import load_samples, source_names

TO_TRASH = f"Move to {actions.TRASH}"


@pytest.fixture(autouse=True)
def trash(tmp_path, monkeypatch):
    """Stands in for the system's. Without the folder, there is no trash."""

    class File(QFile):
        def moveToTrash(self):
            return folder.is_dir() and bool(shutil.move(self.fileName(), folder))

    folder = tmp_path / "trash"
    folder.mkdir()
    monkeypatch.setattr(jobs, "QFile", File)
    return folder


def _names(user):
    return [model.name for model in user.state.library.models]


def _words(widget):
    return "\n".join(label.text() for label in widget.findChildren(QLabel) if label.isVisible())


def _details(user):
    QTest.keyClick(user.window.library_panel.model_list, Qt.Key.Key_Return)
    details = user.window.library_actions.details
    user.wait(details.title.text)
    return details


def test_a_model_shows_its_history(writer):
    library = writer.state.library
    writer.wait(lambda: "prose.txt" in _words(writer.window.library_panel.summary))
    assert writer.window.library_panel.summary.verdict.text() == library.record.verdict
    details = _details(writer)
    writer.wait(lambda: "prose.txt" in _words(details))
    for fact in ("120 steps", "from scratch", f"{library.record.parameters:,} parameters"):
        assert fact in _words(details)
    assert (
        details.replay.chart.checks
        == writer.window.library_panel.summary.chart.checks
        == library.record.curve
    )


def test_the_slider_replays_how_it_learned(writer, monkeypatch):
    monkeypatch.setattr(replay, "STAGE_MILLISECONDS", 1)
    stages = [sample.text.strip() for sample in load_samples(writer.state.library.selected.path)]
    view = _details(writer).replay
    assert len(stages) > 1 and view.sample.toPlainText() == stages[-1]
    QTest.keyClick(view.slider, Qt.Key.Key_Home)
    assert (view.stage.text(), view.sample.toPlainText()) == ("At the start", stages[0])

    seen = []
    view.slider.valueChanged.connect(lambda: seen.append(view.sample.toPlainText()))
    view.play.click()
    writer.wait(lambda: not view.play.isChecked())
    assert seen == stages[1:]


def test_duplicate_then_rename_and_write(writer, model_name):
    library = writer.state.library
    writer.menu("duplicate")
    writer.wait(lambda: library.selected.name == f"{model_name} copy")

    QTest.keyClick(writer.window.library_panel.model_list, Qt.Key.Key_F2)
    dialog = writer.window.findChild(RenameDialog)
    dialog.name.setText(model_name.upper())
    writer.click("Rename", dialog)
    writer.wait(lambda: "already a model" in dialog.error_label.text())
    dialog.name.setText("Q & A")
    writer.click("Rename", dialog)
    writer.wait(lambda: library.selected.name == "Q & A")
    assert sorted(_names(writer)) == [model_name, "Q & A"]
    assert source_names(library.selected.path) == ["prose.txt"]
    writer.generate()
    assert writer.buffer.text()


def test_delete_moves_the_model_and_its_text_to_the_trash(writer, trash):
    details = _details(writer)
    writer.will_answer(TO_TRASH)
    writer.click("Delete…", details)
    writer.wait(lambda: not _names(writer))
    assert not details.isVisible()
    assert sorted(path.name for path in trash.iterdir()) == ["Manual.training", "Manual.understudy"]

    for path in list(trash.iterdir()):
        shutil.move(path, Library().folder)
    writer.wait(lambda: writer.state.library.record)


def test_without_a_trash_it_asks_again(writer, trash, monkeypatch):
    trash.rmdir()
    answers = []

    def recording_ask(parent, question, buttons, ask=actions.ask):
        answer = ask(parent, question, buttons)
        answers.append(buttons[answer])
        return answer

    monkeypatch.setattr(actions, "ask", recording_ask)
    for answer, left in (("Keep It", 2), ("Delete for Good", 0)):
        writer.will_answer(TO_TRASH)
        writer.menu("delete")
        writer.will_answer(answer)
        writer.wait(lambda answer=answer: answer in answers)
        writer.wait(lambda left=left: len(list(Library().folder.glob("Manual.*"))) == left)


def test_a_damaged_model_is_listed_and_can_be_deleted(writer, model_name):
    library = writer.state.library
    (Library().folder / "Broken.understudy").write_bytes(b"not a model")
    writer.wait(lambda: library.find("Broken"))
    assert library.selected.name == model_name
    writer.window.library_panel.model_list.setCurrentRow(1)
    assert writer.window.library_panel.model_list.currentItem().data(SUBTITLE_ROLE) == "Damaged"
    assert not any(writer.action(name).isEnabled() for name in ("generate", "export"))
    assert "damaged" in _details(writer).error_label.text()
    writer.will_answer(TO_TRASH)
    writer.menu("delete")
    writer.wait(lambda: _names(writer) == [model_name])
    assert library.selected.name == model_name


def test_two_copies_of_the_app_share_a_library(writer, launch, model_name):
    other = launch()
    with Library().hold(Library().find(model_name)):
        other.menu("duplicate")
        other.wait(lambda: "being trained" in other.notices)
    other.menu("duplicate")
    writer.wait(lambda: len(_names(writer)) == 2)
    assert writer.state.library.selected.name == model_name


def test_a_refresh_keeps_a_long_list_where_it_was(writer, qtbot):
    library = writer.state.library
    for number in range(60):
        (Library().folder / f"{number}.understudy").touch()
    writer.wait(lambda: len(_names(writer)) == 61)
    scroll = writer.window.library_panel.model_list.verticalScrollBar()
    writer.wait(lambda: scroll.maximum() > 300)
    scroll.setValue(300)
    with qtbot.waitSignal(library.refreshed):
        library.refresh()
    assert scroll.value() == 300


def test_show_in_folder(writer, monkeypatch):
    opened = []
    monkeypatch.setattr(actions.sys, "platform", "linux")
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    writer.menu("show_in_folder")
    assert [Path(url.toLocalFile()) for url in opened] == [Library().folder]


@pytest.mark.parametrize(
    "command", ["details", "rename", "export", "train", "train_longer", "add_text"]
)
def test_tab_reaches_every_control_of_a_dialog_and_each_has_a_name(writer, command):
    writer.menu(command)
    [dialog] = [each for each in writer.window.findChildren(QDialog) if each.isVisible()]
    reached = set()
    for _ in range(30):
        dialog.focusNextChild()
        reached.add(dialog.focusWidget())
    kinds = (QPushButton, QComboBox, QSlider, QSpinBox, QPlainTextEdit)
    controls = {each for kind in kinds for each in dialog.findChildren(kind)}
    assert {each for each in controls if each.isVisible() and each.isEnabled()} <= reached
    assert all(control.accessibleName() for control in reached)
    assert {label.textFormat() for label in dialog.findChildren(QLabel)} == {Qt.PlainText}


def test_quitting_during_a_copy_leaves_nothing_behind(writer, model_name, monkeypatch):
    monkeypatch.setattr(moves, "_CHUNK", 1)
    writer.menu("duplicate")
    writer.wait((Library().folder / ".moving").exists)
    writer.state.shut_down()
    assert {path.stem for path in Library().folder.iterdir()} == {".locks", model_name}
