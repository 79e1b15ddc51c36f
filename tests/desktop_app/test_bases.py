"""Choosing a base in the training dialog, and fetching it."""

import threading

import pytest

from engine.bases import download
from engine.bases.catalogue import BASES, CAUTION, stored_path
from engine.errors import UnderstudyError
from engine.events import Transfer

NAME = "smollm2-135m"
ENGLISH = "She said that it was not the end of the road, but they did not have the heart for it. "


class Network:
    """Stands in for the download. It waits halfway until told how to end."""

    def __init__(self):
        self.ending = None
        self.began = 0
        self.closed = threading.Event()

    def download(self, name):
        self.began += 1
        try:
            while self.ending is None:
                threading.Event().wait(0.01)
                yield Transfer(100_000_000, BASES[name].size)
            if self.ending:
                raise UnderstudyError(self.ending)
            stored = stored_path(BASES[name].identity)
            stored.parent.mkdir(parents=True)
            stored.touch()
        finally:
            self.closed.set()


@pytest.fixture
def network(monkeypatch):
    network = Network()
    monkeypatch.setattr(download, "download", network.download)
    return network


@pytest.fixture
def requests(user, monkeypatch):
    requests = []
    monkeypatch.setattr(user.state.training, "start", requests.append)
    return requests


@pytest.fixture
def dialog(user, network, requests, tmp_path):
    path = tmp_path / "novel.txt"
    path.write_text(ENGLISH * 20)
    user.drop(path)
    return user.dialog()


def test_scratch_is_the_default_and_a_base_is_advised_for_english(user, dialog, network, requests):
    assert "SmolLM2 135M is likely to do better" in dialog.base_picker.terms.text()
    user.click("Start training", dialog)
    assert requests[0].settings.base is None and not network.began


def test_no_base_is_advised_for_other_languages(user, tmp_path):
    path = tmp_path / "roman.txt"
    path.write_text("Der Zug fuhr langsam nach Norden weiter. " * 20)
    user.drop(path)
    base_picker = user.dialog().base_picker
    assert (
        not base_picker.use_recommended.isVisible() and base_picker.box.findText("SmolLM2 135M") > 0
    )


def test_a_download_is_explained_cancelled_retried_and_trained_on(user, dialog, network, requests):
    dialog.advanced.sizes["layers"].setValue(3)
    user.click("Use SmolLM2 135M", dialog)
    assert all(
        fact in dialog.base_picker.terms.text() for fact in ("271 MB", "Apache 2.0", CAUTION)
    )
    assert not network.began and not dialog.advanced.preset.isEnabled()

    user.click("Download and train", dialog)
    user.wait(lambda: "100 of 271 MB" in dialog.download_progress.caption.text())
    user.click("Cancel download", dialog)
    user.wait(network.closed.is_set)

    network.ending = "The connection failed."
    user.click("Download and train", dialog)
    user.wait(lambda: dialog.error_label.text() == network.ending)
    assert not requests

    network.ending = ""
    user.click("Download and train", dialog)
    user.wait(lambda: requests)
    assert (requests[0].settings.base, requests[0].settings.layers) == (NAME, None)


def test_a_bad_name_is_refused_before_the_download(user, dialog, network):
    user.click("Use SmolLM2 135M", dialog)
    dialog.name.setText("a/b")
    user.click("Download and train", dialog)
    assert dialog.error_label.isVisible() and not dialog.download.is_running


@pytest.mark.parametrize("leave", ["close the dialog", "quit"])
def test_leaving_ends_the_download(user, dialog, network, requests, leave):
    user.click("Use SmolLM2 135M", dialog)
    user.click("Download and train", dialog)
    user.wait(lambda: network.began)
    user.state.shut_down() if leave == "quit" else dialog.close()
    user.wait(network.closed.is_set)
    assert not requests


def _choose_folder(user, folder):
    user.will_pick(folder)
    box = user.dialog().base_picker.box
    user.select(box, box.count() - 1)


def test_a_folder_is_tuned(user, prose_file, tiny_base):
    user.drop(prose_file)
    _choose_folder(user, tiny_base)
    assert CAUTION in user.dialog().base_picker.terms.text()
    user.start_training(1)
    user.wait_for_model("prose")
    assert user.state.library.record.base == tiny_base.name
