"""Generated text on its way into the page."""

import itertools
import re
from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from desktop_app.core.document.spans import utf16_length
from desktop_app.core.generation.generated_text import ITEM_ENDS
from engine.events import Piece
from engine.library.shelf import Library
from engine.settings import TrainingSettings
from engine.text.corpus import EOS, Corpus
from engine.training.run import train


def _start_a_long_generation(user):
    user.window.writing_panel.length.setCurrentText("Until I stop it")
    before = user.buffer.text()
    user.press("Ctrl+Return")
    user.wait(lambda: user.buffer.text() != before)


def test_each_generation_is_one_undo_step(writer):
    history = [""]
    for step in (lambda: writer.type("It was"), writer.generate, writer.generate):
        step()
        history.append(writer.buffer.text())
    writer.type("x")
    for text in reversed(history):
        writer.press("Ctrl+Z")
        assert writer.buffer.text() == text


def test_a_selection_is_continued_and_not_replaced(writer):
    writer.type("Keep this")
    writer.press("Ctrl+A")
    writer.generate()
    assert writer.buffer.text().startswith("Keep this")


@pytest.mark.parametrize(
    ("page", "written", "joined"),
    [
        ("|Title\n\nIt was.", "\n New.", "New.|\n\nTitle\n\nIt was."),
        ("|A line\nof verse", "New.", "New.|\nA line\nof verse"),
        ("One.\n\n|Two.", "New.", "One.\n\nNew.|\n\nTwo."),
        ("One.\n|\nTwo.", "\nNew.", "One.\n\nNew.|\n\nTwo."),
        ("One.\n\t|Two.", "New.", "One.\n\tNew.|\n\tTwo."),
        ("One.|\n\nTwo.", " New.", "One. New.|\n\nTwo."),
        ("One. |Two.", " New.", "One. New.| Two."),
        ("One.| Two.", "New.", "One. New.| Two."),
        ("“One.”|", "New.", "“One.” New.|"),
        ("😀|“Two”", "new.", "😀 new.| “Two”"),
        ("It was|, he said", " late", "It was late|, he said"),
        ("It wa|sn’t so", " late.", "It wasn’t late.| so"),
        ("The U.|", "S. won.", "The U.S. won.|"),
        ("An attrib|", "ute.", "An attribute.|"),
        ("他说。|她说。", "下雪了。", "他说。下雪了。|她说。"),
    ],
)
def test_generated_text_joins_what_is_on_both_sides(writer, page, written, joined):
    original = page.replace("|", "")
    writer.buffer.load(original)
    position = utf16_length(page.partition("|")[0])
    writer.buffer.select(position, position)
    for keys in "Ctrl+Return", "Ctrl+R":
        writer.stream(written[:2], Piece(written[2:]), keys=keys)
        assert writer.buffer.text() == joined.replace("|", "")
        assert writer.page.textCursor().position() == utf16_length(joined.partition("|")[0])
    for _ in range(2):
        writer.press("Ctrl+Z")
    assert writer.buffer.text() == original


def _as_list(user, form):
    library = user.state.library
    library.models[0] = replace(library.selected, record=replace(library.record, form=form))
    library.select_row(0)


@pytest.mark.parametrize("form", ["lines", "blocks"])
def test_save_list_writes_the_batch_as_the_user_left_it(writer, tmp_path, form):
    items = ["one", "two", "three"] if form == "lines" else ["one\n1\n\n1", "two\n2", "three\n3"]
    end = ITEM_ENDS[form]
    writer.buffer.load(f"Before{end}After")
    writer.buffer.select(3, 3)
    _as_list(writer, form)
    writer.stream(items[0], Piece(items[1], 1), Piece(items[2], 2))
    assert writer.buffer.text() == end.join(["Before", *items, "After"])
    start = writer.buffer.text().index("three")
    writer.buffer.select(start, start + len(items[2] + end))
    writer.menu("cut")
    start = writer.buffer.text().index("one")
    writer.buffer.select(start, start)
    writer.menu("paste")
    start = writer.buffer.text().index("two")
    writer.buffer.select(start, start + len(items[1] + end))
    writer.press("Delete")
    writer.will_pick(tmp_path / "list")
    writer.menu("save_list")
    assert (tmp_path / "list.txt").read_text() == f"{items[2]}{end}{items[0]}\n"


def test_the_prompt_is_never_half_an_emoji(user):
    user.page.insertPlainText("😀😀😀")
    assert user.buffer.text_before(6, 5) == "😀😀"


def test_escape_undo_and_a_new_page_each_end_a_stream(writer):
    _start_a_long_generation(writer)
    writer.press("Esc")
    assert not writer.state.generation.is_running
    stopped = writer.buffer.text()

    _start_a_long_generation(writer)
    writer.press("Ctrl+Z")
    assert not writer.state.generation.is_running and writer.buffer.text() == stopped

    _start_a_long_generation(writer)
    writer.will_answer("Don't Save")
    writer.menu("new")
    assert not writer.state.generation.is_running and writer.buffer.text() == ""


def test_typing_in_a_stream_does_not_split_its_step(writer):
    writer.type("It was")
    _start_a_long_generation(writer)
    writer.type("<typed>")
    length = len(writer.buffer.text())
    writer.wait(lambda: len(writer.buffer.text()) > length)
    writer.press("Esc")
    whole = writer.buffer.text()
    assert whole.endswith("<typed>")
    for text in (whole.removesuffix("<typed>"), "It was"):
        writer.press("Ctrl+Z")
        assert writer.buffer.text() == text


def test_deleting_its_place_ends_a_stream(writer):
    _start_a_long_generation(writer)
    writer.press("Ctrl+A")
    writer.type("Mine")
    writer.finish_writing()
    assert writer.buffer.text() == "Mine"


def test_trying_again_replaces_only_the_last_generation(writer):
    writer.window.writing_panel.advanced.seed.setValue(0)
    writer.type("It was")
    writer.generate()
    writer.type("<mine>")
    first = writer.buffer.text()
    writer.press("Ctrl+R")
    writer.finish_writing()
    [run] = writer.state.generation.ranges.all
    assert writer.buffer.text() == f"It was{writer.text_of(run)} <mine>" != first
    writer.press("Ctrl+Z")
    assert writer.buffer.text() == first


def test_a_seed_repeats_and_stop_text_ends_it(writer):
    writer.window.writing_panel.advanced.seed.setValue(0)
    writer.generate()
    first = writer.buffer.text()
    writer.press("Ctrl+Z")
    stop = first.split()[3]  # Not white space, which the page may have trimmed from the start.
    writer.window.writing_panel.advanced.stop.setText(stop)
    writer.generate()
    assert writer.buffer.text() == first.partition(stop)[0]


@pytest.mark.parametrize("way", ["key", "click", "early"])
def test_a_suggestion_is_accepted_where_it_was_asked_for(writer, way):
    strip = writer.window.editor.suggestions
    writer.buffer.load("😀 The value|end")
    writer.buffer.select(12, 12)
    writer.press("Ctrl+Shift+Return")
    if way != "early":
        writer.finish_writing()
        assert len({card.view.toPlainText() for card in strip.cards}) == 3
    assert writer.buffer.text() == "😀 The value|end"
    writer.press("Ctrl+Home")
    if way == "click":
        QTest.mouseClick(strip.cards[1], Qt.LeftButton)
    else:
        writer.press("Ctrl+2")
    writer.finish_writing()
    [run] = writer.state.generation.ranges.all
    accepted = writer.text_of(run)
    assert writer.buffer.text() == f"😀 The value{accepted} |end" and strip.isHidden()
    assert way == "early" or accepted.strip() == strip.cards[1].view.toPlainText()
    writer.press("Ctrl+Z")
    assert writer.buffer.text() == "😀 The value|end"


def test_typing_or_escape_puts_suggestions_away(writer):
    for dismiss in (lambda: writer.type("x"), lambda: [writer.press("Esc") for _ in range(2)]):
        writer.menu("suggest")
        dismiss()
        assert (
            writer.window.editor.suggestions.isHidden() and not writer.state.generation.is_running
        )
        writer.press("Ctrl+1")
        assert writer.buffer.text() == "x"


@pytest.mark.parametrize("way", ["key", "click"])
def test_an_alternative_takes_a_words_place_and_is_continued(writer, way):
    writer.buffer.load("😀 Mine.<after>")
    writer.buffer.select(8, 8)
    writer.stream(" The value of it")
    before = writer.buffer.text()
    menu = writer.window.editor.alternatives_menu
    writer.buffer.select(15, 15)
    if way == "key":
        writer.press("Ctrl+/")
    else:
        point = writer.page.cursorRect().center()
        QTest.mouseClick(writer.page.viewport(), Qt.LeftButton, Qt.ControlModifier, point)
    writer.wait(menu.isVisible)
    assert menu.defaultAction().text().startswith("value\t")
    assert all(action.text().endswith("%") for action in menu.actions())
    QTest.keyClick(menu, Qt.Key_Down)
    word = menu.activeAction().text().partition("\t")[0]
    QTest.keyClick(menu, Qt.Key_Return)
    writer.finish_writing()
    assert re.fullmatch(f"😀 Mine. The ?{re.escape(word)}.+ <after>", writer.buffer.text(), re.S)
    writer.press("Ctrl+Z")
    assert word != "value" and writer.buffer.text() == before


def test_an_alternative_in_a_list_rewrites_only_its_item(launch):
    names = [f"{a}{b} {c}{d}" for a, b, c, d in itertools.product(*["bdkmr", "aeio"] * 2)][::3]
    data = "".join(name + EOS for name in names).encode()
    list(
        train(
            Corpus(data, "lines", (("names.txt", 0),), 2 * len(names)),
            "Names",
            TrainingSettings(steps=30, seed=1),
        )
    )
    user = launch()
    user.window.writing_panel.advanced.seed.setValue(0)
    user.stream("one\nka ri\nthree")
    user.buffer.select(8, 8)
    user.press("Ctrl+/")
    user.wait(user.window.editor.alternatives_menu.isVisible)
    first = user.window.editor.alternatives_menu.actions()[0]
    word = first.text().partition("\t")[0]
    first.trigger()
    user.finish_writing()
    assert re.fullmatch(f"one\nka ?{re.escape(word)}.*\nthree\n", user.buffer.text())


def test_the_model_reads_ahead_when_typing_pauses(writer, monkeypatch):
    from engine.writing.writer import Writer

    read = []
    warm = Writer.warm
    monkeypatch.setattr(Writer, "warm", lambda self, text, _: read.append(text) or warm(self, text))
    writer.type("It was")
    writer.wait(lambda: "It was" in read)


def test_a_model_that_changed_on_disk_is_read_again(writer, model_name):
    writer.generate()
    Library().find(model_name).write_bytes(b"ruined")
    writer.generate()
    assert "damaged" in writer.notices
