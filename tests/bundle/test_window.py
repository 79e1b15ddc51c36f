import shutil
import sys

import pytest

from engine.library.record import read_record
from tests.bundle.program import wait
from tests.bundle.screen import virtual_screen

TRAINING = "Train a New Model"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="It is driven through X")


@pytest.fixture(autouse=True)
def screen(app):
    if sys.platform != "linux":
        yield None
    else:
        with virtual_screen() as screen:
            app.environment["DISPLAY"] = screen.display
            yield screen
    assert not (log := app.data / "understudy.log").exists(), log.read_text("utf-8")


def test_a_model_that_is_handed_to_it_is_imported(app, model_file):
    """On any system, this shows that torch loads after Qt."""
    with app.window(model_file) as window:
        wait(lambda: app.model(model_file.stem).exists() or window.poll() is not None)
        assert window.poll() is None


def test_the_windowed_program_runs_a_command_with_no_console(app, model_file):
    with app.window("import", model_file) as command:
        assert command.wait(120) == 0
    assert app.model(model_file.stem).exists()


def confirm_training(screen):
    """Choose From scratch, and start. Until the text has been read, Return does nothing."""
    if screen.title() == TRAINING:
        screen.keys("alt+s", "Return")
    return "Understudy" in screen.title()


@linux_only
def test_open_train_generate_and_save_through_the_menus(app, screen, book):
    model, saved = app.model("book"), app.home / "mine.txt"
    with app.window() as window:
        screen.expect("Understudy")
        screen.menu("f", "o", "Open")
        screen.enter("book.txt")
        screen.expect("book.txt – Understudy")
        screen.menu("m", "t", TRAINING)
        wait(lambda: confirm_training(screen), pause=1)
        wait(lambda: model.exists() and read_record(model).bits_per_byte < 3.5)
        screen.menu("m", "s")
        wait(lambda: read_record(model).status != "running")
        screen.menu("f", "n", "Untitled – Understudy")
        screen.menu("w", "g", "Untitled* – Understudy")
        screen.menu("f", "a", "Save As")
        screen.enter("mine.txt")
        screen.expect("mine.txt")
        wait(lambda: screen.keys("ctrl+Return", "ctrl+s") or len(saved.read_bytes().split()) > 20)
        wait(lambda: screen.keys("Escape", "ctrl+s") or screen.title() == "mine.txt – Understudy")
        screen.menu("f", "q")
        assert window.wait(30) == 0


@linux_only
def test_the_sample_trains_and_writes(app, screen):
    with app.window():
        screen.expect("Understudy")
        screen.menu("m", "y")
        wait(lambda: "Untitled*" in screen.title())
    assert app.model("Tavern names").exists()


@linux_only
@pytest.mark.parametrize(
    ("names", "title"),
    [
        (["l'été.txt"], "l'été.txt – Understudy"),
        (["missing.txt"], "Untitled – Understudy"),
        (["l'été.txt", "book.txt"], TRAINING),
    ],
)
def test_texts_that_are_handed_to_it(app, screen, book, names, title):
    shutil.copy(book, app.home / "l'été.txt")
    with app.window(*(app.home / name for name in names)):
        screen.expect(title)
