"""Unexpected errors, and the ways in which a packaged app is started."""

import os
import subprocess
import sys
import threading

import pytest
from PySide6.QtCore import QObject, QTimer
from PySide6.QtGui import QDesktopServices, QFileOpenEvent

from desktop_app.core import error_log
from desktop_app.core.worker import Lane
from desktop_app.ui.app import FileOpenFilter, forget_bundle_paths

NO_CONSOLE = """
import sys
sys.stdout = sys.stderr = None
from PySide6.QtCore import QTimer
from desktop_app import __main__
from desktop_app.ui import app
def show(window):
    QTimer.singleShot(0, lambda: print(sys.stderr.write("x") / 0))
    box = window.error_reporter.box
    QTimer.singleShot(200, lambda: app.QApplication.exit(0 if box.isVisible() else 1))
app.MainWindow.show = show
sys.exit(__main__.main())
"""


def _fail():
    try:
        int("My <b>secret</b> diary")
    except ValueError as error:
        raise RuntimeError(str(error)) from error


@pytest.mark.parametrize("where", ["slot", "thread", "job"])
def test_an_error_gets_a_dialog_and_a_log_without_text(user, where, monkeypatch):
    window = user.window
    with window.error_reporter.installed():
        if where == "slot":
            QTimer.singleShot(0, _fail)
        elif where == "thread":
            threading.Thread(target=_fail).start()
        else:
            window.state.file_worker.submit((_fail() for _ in "x"), Lane.BACKGROUND)
        user.wait(window.error_reporter.box.isVisible)
    assert "<b>secret</b>" in window.error_reporter.box.text()
    log = error_log.log_path().read_text()
    assert "RuntimeError" in log and "Caused by ValueError" in log and " _fail" in log
    assert "secret" not in log

    user.click("Carry On", window.error_reporter.box)
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url) or True)
    user.menu("open_log")
    assert opened[0].fileName() == "understudy.log"


def test_the_log_rotates(user, home, monkeypatch):
    monkeypatch.setattr(error_log, "LOG_BYTES", 1000)
    with user.window.error_reporter.installed():
        for _ in range(50):
            error_log.explain(RuntimeError())
    assert [path.stat().st_size <= 1000 for path in home.glob("understudy.log*")] == [True, True]


def test_errors_are_handled_with_no_console():
    subprocess.run([sys.executable, "-c", NO_CONSOLE], check=True)
    assert "ZeroDivisionError" in error_log.log_path().read_text()


def test_other_programs_do_not_inherit_the_bundle(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "_MEIPASS", str(tmp_path), raising=False)
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{tmp_path}{os.pathsep}/theirs")
    monkeypatch.setenv("QT_PLUGIN_PATH", str(tmp_path / "plugins"))
    forget_bundle_paths()
    assert os.environ["LD_LIBRARY_PATH"] == "/theirs" and "QT_PLUGIN_PATH" not in os.environ


def test_files_that_are_handed_over_open(launch, qapp, trained_library, prose_file):
    user = launch(trained_library.find("Manual"))
    user.wait(lambda: user.state.library.find("Manual") or "wrong" in user.notices)
    assert user.state.library.find("Manual")
    receiver = QObject()
    file_open_filter = FileOpenFilter()
    receiver.installEventFilter(file_open_filter)
    file_open_filter.received.connect(user.window.open)
    qapp.sendEvent(receiver, QFileOpenEvent(str(prose_file)))
    user.wait(lambda: user.state.document.file.path == prose_file)

    user = launch(prose_file.parent / "missing.txt")
    user.wait(lambda: "missing.txt" in user.notices)
    assert launch(prose_file, prose_file.with_name("second.txt")).dialog()
