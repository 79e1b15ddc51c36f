"""The copy check, as the page and the status bar show it."""

import re
import shutil

import pytest
from PySide6.QtCore import QEvent, QPoint
from PySide6.QtGui import QHelpEvent, QTextDocument
from PySide6.QtWidgets import QApplication, QToolTip

from desktop_app.core.document.spans import utf16_length
from engine.events import Copied
from engine.library.shelf import Library, training_folder
from engine.settings import TrainingSettings
from engine.text.corpus import Corpus

PASSAGE = "one two three four five six\nseven eight nine ten eleven"
NEW = "🎈 " + "x" * (utf16_length(PASSAGE) - 4) + " "


@pytest.fixture
def reader(writer):
    writer.page.type_text("😀 ")
    grown = [
        Copied(0, len(NEW), len(NEW) + length, "<b>a.txt", "<i>before ", PASSAGE[:length], " after")
        for length in (39, len(PASSAGE))
    ]
    writer.stream(NEW + PASSAGE, *grown)
    return writer


def _underlined(user):
    for _ in range(3):
        QApplication.processEvents()
    marks = user.page.extraSelections()
    return [mark.cursor.selectedText().replace("\u2029", "\n") for mark in marks]


def _share(user):
    QApplication.processEvents()
    return user.window.status_bar.new_share.text()


def test_marks_follow_edits_undo_and_redo(reader):
    assert _underlined(reader) == [PASSAGE] and "50% new" in _share(reader)
    reader.buffer.select(0, 0)
    reader.page.type_text("🙂\n")
    assert _underlined(reader) == [PASSAGE]
    start = utf16_length(reader.buffer.text()) - len(PASSAGE)
    reader.buffer.select(start + 4, start + 7)
    reader.type("2")
    assert _underlined(reader) == [PASSAGE[8:]]
    reader.buffer.select(start + 17, start + 21)
    reader.type("5")
    assert _underlined(reader) == [] and "100% new" in _share(reader)

    while reader.page.document().isUndoAvailable():
        reader.press("Ctrl+Z")
    assert _underlined(reader) == [] and "new" not in _share(reader)
    for _ in range(2):
        reader.menu("redo")
    assert _underlined(reader) == [PASSAGE] and "50% new" in _share(reader)


def test_changing_only_case_quotes_or_spacing_leaves_the_mark(reader):
    start = utf16_length(reader.buffer.text()) - len(PASSAGE)
    reader.buffer.select(start + 14, start + 29)
    reader.page.type_text("“FOUR,”  five six  S")
    assert _underlined(reader) == ["one two three “FOUR,”  five six  Seven eight nine ten eleven"]


def test_a_passage_that_comes_again_is_marked_again(writer):
    text = f"{PASSAGE} 🎈 {PASSAGE[4:]} 🎈 {PASSAGE[4:]}"
    spans = [(0, len(PASSAGE)), *(m.span(1) for m in re.finditer("🎈 ([^🎈]+n)", text))]
    writer.stream(text, *(Copied(0, *span, "a.txt", "", "", "") for span in spans))
    for _ in range(2):
        _underlined(writer)
        assert len({mark.cursor.selectionEnd() for mark in writer.page.extraSelections()}) == 3
        writer.buffer.select(len(PASSAGE) + 1, len(PASSAGE) + 1)
        writer.type("mine")


def test_a_source_is_shown_by_pointing_and_by_key(reader):
    reader.press("Left")
    point = reader.page.cursorRect().center()
    QApplication.sendEvent(reader.page.viewport(), QHelpEvent(QEvent.ToolTip, point, QPoint()))
    tip = QTextDocument()
    tip.setHtml(QToolTip.text())
    QToolTip.hideText()
    reader.press("F8")
    assert reader.page.textCursor().selectedText().startswith("one two")
    for shown in (tip.toPlainText(), reader.notices):
        assert all(part in shown for part in ("<b>a.txt", "<i>before", "six seven", "after"))


def test_a_model_that_recites_is_caught_and_can_be_steered(launch):
    from engine.training.run import train

    text = "The quick brown fox jumps over the lazy dog and runs far away into the woods. " * 150
    corpus = Corpus(text.encode(), "text", (("fox.txt", 0),), len(text.split()))
    list(train(corpus, "Parrot", TrainingSettings(steps=120, seed=1, device="cpu")))
    user = launch()
    user.window.writing_panel.creativity.setValue(0)
    user.type("The quick")
    user.generate()
    assert _underlined(user) and "100%" not in _share(user)
    user.window.writing_panel.avoid_copying.click()
    user.press("Ctrl+R")
    user.finish_writing()
    assert not _underlined(user) and "100% new" in _share(user)


def test_a_model_without_its_text_never_claims_to_be_new(model_name, launch):
    shutil.rmtree(training_folder(Library().find(model_name)))
    user = launch()
    user.generate()
    assert "cannot be checked" in _share(user) and "new" not in _share(user)
