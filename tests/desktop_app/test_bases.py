"""Choosing how a model starts in the training dialog, and fetching what that needs."""

import shutil
from types import SimpleNamespace

import huggingface_hub
import psutil
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from desktop_app.core.formatting import format_size
from desktop_app.core.training import sources
from desktop_app.ui.training.base_picker import HubDialog
from engine.bases.catalogue import BASES, CAUTION, LARGE_BASE, SMALL_BASE, WEIGHTS_FILE
from engine.bases.download import find_remote
from engine.bases.recommendation import Start
from tests import local_servers
from tests.conftest import PROSE
from tests.tiny_bases import make_base


def _size(*names):
    return format_size(sum(BASES[name].size for name in names))


def _submit_text(*names):
    return f"Download {_size(*names)} and train"


@pytest.fixture
def recommend(monkeypatch):
    """Fixes the recommendation, which otherwise depends on the computer."""
    return lambda start: monkeypatch.setattr(sources, "recommend", lambda _: start)


@pytest.fixture
def dialog(hub, user, recommend, prose_file):
    recommend(Start.BEST)
    user.drop(prose_file)
    return user.dialog()


@pytest.fixture
def requests(user, monkeypatch):
    requests = []
    monkeypatch.setattr(user.state.training, "start", requests.append)
    return requests


def test_each_start_names_its_download(user, hub, dialog):
    cards = dialog.start_picker.cards
    assert cards[Start.BEST].radio.isChecked() and cards[Start.BEST].badge.text()
    assert _size(SMALL_BASE, LARGE_BASE) in cards[Start.BEST].cost.text()
    assert dialog.submit_button.text() == _submit_text(SMALL_BASE, LARGE_BASE)
    assert all(fact in dialog.start_picker.terms.text() for fact in ("Apache 2.0", CAUTION))

    QTest.mouseClick(cards[Start.QUICK], Qt.MouseButton.LeftButton)
    assert dialog.submit_button.text() == _submit_text(SMALL_BASE)
    assert not dialog.advanced.preset.isEnabled()
    user.press("Right", dialog)
    assert dialog.submit_button.text() == "Start training" and dialog.advanced.preset.isEnabled()
    assert not hub.asked


def test_the_recommendation_is_followed_until_the_user_chooses(user, dialog, recommend):
    recommend(Start.SCRATCH)
    dialog.picker.tidy.click()
    cards = user.dialog().start_picker.cards
    assert cards[Start.SCRATCH].radio.isChecked()

    cards[Start.QUICK].radio.click()
    recommend(Start.BEST)
    dialog.picker.tidy.click()
    user.dialog()
    assert cards[Start.QUICK].radio.isChecked() and cards[Start.BEST].badge.text()


def test_enter_downloads_only_on_the_button(user, dialog, requests):
    user.press("Return", dialog)
    assert dialog.name.hasFocus() and not dialog.download.is_running
    dialog.submit_button.setFocus()
    user.press("Return", dialog)
    assert dialog.download.is_running


def test_enter_starts_a_run_that_needs_no_download(user, dialog, requests):
    dialog.start_picker.cards[Start.SCRATCH].radio.click()
    user.press("Return", dialog)
    assert requests[0].settings.base is None


def test_best_trains_and_writes_while_the_large_base_arrives(user, hub, dialog):
    hub.stalled.add(LARGE_BASE)
    dialog.duration.amount.setValue(1)
    dialog.duration.unit.setCurrentIndex(0)
    user.click(_submit_text(SMALL_BASE, LARGE_BASE), dialog)
    user.wait(lambda: user.state.training.result)
    user.wait_for_model("prose")
    choice = user.window.writing_panel.writer_choice
    assert choice.best.isChecked() and choice.note.isVisible()
    assert user.state.generation.request().with_base is None
    user.generate()
    assert user.buffer.text()

    hub.stalled.clear()
    user.wait(lambda: "best writer has arrived" in user.notices)
    assert user.state.generation.request().with_base == LARGE_BASE
    assert not choice.note.isVisible()
    user.menu("train")
    assert user.dialog().start_picker.cards[Start.BEST].cost.text() == "On this computer already"


def test_a_download_is_cancelled_retried_and_trained_on(user, hub, dialog, requests):
    dialog.advanced.sizes["layers"].setValue(3)
    dialog.start_picker.cards[Start.QUICK].radio.click()
    hub.stalled.add(SMALL_BASE)
    user.click(_submit_text(SMALL_BASE), dialog)
    user.wait(lambda: f"of {_size(SMALL_BASE)}" in dialog.download_progress.caption.text())
    user.click("Cancel download", dialog)

    hub.refused.add(SMALL_BASE)
    user.click(_submit_text(SMALL_BASE), dialog)
    user.wait(lambda: "404" in dialog.error_label.text())
    assert not requests

    hub.refused.clear()
    hub.stalled.clear()
    user.click(_submit_text(SMALL_BASE), dialog)
    user.wait(lambda: requests)
    assert (requests[0].settings.base, requests[0].settings.layers) == (SMALL_BASE, None)
    assert not user.state.downloads.under_way


def test_a_bad_name_is_refused_before_the_download(user, dialog):
    dialog.name.setText("a/b")
    dialog.submit_button.click()
    assert dialog.error_label.isVisible() and not dialog.download.is_running


@pytest.mark.parametrize(
    ("module", "probe", "lack"),
    [(shutil, "disk_usage", "disk"), (psutil, "virtual_memory", "memory")],
)
def test_too_little_room_is_said_before_the_download(dialog, monkeypatch, module, probe, lack):
    monkeypatch.setattr(module, probe, lambda *_: SimpleNamespace(free=10, total=10))
    dialog.start_picker.cards[Start.BEST].radio.click()
    assert lack in dialog.error_label.text()
    dialog.submit_button.click()
    assert lack in dialog.error_label.text() and not dialog.download.is_running
    dialog.start_picker.cards[Start.SCRATCH].radio.click()
    assert not dialog.error_label.isVisible()


def test_closing_the_dialog_ends_its_download(user, hub, dialog, requests):
    hub.stalled.add(SMALL_BASE)
    dialog.submit_button.click()
    user.wait(lambda: hub.asked)
    download_task = dialog.download
    dialog.close()
    assert not download_task.is_running and not requests
    assert not user.state.downloads.under_way


def test_another_base_takes_the_place_of_the_three_starts(user, dialog):
    box = dialog.base_picker.box
    cards = dialog.start_picker.cards
    user.select(box, box.findText("GPT-2"))
    assert dialog.submit_button.text() == "Download 549 MB and train"
    assert not any(card.radio.isChecked() for card in cards.values())
    cards[Start.QUICK].radio.click()
    assert box.currentText() == "None" and dialog.submit_button.text() == _submit_text(SMALL_BASE)


def test_a_hugging_face_id_shows_its_size_before_the_click(
    user, dialog, requests, tmp_path, monkeypatch
):
    box = dialog.base_picker.box
    user.select(box, box.findText("From Hugging Face…"))
    question = dialog.findChild(HubDialog)
    question.repository.setText("nonsense")
    user.click("Look it up", question)
    user.wait(question.error_label.isVisible)
    assert box.currentText() == "None"

    with local_servers.Hub(make_base(tmp_path / "theirs", "gpt2", PROSE)) as server:
        monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", f"http://{server.address}")
        question.repository.setText(" someone/tiny ")
        user.click("Look it up", question)
        user.wait(lambda: box.currentText() == "someone/tiny")
        assert "Licence: mit" in dialog.start_picker.terms.text()
        assert not server.starts(WEIGHTS_FILE)
        user.click(f"Download {format_size(find_remote('someone/tiny').size)} and train", dialog)
        user.wait(lambda: requests)
    assert requests[0].settings.base == "someone/tiny" and server.starts(WEIGHTS_FILE)


def test_a_folder_is_tuned(user, prose_file, tiny_base):
    user.drop(prose_file)
    user.will_pick(tiny_base)
    box = user.dialog().base_picker.box
    user.select(box, box.findText("A folder…"))
    assert CAUTION in user.dialog().start_picker.terms.text()
    user.start_training(1)
    user.wait_for_model("prose")
    assert user.state.library.record.base == tiny_base.name
    panel = user.window.writing_panel
    assert panel.voice.isVisible()
    assert not (panel.writer_choice.isVisible() or panel.voice.blend_button.isVisible())
