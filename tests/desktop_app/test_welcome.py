"""The first launch."""

from dataclasses import replace

import pytest

from desktop_app.core.resources import SAMPLE_TEXT
from desktop_app.core.training import sample


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr(sample, "SETTINGS", replace(sample.SETTINGS, steps=40))


def test_the_sample_trains_and_shows_new_names_by_itself(user):
    user.click("Try the sample")
    user.wait(lambda: user.buffer.text() and not user.state.generation.is_running)
    assert user.state.library.selected.name == "Tavern names"
    names = user.buffer.text().splitlines()
    assert len(names) > 5 and not set(names) & set(SAMPLE_TEXT.read_text("utf-8").splitlines())


def test_the_sample_leaves_the_users_text_alone(user, qtbot):
    user.type("Mine")
    with qtbot.waitSignal(user.window.launcher.sample_ready, timeout=60_000):
        user.menu("train_sample")
    assert user.buffer.text() == "Mine" and not user.state.generation.is_running


def test_choose_your_text(user, prose_file):
    user.will_pick(prose_file)
    user.click("Choose your text…")
    assert user.dialog().name.text() == "prose"
