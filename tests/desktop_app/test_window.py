"""The window as a whole: the main journey, the first launch, and closing."""

import subprocess
import sys
import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from desktop_app.ui.theme import DARK, LIGHT
from engine import __version__
from engine.library.stored_text import load_corpora


def test_open_train_generate_and_save(launch, prose_file, tmp_path):
    user = launch()
    window = user.window
    assert window.editor.welcome.isVisible()
    user.open(prose_file)
    original = user.buffer.text()
    assert not window.editor.welcome.isVisible()

    user.press("Ctrl+T")
    assert user.dialog().start_picker.terms.text()
    user.dialog().name.setText("Novel")
    user.start_training(2)
    user.wait_for_model("Novel")
    assert window.training_panel.chart.checks
    assert window.training_panel.sample.toPlainText()

    user.press("Ctrl+End")
    user.generate()
    assert user.buffer.text().startswith(original) and user.buffer.text() != original
    saved = tmp_path / "continued.txt"
    user.will_pick(saved)
    user.menu("save_as")
    assert saved.read_text(encoding="utf-8") == user.buffer.text()
    assert window.windowTitle().endswith("Understudy") and not window.isWindowModified()

    assert window.close()
    again = launch().window
    assert again.state.library.selected.name == "Novel"
    assert not again.editor.welcome.isVisible()


def test_the_main_path_adds_to_the_end_of_the_book_and_learns_unsaved_text(user, prose_file):
    user.open(prose_file)
    user.type(" An unsaved ending.")
    book = user.buffer.text()
    user.press("Ctrl+T")
    user.start_training(1)
    user.wait_for_model("prose")
    [learned] = load_corpora(user.state.library.selected.path)
    assert learned.data.endswith(b" An unsaved ending.\n")
    user.generate()
    user.press("Ctrl+S")
    saved = prose_file.read_text("utf-8")
    assert saved.startswith(book) and saved != book and not saved[len(book)].isalpha()


def test_pasted_text_is_trained_on(user, prose):
    QApplication.clipboard().setText(prose.data[:900].decode())
    user.menu("paste")
    user.menu("train")
    dialog = user.dialog()
    assert (
        dialog.loader.loaded.corpus.data[:27] == prose.data[:27]
        and dialog.submit_button.isEnabled()
    )


def test_nothing_heavy_is_imported_before_the_window_shows():
    script = (
        "import sys, desktop_app.ui.app as app; qt = app.QApplication([]); app.MainWindow().show();"
        "print(*{'torch', 'numpy', 'chardet', 'tokenizers'} & set(sys.modules))"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert result.stdout.strip() == b""


def test_closing_with_unsaved_text_asks_first(user, tmp_path):
    user.type("Precious")
    user.will_answer("Cancel")
    assert not user.window.close()
    path = tmp_path / "kept.txt"
    user.will_pick(path)
    user.will_answer("Save")
    assert user.window.close()
    assert path.read_text() == "Precious"


def test_a_failed_save_keeps_the_window_open(user, tmp_path):
    (tmp_path / "file").touch()
    user.type("Precious")
    user.will_pick(tmp_path / "file" / "kept.txt")
    user.will_answer("Save")
    assert not user.window.close()
    assert "kept.txt" in user.notices


@pytest.mark.parametrize("job", ["generate", "suggest", "alternatives", "open", "read"])
def test_quitting_in_the_middle_of_a_job_ends_every_thread(model_name, launch, job, prose_file):
    threads = set(threading.enumerate())
    user = launch()
    user.stream("Some words")
    user.window.writing_panel.length.setCurrentText("Until I stop it")
    user.page.document().setModified(False)
    user.will_pick(prose_file)
    user.drop(prose_file) if job == "read" else user.menu(job)
    assert user.window.close()
    user.state.shut_down()
    user.wait(lambda: set(threading.enumerate()) <= threads)


def test_about_gives_the_version(user):
    user.menu("about")
    assert __version__ in QApplication.activeModalWidget().text()
    QApplication.activeModalWidget().close()


def test_the_theme_follows_the_system(user, qapp):
    for scheme, colours in ((Qt.ColorScheme.Dark, DARK), (Qt.ColorScheme.Light, LIGHT)):
        qapp.styleHints().colorSchemeChanged.emit(scheme)
        assert user.page.grab().toImage().pixelColor(5, 5).name() == colours.paper
        qapp.processEvents()
        assert user.page.palette().text().color().name() == colours.ink
