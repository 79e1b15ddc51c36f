"""Runs, as the window starts, steers and ends them."""

import itertools

import pytest

from engine.library.shelf import Library
from engine.settings import TrainingSettings
from engine.training.run import train


@pytest.fixture
def training(user, prose_file):
    """A user in the middle of a long run, whose model has had its first checkpoint."""
    user.will_pick(prose_file)
    user.menu("train_files")
    user.dialog().name.setText("Long")
    user.start_training(20)
    user.wait(lambda: user.state.library.find("Long"))
    return user


def test_pause_write_resume_and_stop(training):
    window = training.window
    training.click("Pause")
    assert "Paused" in window.training_panel.status.text()
    training.generate()
    progress = window.training_panel.bar.value()
    training.generate()
    assert training.buffer.text() and window.training_panel.bar.value() == progress

    training.click("Resume")
    window.escape_guard.setInterval(60_000)
    training.generate()
    training.press("Esc")
    assert window.state.training.can_stop
    window.escape_guard.start(0)
    training.wait(
        lambda: window.training_panel.bar.value() > progress and training.action("stop").isEnabled()
    )
    training.press("Esc")
    training.wait_for_model("Long")
    assert window.state.library.record.status == "stopped"
    assert training.action("finish_training").isEnabled()


def test_closing_during_a_paused_run_keeps_the_model(training):
    training.click("Pause")
    training.window.close()
    training.wait(lambda: not training.window.isVisible())
    [model] = Library().models()
    assert model.record.status == "stopped"


def test_an_interrupted_run_is_offered_at_the_next_launch(prose, launch):
    run = train(prose, "Cut", TrainingSettings(steps=30))
    next(event for event in run if Library().models())
    run.close()

    user = launch()
    user.wait(lambda: "“Cut” was cut off" in user.notices)
    user.click("Finish training")
    user.wait_for_model("Cut")
    assert "cut off" not in user.notices


def test_train_longer_and_add_text(writer, model_name, tmp_path):
    words = writer.state.library.record.words
    writer.click("Train longer…")
    writer.start_training(1)
    writer.wait_for_model(model_name)

    more = tmp_path / "more.txt"
    more.write_text(" ".join(f"Поезд {n} ушёл на север." for n in range(300)), encoding="utf-8")
    writer.click("Add text…")
    writer.will_pick(more)
    writer.click("Choose files…", writer.dialog())
    writer.start_training(1)
    writer.wait_for_model(model_name)
    writer.wait(lambda: writer.state.library.record.words > words)


def test_a_list_is_trained_written_and_saved(user, tmp_path):
    sounds = ["ba", "ke", "li", "mo", "nu", "ra", "se", "to", "vi", "zo", "da", "fe"]
    names = ["".join(parts) for parts in itertools.product(sounds, repeat=3)][::5]
    path = tmp_path / "Towns.txt"
    path.write_text("\n".join(names))
    user.drop(path)
    user.start_training(2)
    user.wait_for_model("Towns")

    panel = user.window.writing_panel
    panel.count.setValue(5)
    panel.item_prefix.setText("b")
    panel.longest.setValue(9)
    user.type("Towns:")
    user.generate()
    heading, *items = user.buffer.text().splitlines()
    assert heading == "Towns:" and len(set(items) - set(names)) == 5
    assert all(item.startswith("b") and len(item) <= 9 for item in items)
    saved = tmp_path / "new.txt"
    user.will_pick(saved)
    user.click("Save list…")
    assert saved.read_text(encoding="utf-8").splitlines() == items


def test_a_model_too_large_is_refused_and_the_app_goes_on(user, prose_file):
    user.drop(prose_file)
    sizes = user.dialog().advanced.sizes
    sizes["layers"].setValue(1000)
    sizes["width"].setValue(65536)
    user.start_training(1)
    user.wait(lambda: not user.state.training.is_running)
    assert "memory" in user.notices
    assert user.action("train").isEnabled()
