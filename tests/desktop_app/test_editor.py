"""Find and replace, the word count, and what the window remembers."""

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PySide6.QtWidgets import QDockWidget

from desktop_app.core.preferences import Preference
from engine.settings import WritingSettings
from engine.text.heuristics import count_words


def _selected(user):
    return user.page.textCursor().selectedText()


def test_find_goes_round_the_page_in_both_directions(user):
    user.buffer.load("😀 Cat, cat\n😀 catalogue. It’s a.*")
    find_bar = user.window.find_bar
    user.press("Ctrl+F")
    user.type("cat")
    assert (_selected(user), find_bar.count.text()) == ("Cat", "1 of 3")
    user.wait(lambda: len(user.page.extraSelections()) == 3)
    for keys, count in (("Return", 2), ("F3", 3), ("Return", 1), ("Shift+Return", 3)):
        user.press(keys)
        assert find_bar.count.text() == f"{count} of 3" and _selected(user).lower() == "cat"
    find_bar.whole_words.click()
    assert find_bar.count.text() == "1 of 2"
    find_bar.match_case.click()
    assert find_bar.count.text() == "1 of 1"
    for wanted, found in (("It's", "It’s"), ("a.*", "a.*"), ("😀", "😀")):
        find_bar.query.setText(wanted)
        assert _selected(user) == found
    find_bar.query.setText("dog")
    assert find_bar.count.text() == "Not found"
    user.press("Esc")
    assert find_bar.isHidden() and user.page.hasFocus()


def test_replace_all_is_one_step_and_takes_its_text_literally(user):
    original = "😀 a b a\nc a"
    user.buffer.load(original)
    find_bar = user.window.find_bar
    user.press(user.action("replace").shortcut().toString())
    user.type("a")
    find_bar.replacement.setText(r"\1a")
    user.click("Replace")
    assert user.buffer.text() == "😀 \\1a b a\nc a" and _selected(user) == "a"
    user.menu("undo")
    user.click("Replace all")
    assert (
        user.buffer.text() == original.replace("a", r"\1a")
        and find_bar.count.text() == "Replaced 3"
    )
    user.menu("undo")
    assert user.buffer.text() == original


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20), st.text("a 雪\n")), max_size=6))
def test_the_word_count_follows_any_edit(user, qapp, edits):
    user.buffer.load("one two\n\nthree")
    for start, end, text in edits:
        user.buffer.select(start, end)
        user.page.type_text(text)
        if start % 3 == 0:
            user.page.undo()
        qapp.processEvents()
    qapp.processEvents()
    assert user.window.status_bar.word_count.text().split()[0] == str(
        count_words(user.buffer.text())
    )


def test_layout_text_size_and_settings_are_remembered(model_name, launch):
    user = launch()
    usual = user.page.font().pointSizeF()
    user.press("Ctrl+=")
    larger = user.page.font().pointSizeF()
    panel = user.window.writing_panel
    panel.creativity.setValue(120)
    panel.length.setCurrentText("A sentence")
    panel.avoid_copying.click()
    panel.advanced.top_k.setValue(40)
    panel.advanced.stop.setText(r"a, b\n")
    asked = user.state.generation.request().settings
    assert (asked.temperature, asked.extent, asked.stop) == (1.2, "sentence", "a, b\n")
    user.window.findChild(QDockWidget, "Models").toggleViewAction().trigger()
    assert user.window.close()

    user = launch()
    assert user.state.generation.request().settings == asked
    assert user.window.writing_panel.creativity.value() == 120
    assert user.page.font().pointSizeF() == larger > usual
    assert not user.window.library_panel.isVisible() and not user.window.training_panel.isVisible()
    user.press("Ctrl+0")
    assert user.page.font().pointSizeF() == usual


def test_settings_that_make_no_sense_are_ignored(model_name, launch):
    for preference in Preference:
        preference.write("nonsense")
    window = launch().window
    window.recent_menu.aboutToShow.emit()
    assert window.state.generation.request().settings.top_p == WritingSettings.top_p


def test_recent_files_open_again(launch, tmp_path):
    user = launch()
    for name in ("Tom & Jerry.txt", "second.txt"):
        (tmp_path / name).write_text(name)
        user.open(tmp_path / name)
    user = launch()
    user.window.recent_menu.aboutToShow.emit()
    newer, older, *_ = user.window.recent_menu.actions()
    assert "second.txt" in newer.text() and "Tom && Jerry.txt" in older.text()
    older.trigger()
    user.wait(lambda: user.buffer.text() == "Tom & Jerry.txt")
