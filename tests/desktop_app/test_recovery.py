"""Unsaved text outlives a crash."""

import subprocess
import sys

import pytest
from PySide6.QtWidgets import QApplication, QPushButton

from desktop_app.core.document import recovery
from desktop_app.core.document.recovery import Draft
from desktop_app.core.document.text_file import TextFile
from desktop_app.core.notifications import Topic

TYPIST = """
from desktop_app.ui import app
qt = app.QApplication([])
window = app.MainWindow()
window.page.type_text("Precious 😀")
window.state.recovery.draft_written.connect(lambda problem: print("kept", problem, flush=True))
qt.exec()
"""


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(recovery, "DRAFT_MILLISECONDS", 10)


def _drafts(home):
    return list((home / "drafts").glob("*.txt"))


def _leave_draft(text):
    draft = Draft()
    draft.write(TextFile(raw_text=text))
    draft.release()


def test_a_killed_window_is_recovered_and_a_living_one_is_left_alone(launch):
    with subprocess.Popen([sys.executable, "-c", TYPIST], stdout=subprocess.PIPE) as other:
        try:
            assert other.stdout.readline().strip() == b"kept"
            assert launch().buffer.text() == ""
        finally:
            other.kill()
    user = launch()
    assert user.buffer.text() == "Precious 😀" and user.window.isWindowModified()
    assert launch().buffer.text() == ""


def test_a_recovered_file_keeps_its_encoding_and_line_ends(eager, launch, home, tmp_path):
    path = tmp_path / "story.txt"
    path.write_bytes("é\r\n".encode("utf-16"))
    user = launch()
    user.open(path)
    user.type("x")
    user.wait(lambda: _drafts(home))
    user.state.recovery.close()

    user = launch(path)
    user.menu("save")
    assert path.read_bytes() == "é\r\nx".encode("utf-16")
    user.wait(lambda: not _drafts(home))


def test_every_draft_is_offered(launch, home, tmp_path):
    path = tmp_path / "other.txt"
    path.write_text("Other")
    _leave_draft("Left behind")
    (home / "drafts" / "damaged.txt").write_text("[")
    user = launch(path)
    user.wait(lambda: user.buffer.text() == "Other")
    user.click("Restore")
    assert user.buffer.text() == "Left behind" and user.state.document.file.path is None

    _leave_draft("Unwanted")
    launch(path).click("Discard")
    assert len(_drafts(home)) == 2


def test_no_offer_to_restore_is_pushed_out(launch, home, prose_file):
    for number in range(5):
        _leave_draft(f"Draft {number}")
    user = launch(prose_file)
    for number in range(5):
        user.state.notifications.inform(Topic.IMPORT, f"News {number}", subject=number)
    assert user.notices.count("News") == 3
    for left in range(5, 0, -1):
        QApplication.processEvents()
        buttons = user.window.editor.notification_area.findChildren(QPushButton)
        shown = [each for each in buttons if each.text() == "Discard" and each.isVisible()]
        assert len(shown) == min(left, 3)
        shown[0].click()
    assert not _drafts(home)


def test_text_that_the_user_gave_up_does_not_come_back(eager, launch, home):
    user = launch()
    user.type("Scribble")
    user.wait(lambda: _drafts(home))
    user.will_answer("Don't Save")
    assert user.window.close()
    user.state.shut_down()
    assert not list((home / "drafts").iterdir())


def test_a_data_folder_that_takes_no_files_is_no_reason_not_to_write(eager, launch, home, tmp_path):
    home.touch()  # A file in its place stops even an administrator.
    user = launch()
    user.type("Mine")
    user.wait(lambda: "Save often" in user.notices)
    path = tmp_path / "mine.txt"
    user.will_pick(path)
    user.menu("save")
    assert path.read_text() == "Mine" and user.window.close()
