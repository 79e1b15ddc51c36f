"""Opens the real window, offscreen unless the environment names a platform."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from PySide6.QtWidgets import QApplication
from pytestqt.qtbot import QtBot

from desktop_app.ui.theme import follow_system_theme
from desktop_app.ui.window import MainWindow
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


def pytest_itemcollected(item: pytest.Item) -> None:
    # The offscreen platform has no window manager to pass size hints to, and warns each time.
    item.add_marker(pytest.mark.qt_log_ignore("This plugin does not support", extend=True))
    # On macOS it asks for a font that the system lacks, and warns that looking for it is slow.
    item.add_marker(pytest.mark.qt_log_ignore("Populating font family aliases", extend=True))
