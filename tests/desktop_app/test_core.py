"""The document, the library, generation and training, with no window and no widget."""

import subprocess
import sys
from contextlib import nullcontext
from dataclasses import replace

import pytest
from PySide6.QtCore import QObject
from PySide6.QtGui import QTextCursor, QTextDocument

from desktop_app.core.document.buffer import TextBuffer
from desktop_app.core.document.controller import ConflictAnswer, UnsavedAnswer
from desktop_app.core.generation.model_cache import GenerationOptions
from desktop_app.core.library import jobs
from desktop_app.core.state import AppState
from desktop_app.core.training.controller import TrainingPhase, TrainingRequest
from desktop_app.core.training.sources import SourceLoader
from desktop_app.core.transfer import TransferTask
from desktop_app.core.worker import Lane
from engine.settings import TrainingSettings, WritingSettings

# import-linter cannot tell one part of PySide6 from another.
IMPORT_ALL_OF_CORE = """
import importlib, pkgutil, sys
from desktop_app import core
for module in pkgutil.walk_packages(core.__path__, "desktop_app.core."):
    importlib.import_module(module.name)
sys.exit("desktop_app.core.state" not in sys.modules or "PySide6.QtWidgets" in sys.modules)
"""


class HeadlessView:
    """A `TextView` with a cursor and nothing to scroll, focus or compose."""

    is_showing_preedit = False
    preedit_lifted = following_cursor = scroll_kept = nullcontext

    def __init__(self, parent):
        self._document = QTextDocument(parent)
        self._document.documentLayout()  # Without one, Qt does not report where edits are.
        self._cursor = QTextCursor(self._document)

    def document(self):
        return self._document

    def textCursor(self):
        return QTextCursor(self._cursor)

    def setTextCursor(self, cursor):
        self._cursor = cursor

    def replace_text(self, text):
        self._document.setPlainText(text)

    def centerCursor(self):
        pass

    def setFocus(self):
        pass


class ScriptedUser:
    """Implements `DocumentPrompts` with prepared answers, and holds the writing options."""

    def __init__(self):
        self.answers = []
        self.settings = WritingSettings(extent="sentence", seed=0)

    def _next_answer(self, *_):
        return self.answers.pop(0)

    ask_about_unsaved_changes = ask_about_conflict = ask_open_path = ask_save_path = _next_answer

    def options(self):
        return GenerationOptions(for_prose=self.settings, for_lists=self.settings)


@pytest.fixture
def script():
    return ScriptedUser()


@pytest.fixture
def wait(qtbot):
    return lambda condition: qtbot.waitUntil(lambda: bool(condition()), timeout=120_000)


@pytest.fixture
def state(qapp, script):
    root = QObject(qapp)
    state = AppState(TextBuffer(HeadlessView(root)), script, script.options, root)
    yield state
    state.shut_down()
    root.deleteLater()


@pytest.fixture
def with_model(state, model_name, wait):
    state.library.refresh()
    wait(lambda: state.library.selected)
    return state


def test_the_core_imports_no_widgets():
    subprocess.run([sys.executable, "-c", IMPORT_ALL_OF_CORE], check=True)


def test_a_document_is_opened_edited_and_saved_beside_an_outside_change(
    state, script, wait, tmp_path
):
    path = tmp_path / "story.txt"
    path.write_bytes(b"Once\r\n")
    state.document.open(path)
    wait(lambda: state.document.file.path)
    state.buffer.cursor().insertText("upon\n")
    path.write_bytes(b"Theirs")

    script.answers = [None]
    assert not state.document.confirm_close()
    copy = tmp_path / "copy.txt"
    script.answers = [UnsavedAnswer.SAVE, ConflictAnswer.SAVE_COPY, copy]
    assert state.document.confirm_close()
    assert copy.read_bytes() == b"Once\r\nupon\r\n"
    assert path.read_bytes() == b"Theirs"


def test_changes_to_the_library_wait_for_one_another_and_move_the_selection(with_model, wait):
    library = with_model.library
    library.duplicate_selected()
    library.duplicate_selected()
    library.rename("Manual", "Guide", on_finished=print)
    wait(lambda: library.selected.name == "Guide")
    assert {model.name for model in library.models} == {"Guide", "Manual copy", "Manual copy 2"}
    wait(lambda: library.disk_info)
    assert library.disk_info.source_names == ("prose.txt",)

    library.delete_permanently("Guide")
    wait(lambda: not library.find("Guide"))
    assert library.selected in library.models
    assert not with_model.notifications.messages()


def test_a_suggestion_is_inserted_as_one_tracked_undo_step(with_model, wait):
    generation = with_model.generation
    buffer = with_model.buffer
    buffer.cursor().insertText("The value")
    generation.suggest()
    wait(lambda: not generation.is_running)
    chosen = generation.suggestions[2].text
    generation.accept_suggestion(2)
    assert chosen and buffer.text() == f"The value{chosen}"
    [generated] = generation.ranges.all
    assert buffer.text_between(generated.start, generated.end) == chosen
    buffer.document.undo()
    assert buffer.text() == "The value"
    assert not generation.ranges.all


def test_files_are_read_trained_on_and_the_model_selected(state, wait, prose_file):
    loader = SourceLoader(state.file_worker, None, state)
    loader.add_paths([prose_file])
    wait(lambda: not loader.is_reading)
    phases = []
    training = state.training
    training.changed.connect(lambda: phases.append(training.phase))
    settings = TrainingSettings(steps=10)
    training.start(TrainingRequest("New", settings, loader.loaded.corpus, is_new=True))
    training.pause()
    training.resume()
    wait(lambda: not training.is_running)
    assert [phase.name for phase in phases] == ["RUNNING", "PAUSED", "RUNNING", "IDLE"]
    assert training.result.steps == 10
    wait(lambda: state.library.record)
    assert state.library.selected.name == "New"


def test_endless_writing_blocks_neither_an_export_nor_stopping_a_run(
    with_model, script, wait, prose, tmp_path
):
    state = with_model
    model = state.library.selected.path
    state.training.start(TrainingRequest("Long", TrainingSettings(seconds=600), prose, is_new=True))
    wait(lambda: state.library.find("Long"))
    script.settings = replace(script.settings, extent="endless")
    state.generation.generate()
    wait(state.buffer.text)

    destination = tmp_path / "out.gguf"
    export = TransferTask(state.model_worker, Lane.LIBRARY, state)
    export.start("", jobs.export_model(model, destination, "gguf", replace=False))
    wait(lambda: not export.is_running)
    assert destination.is_file()

    state.training.stop()
    wait(lambda: state.training.phase is TrainingPhase.IDLE)
    assert state.training.result
    assert state.generation.is_running
    assert not state.notifications.messages()
