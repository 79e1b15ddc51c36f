"""A stream's place, tint and undo step, whatever the user does while it runs."""

from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PySide6.QtCore import Qt
from PySide6.QtGui import QInputMethodEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from desktop_app.core.document.spans import utf16_length
from desktop_app.core.generation.generated_text import Generation
from desktop_app.core.generation.inserter import StreamInserter

PIECES = st.text("AB🎈\n", min_size=1, max_size=4)
STEPS = st.one_of(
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
    tint = user.state.generation.ranges.register(Generation(Path(), "text"))
    return StreamInserter(user.buffer, tint, (position, position))


def _tinted(user):
    return "".join(user.text_of(each) for each in user.state.generation.ranges.all)


def test_a_stream_keeps_its_place_and_stays_one_step(user):
    user.buffer.load("😀 start|end")
    user.buffer.select(8, 8)
    stream = _stream(user)
    stream.insert(" one🎈")
    user.type("typed")
    stream.insert(" two")
    user.press("Ctrl+Home")
    user.page.type_text("🙂🙂")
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
        assert user.buffer.text() == text
        user.press("Ctrl+Z")
    assert not user.window.isWindowModified()


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(PIECES, st.lists(STEPS, min_size=3, max_size=14))
def test_any_edits_leave_the_generation_one_step(user, first, steps):
    page = user.page
    user.buffer.load("x😀\nyy")
    user.buffer.select(4, 4)
    stream = _stream(user)
    written = ""
    for kind, text in [("piece", first), *steps]:
        if kind == "piece":
            written += "" if stream.is_interrupted else text
            stream.insert(text)
        elif kind == "paste":
            page.type_text(text)
        else:
            held = Qt.ShiftModifier if kind == "select" else Qt.NoModifier
            QTest.keyClick(page, getattr(Qt.Key, f"Key_{text}"), held)
    before = user.buffer.text(), _tinted(user), page.textCursor().position()
    stream.close()
    assert (user.buffer.text(), _tinted(user), page.textCursor().position()) == before
    assert set(_tinted(user)) <= set(written)
    assert [each for each in user.buffer.text() if each in "AB🎈"] == list(
        _tinted(user).replace("\n", "")
    )

    history = []
    while page.document().isUndoAvailable():
        history.append(user.buffer.text())
        page.undo()
    assert history[-1] == f"x😀\n{written}yy"
    assert user.buffer.text() == "x😀\nyy" and not _tinted(user)
    while page.document().isRedoAvailable():
        page.redo()
    assert (user.buffer.text(), _tinted(user)) == before[:2]


def test_the_users_own_text_is_never_tinted(user):
    stream = _stream(user)
    stream.insert("one two three four")
    stream.close()
    user.buffer.select(0, 3)
    user.type("1")
    user.buffer.select(2, 5)
    QApplication.clipboard().setText("2")
    user.press("Ctrl+V")
    user.buffer.select(4, 9)
    event = QInputMethodEvent()
    event.setCommitString("三")
    QApplication.sendEvent(user.page, event)
    end = utf16_length(user.buffer.text())
    user.buffer.select(end, end)
    user.press("Backspace")
    user.type("l")
    assert user.buffer.text() == "1 2 三 foul" and _tinted(user) == "   fou"


def test_the_clipboard_gets_the_exact_text_and_no_tint(user):
    stream = _stream(user)
    text = "no\u00a0break\u2028😀\n\u202fhere"
    stream.insert(text)
    stream.close()
    user.press("Ctrl+A")
    user.press("Ctrl+X")
    assert QApplication.clipboard().mimeData().formats() == ["text/plain"]
    user.press("Ctrl+V")
    assert user.buffer.text() == text


def test_composing_a_word_in_the_same_paragraph_leaves_a_stream_running(user):
    def compose(preedit, commit=""):
        event = QInputMethodEvent(preedit, [])
        event.setCommitString(commit)
        QApplication.sendEvent(user.page, event)

    def preedit():
        layout = user.page.textCursor().block().layout()
        return layout.preeditAreaText(), layout.preeditAreaPosition()

    user.page.type_text("山上")
    stream = _stream(user)
    stream.insert("下")
    compose("x")
    stream.insert("了\n大")
    assert preedit() == ("x", 1) and not user.page.document().begin().layout().preeditAreaText()
    compose("xue")
    compose("", "雪")
    stream.insert("大")
    assert not stream.is_interrupted and not preedit()[0]
    stream.close()
    assert user.buffer.text() == "山上下了\n大大雪" and _tinted(user) == "下了\n大大"
    user.press("Ctrl+Z")
    assert user.buffer.text() == "山上下了\n大大"
