"""The best writer, the Voice slider and blends, and the bases that they need."""

import shutil
import threading
import weakref
from types import SimpleNamespace

import pytest
from PySide6.QtWidgets import QLabel, QPushButton

from desktop_app.core.bases.downloads import download_text
from desktop_app.core.generation import prefetch
from desktop_app.ui.library.bases_dialog import BasesDialog
from desktop_app.ui.library.export_dialog import ExportDialog
from desktop_app.ui.writing.writer_status import STAGES
from engine.bases.catalogue import BASES, LARGE_BASE, SMALL_BASE, quantised_path
from engine.bases.download import download
from engine.device import CPU
from engine.events import Loading
from engine.library.shelf import Library
from engine.writing import base_loader
from engine.writing import writer as writer_module
from engine.writing.writer import Writer


def _select(user, name):
    user.state.library.refresh(select=name)
    user.wait(lambda: user.state.library.selected.name == name and user.state.library.disk_info)


def _choose_best(user, *answers):
    if answers:
        user.will_answer(*answers)
    user.window.writing_panel.writer_choice.best.click()


def _blend_actions(user):
    menu = user.window.writing_panel.voice.blend_menu
    menu.aboutToShow.emit()
    return {action.text(): action for action in menu.actions()}


def _blend(user):
    return [path.stem for path in user.state.generation.request().blend]


@pytest.fixture
def tuner(tuned_models, launch):
    """A user with models tuned from the small base, and without the large one."""
    user = launch()
    _select(user, "Ann")
    user.window.writing_panel.length.setCurrentText("A sentence")
    return user


@pytest.fixture
def best(tuner):
    list(download(LARGE_BASE))
    _choose_best(tuner)
    tuner.wait(lambda: tuner.state.large_writer.is_in_use)
    return tuner


@pytest.fixture
def writers(monkeypatch):
    """Notes how each Writer is made."""
    made = []

    def make(path, device, *, with_base, blend):
        made.append((path.stem, with_base, [each.stem for each in blend]))
        return Writer(path, device, with_base=with_base, blend=blend)

    monkeypatch.setattr(writer_module, "Writer", make)
    return made


@pytest.fixture
def slow_loading(monkeypatch):
    """Has the large base load for ever, and counts the loads that are under way."""
    loads = SimpleNamespace(begun=0, running=0)

    def load(*_):
        loads.begun += 1
        loads.running += 1
        try:
            while True:
                threading.Event().wait(0.01)
                yield Loading("converting", 0.5)
        finally:
            loads.running -= 1

    for method in ("write", "warm", "alternatives"):
        monkeypatch.setattr(Writer, method, load)
    return loads


def test_only_prose_from_scratch_has_new_words_and_only_a_tuned_model_a_voice(model_name, tuner):
    panel = tuner.window.writing_panel
    panel.advanced.show()
    assert panel.writer_choice.isVisible() and panel.voice.isVisible()
    assert not panel.advanced.new_words.isVisible()
    panel.voice.slider.setValue(3)
    _select(tuner, model_name)
    assert not (panel.writer_choice.isVisible() or panel.voice.isVisible())
    assert panel.advanced.new_words.isVisible()
    panel.advanced.new_words.click()
    assert tuner.state.generation.request().settings.new_words
    tuner.generate()
    assert tuner.buffer.text() and not tuner.notices


def test_best_asks_before_it_downloads(hub, tuner):
    choice = tuner.window.writing_panel.writer_choice
    _choose_best(tuner, "Cancel")
    tuner.wait(choice.quick.isChecked)
    assert not hub.asked

    _choose_best(tuner, download_text(BASES[LARGE_BASE]))
    tuner.wait(lambda: "has arrived" in tuner.notices)
    assert choice.best.isChecked() and tuner.state.generation.request().with_base == LARGE_BASE


def test_best_is_refused_on_a_full_disk(hub, tuner, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10))
    _choose_best(tuner)
    tuner.wait(lambda: "disk" in tuner.notices)
    assert tuner.window.writing_panel.writer_choice.quick.isChecked() and not hub.asked


def test_a_failed_download_is_offered_again_and_a_cancelled_one_is_not(hub, tuner, launch):
    choice = tuner.window.writing_panel.writer_choice
    hub.refused.add(LARGE_BASE)
    _choose_best(tuner, download_text(BASES[LARGE_BASE]))
    tuner.wait(lambda: "404" in tuner.notices)
    assert choice.quick.isChecked()

    hub.refused.clear()
    hub.stalled.add(LARGE_BASE)
    tuner.click(download_text(BASES[LARGE_BASE]))
    assert choice.best.isChecked() and not tuner.notices
    tuner.click("Cancel", tuner.window.library_panel)
    assert choice.quick.isChecked() and not launch().notices


def test_a_download_that_quitting_cut_off_is_offered_and_not_restarted(hub, tuner, launch):
    hub.stalled.add(LARGE_BASE)
    _choose_best(tuner, download_text(BASES[LARGE_BASE]))
    tuner.wait(lambda: hub.asked)
    tuner.state.shut_down()
    tuner.state.network_worker.join()
    hub.stalled.clear()

    again = launch()
    assert "did not finish" in again.notices and not again.state.downloads.under_way
    again.click(download_text(BASES[LARGE_BASE]))
    again.wait(lambda: again.state.large_writer.is_in_use)


def test_every_way_of_writing_goes_through_the_best_writer(best, writers):
    best.type("The object")
    best.generate()
    best.menu("try_again")
    best.finish_writing()
    found = []
    best.state.alternatives.found.connect(found.append)
    best.press("Left")
    best.menu("alternatives")
    best.wait(lambda: found)
    best.window.editor.alternatives_menu.close()
    best.menu("suggest")
    best.finish_writing()
    assert all(each.text and each.is_checked for each in best.state.generation.suggestions)
    assert writers == [("Ann", LARGE_BASE, [])] and not best.notices

    _select(best, "Towns")
    best.window.writing_panel.count.setValue(2)
    best.generate()
    assert writers[-1] == ("Towns", LARGE_BASE, []) and best.state.generation.latest_list


def test_the_large_base_stays_loaded_between_voices_and_goes_with_quick(best):
    best.generate()
    large = weakref.ref(base_loader._in_memory[quantised_path(BASES[LARGE_BASE].identity), CPU])
    _select(best, "Bob & Co")
    best.generate()
    assert large() is not None
    best.window.writing_panel.writer_choice.quick.click()
    best.generate()
    assert large() is None


def test_the_choices_are_remembered(best, launch):
    best.window.writing_panel.voice.slider.setValue(15)
    _blend_actions(best)["Bob && Co"].trigger()
    again = launch()
    request = again.state.generation.request()
    assert (request.with_base, request.settings.voice) == (LARGE_BASE, 1.5)
    assert _blend(again) == ["Bob & Co"]


def test_a_blend_offers_like_voices_and_follows_the_library(model_name, tuner):
    assert list(_blend_actions(tuner)) == ["Bob && Co"]
    _blend_actions(tuner)["Bob && Co"].trigger()
    assert "blended with “Bob & Co”" in tuner.window.writing_panel.status.text.text()
    _select(tuner, "Bob & Co")
    assert not _blend(tuner)

    Library().rename("Bob & Co", "Robert")
    Library().rename("Ann", "Anne")
    _select(tuner, "Anne")
    assert _blend(tuner) == ["Robert"]
    Library().delete("Robert")
    tuner.wait(lambda: not _blend(tuner))
    [hint] = _blend_actions(tuner).values()
    assert not hint.isEnabled()


def test_a_writer_is_made_again_only_when_it_must_be(tuner, writers):
    _blend_actions(tuner)["Bob && Co"].trigger()
    tuner.generate()
    tuner.window.writing_panel.voice.slider.setValue(4)
    tuner.generate()
    assert writers == [("Ann", None, ["Bob & Co"])]
    Library().find("Bob & Co").touch()
    tuner.generate()
    assert len(writers) == 2 and not tuner.notices


@pytest.mark.parametrize("command", ["generate", "suggest", "alternatives", None])
def test_loading_shows_progress_and_esc_ends_it(slow_loading, best, command, qtbot):
    status = best.window.writing_panel.status
    best.stream("word")
    best.wait(status.bar.isVisible)  # By the prefetch, which the command must not queue behind.
    if command:
        begun = slow_loading.begun
        best.menu(command)
        best.wait(lambda: slow_loading.begun > begun and status.bar.isVisible())
    assert status.stage.text() == STAGES["converting"] and status.bar.value() > 0

    best.press("Esc")
    qtbot.wait(prefetch.PAUSE_MILLISECONDS + 100)
    best.wait(lambda: not slow_loading.running)
    assert not status.bar.isVisible()


def test_the_large_base_is_not_loaded_ahead_during_training(slow_loading, best, qtbot):
    best.wait(lambda: slow_loading.running)
    best.state.library.set_name_in_training("Another")
    qtbot.wait(prefetch.PAUSE_MILLISECONDS + 100)
    best.wait(lambda: not slow_loading.running)
    best.state.library.set_name_in_training(None)
    best.wait(lambda: slow_loading.running)


def _remove(user, name, answer):
    user.menu("bases")
    dialog = user.window.findChild(BasesDialog)

    def buttons():
        wanted = f"Remove {BASES[name].title}"
        return [
            each for each in dialog.findChildren(QPushButton) if each.accessibleName() == wanted
        ]

    user.wait(buttons)
    texts = " ".join(label.text() for label in dialog.findChildren(QLabel))
    user.will_answer(answer)
    buttons()[0].click()
    user.wait(lambda: not buttons())
    dialog.close()
    return texts


def test_removing_the_large_base_goes_back_to_quick(best, writers):
    best.generate()
    assert "The best writer" in _remove(best, LARGE_BASE, "Remove")
    assert not BASES[LARGE_BASE].is_downloaded
    assert best.window.writing_panel.writer_choice.quick.isChecked()
    best.generate()
    assert writers[-1] == ("Ann", None, []) and not best.notices


def test_a_base_can_be_removed_halfway_through_its_conversion(best, monkeypatch):
    def write(writer, *_):
        yield next(writer.loader.load(1))

    monkeypatch.setattr(Writer, "write", write)
    monkeypatch.setattr(Writer, "warm", lambda *_: iter(()))
    best.generate()
    _remove(best, LARGE_BASE, "Remove")
    assert not BASES[LARGE_BASE].is_downloaded


def test_a_model_whose_base_was_removed_offers_its_download(tuner):
    tuner.generate()
    assert "“Ann”" in _remove(tuner, SMALL_BASE, "Remove")
    assert "needs its base" in tuner.window.writing_panel.status.text.text()
    tuner.generate()
    assert "not on this computer" in tuner.notices

    tuner.click(download_text(BASES[SMALL_BASE]))
    tuner.wait(lambda: "needs its base" not in tuner.window.writing_panel.status.text.text())
    tuner.generate()
    assert not tuner.notices


def test_an_export_says_that_it_leaves_out_the_large_writer(tuner):
    tuner.menu("export")
    contents = tuner.window.findChild(ExportDialog).contents
    tuner.wait(contents.text)
    assert "large" in contents.text()
