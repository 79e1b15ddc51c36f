"""The draft and the settings that version 0.1 stored still open."""

import shutil
from pathlib import Path

from PySide6.QtWidgets import QDockWidget

from engine.library.shelf import Library
from engine.settings import WritingSettings

STORED = Path(__file__).parents[1] / "inputs" / "format-1"


def test_a_stored_draft_is_restored_and_saved_in_its_files_encoding(
    launch, home, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)  # The draft names its file by a relative path.
    path = tmp_path / "Café.txt"
    path.write_bytes("Il était une fois\r".encode("utf-16"))
    (home / "drafts").mkdir(parents=True)
    shutil.copy(STORED / "draft.txt", home / "drafts")

    user = launch()
    assert user.buffer.text() == "Il était une fois\nun roi 😀\n"
    assert user.window.isWindowModified()
    assert not user.state.document.file.changed_on_disk()
    user.menu("save")
    assert path.read_bytes() == "Il était une fois\run roi 😀\r".encode("utf-16")


def test_stored_window_settings_are_read(launch, home, model_name):
    usual_points = launch().page.font().pointSizeF()
    shutil.copy(STORED / "scratch.understudy", Library().folder / "tuned.understudy")
    shutil.copy(STORED / "window.ini", home)

    user = launch()
    window = user.window
    panel = window.writing_panel
    assert window.state.library.selected.name == "tuned"
    assert user.page.font().pointSizeF() > 1.2 * usual_points
    assert window.height() == 560
    assert window.findChild(QDockWidget, "Models").isHidden()
    assert panel.advanced.isVisible()
    window.recent_menu.aboutToShow.emit()
    assert "Café.txt" in window.recent_menu.actions()[0].text()

    request = user.state.generation.request()
    assert request.device == "cpu"
    assert request.settings == WritingSettings(
        length=1800,
        extent="sentence",
        temperature=1.2,
        top_k=40,
        top_p=0.9,
        min_p=0.05,
        repetition_penalty=1.5,
        stop="a, b\n",
        avoid_copying=True,
        seed=7,
    )
    for_lists = panel.options().for_lists
    assert (for_lists.count, for_lists.longest_item, for_lists.temperature) == (7, 12, 0.6)
