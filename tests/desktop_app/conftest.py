"""Opens the real window, offscreen unless the environment names a platform."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from PySide6.QtWidgets import QApplication
from pytestqt.qtbot import QtBot

from desktop_app.ui.theme import follow_system_theme
from desktop_app.ui.window import MainWindow
from engine.bases.catalogue import LARGE_BASE, SMALL_BASE
from engine.bases.download import download
from engine.settings import TrainingSettings
from engine.text.corpus import EOS, Corpus
from tests.conftest import PROSE
from tests.desktop_app.hub import Hub, serving
from tests.desktop_app.user import User

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
if os.name == "nt":  # Offscreen, Qt does not find Windows' fonts by itself.
    os.environ.setdefault("QT_QPA_FONTDIR", str(Path(os.environ["WINDIR"], "Fonts")))


@pytest.fixture(scope="session")
def themed(qapp: QApplication) -> None:
    follow_system_theme(qapp)


@pytest.fixture
def launch(
    themed: None, qtbot: QtBot, monkeypatch: pytest.MonkeyPatch
) -> Iterator[Callable[..., User]]:
    """Each call is a new launch of the app on this test's data folder."""
    windows: list[MainWindow] = []

    def launch(*paths: Path) -> User:
        window = MainWindow(paths)
        windows.append(window)
        user = User(window, qtbot, monkeypatch)
        window.show()
        user.wait(lambda: window.state.library.is_listed)
        return user

    yield launch
    for window in windows:
        window.state.shut_down()
        window.hide()
        window.deleteLater()
    # Offscreen, the clipboard outlives Python, and crashes when it frees data that Python made.
    QApplication.clipboard().clear()


@pytest.fixture
def user(launch: Callable[[], User]) -> User:
    return launch()


@pytest.fixture
def writer(model_name: str, launch: Callable[[], User]) -> User:
    """A user who already has a model."""
    return launch()


@pytest.fixture(scope="session")
def tiny_family(tiny_base: Path, tmp_path_factory: pytest.TempPathFactory) -> dict[str, Path]:
    """Two bases that share a tokenizer, by the names that they stand in for."""
    from tests.tiny_bases import make_base

    large = make_base(tmp_path_factory.mktemp("large"), "llama", PROSE, num_hidden_layers=3)
    shutil.copy(tiny_base / "tokenizer.json", large)
    return {SMALL_BASE: tiny_base, LARGE_BASE: large}


@pytest.fixture
def hub(tiny_family: dict[str, Path]) -> Iterator[Hub]:
    with serving(tiny_family) as hub:
        yield hub


@pytest.fixture(scope="session")
def tuned_home(
    tiny_family: dict[str, Path], prose: Corpus, tmp_path_factory: pytest.TempPathFactory
) -> Path:
    from engine.training.run import train

    home = tmp_path_factory.mktemp("tuned")
    names = "".join(f"{word}ton{EOS}" for word in sorted(set(re.findall("[a-z]{3,6}", PROSE))))
    towns = Corpus(names.encode(), "lines", (("towns.txt", 0),), names.count(EOS))
    with serving(tiny_family), pytest.MonkeyPatch.context() as patch:
        patch.setenv("UNDERSTUDY_HOME", str(home))
        list(download(SMALL_BASE))
        for seed, (name, text) in enumerate(
            {"Ann": prose, "Bob & Co": prose, "Towns": towns}.items()
        ):
            settings = TrainingSettings(steps=20, seed=seed, base=SMALL_BASE, device="cpu")
            list(train(text, name, settings))
    return home


@pytest.fixture
def tuned_models(hub: Hub, tuned_home: Path, home: Path) -> None:
    """Puts the small base, two prose models and a list tuned from it in the data folder."""
    shutil.copytree(tuned_home, home, dirs_exist_ok=True)


def pytest_itemcollected(item: pytest.Item) -> None:
    # The offscreen platform has no window manager to pass size hints to, and warns each time.
    item.add_marker(pytest.mark.qt_log_ignore("This plugin does not support", extend=True))
    # On macOS it asks for a font that the system lacks, and warns that looking for it is slow.
    item.add_marker(pytest.mark.qt_log_ignore("Populating font family aliases", extend=True))
