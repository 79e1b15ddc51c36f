"""A stream's place, tint and undo step, whatever the user does while it runs."""

from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PySide6.QtCore import Qt
from PySide6.QtGui import QInputMethodEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from desktop_app.editor.generation import Generation
from desktop_app.editor.spans import units
from desktop_app.editor.stream import Stream

PIECES = st.text("AB🎈\n", min_size=1, max_size=4)
DEEDS = st.one_of(
    st.tuples(st.just("piece"), PIECES),
    st.tuples(st.just("piece"), PIECES),
    st.tuples(st.just("paste"), st.text("xy😀\n", min_size=1, max_size=3)),
    st.tuples(
        st.just("key"),
        st.sampled_from(["X", "Return", "Backspace", "Delete", "Left", "Right", "Home", "End"]),
    ),
    st.tuples(st.just("select"), st.sampled_from(["Left", "Right", "Home"])),
)


def _stream(user):
    position = user.page.textCursor().position()
    tint = user.window.desk.tints.tint(Generation(Path(), "text"))
    return Stream(user.page, tint, (position, position))


def _tinted(user):
    desk = user.window.desk
    return "".join(desk.text_of(run) for run in desk.tints.runs)


def test_a_stream_keeps_its_place_and_stays_one_step(user):
    user.page.load("😀 start|end")
    user.page.select(8, 8)
    stream = _stream(user)
    stream.insert(" one🎈")
    user.type("typed")
    stream.insert(" two")
    user.press("Ctrl+Home")
    user.page.type("🙂🙂")
    stream.insert(" three\n")
    stream.insert("four")
    stream.close()
    assert user.page.textCursor().position() == 4
    assert _tinted(user) == " one🎈 two three\nfour"
    for text in (
        "🙂🙂😀 start one🎈 two three\nfourtyped|end",
        "😀 start one🎈 two three\nfourtyped|end",
        "😀 start one🎈 two three\nfour|end",
        "😀 start|end",
    ):
        assert user.page.text() == text
        user.press("Ctrl+Z")
    assert not user.window.isWindowModified()


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(PIECES, st.lists(DEEDS, min_size=3, max_size=14))
def test_any_edits_leave_the_generation_one_step(user, first, deeds):
    page = user.page
    page.load("x😀\nyy")
    page.select(4, 4)
    stream, written = _stream(user), ""
    for kind, text in [("piece", first), *deeds]:
        if kind == "piece":
            written += "" if stream.is_cut else text
            stream.insert(text)
        elif kind == "paste":
            page.type(text)
        else:
            held = Qt.ShiftModifier if kind == "select" else Qt.NoModifier
            QTest.keyClick(page, getattr(Qt.Key, f"Key_{text}"), held)
    before = page.text(), _tinted(user), page.textCursor().position()
    stream.close()
    assert (page.text(), _tinted(user), page.textCursor().position()) == before
    assert set(_tinted(user)) <= set(written)
    assert [each for each in page.text() if each in "AB🎈"] == list(_tinted(user).replace("\n", ""))

    history = []
    while page.can_undo:
        history.append(page.text())
        page.undo()
    assert history[-1] == f"x😀\n{written}yy"
    assert page.text() == "x😀\nyy" and not _tinted(user)
    while page.can_redo:
        page.redo()
    assert (page.text(), _tinted(user)) == before[:2]


def test_the_users_own_text_is_never_tinted(user):
    stream = _stream(user)
    stream.insert("one two three four")
    stream.close()
    user.page.select(0, 3)
    user.type("1")
    user.page.select(2, 5)
    QApplication.clipboard().setText("2")
    user.press("Ctrl+V")
    user.page.select(4, 9)
    event = QInputMethodEvent()
    event.setCommitString("三")
    QApplication.sendEvent(user.page, event)
    user.page.select(end := units(user.page.text()), end)
    user.press("Backspace")
    user.type("l")
    assert user.page.text() == "1 2 三 foul" and _tinted(user) == "   fou"


def test_the_clipboard_gets_the_exact_text_and_no_tint(user):
    stream = _stream(user)
    stream.insert(text := "no\u00a0break\u2028😀\n\u202fhere")
    stream.close()
    user.press("Ctrl+A")
    user.press("Ctrl+X")
    assert QApplication.clipboard().mimeData().formats() == ["text/plain"]
    user.press("Ctrl+V")
    assert user.page.text() == text


def test_composing_a_word_in_the_same_paragraph_leaves_a_stream_running(user):
    def compose(preedit, commit=""):
        event = QInputMethodEvent(preedit, [])
        event.setCommitString(commit)
        QApplication.sendEvent(user.page, event)

    def preedit():
        layout = user.page.textCursor().block().layout()
        return layout.preeditAreaText(), layout.preeditAreaPosition()

    user.page.type("山上")
    stream = _stream(user)
    stream.insert("下")
    compose("x")
    stream.insert("了\n大")
    assert preedit() == ("x", 1) and not user.page.document().begin().layout().preeditAreaText()
    compose("xue")
    compose("", "雪")
    stream.insert("大")
    assert not stream.is_cut and not preedit()[0]
    stream.close()
    assert user.page.text() == "山上下了\n大大雪" and _tinted(user) == "下了\n大大"
    user.press("Ctrl+Z")
    assert user.page.text() == "山上下了\n大大"
