"""Generated text on its way into the page."""

from engine.library.shelf import Library


def _start_a_long_generation(user):
    user.window.writing.length.setCurrentText("Until I stop it")
    before = user.page.text()
    user.press("Ctrl+Return")
    user.wait(lambda: user.page.text() != before)


def test_each_generation_is_one_undo_step(writer):
    history = [""]
    for step in (lambda: writer.type("It was"), writer.generate, writer.generate):
        step()
        history.append(writer.page.text())
    writer.type("x")
    for text in reversed(history):
        writer.press("Ctrl+Z")
        assert writer.page.text() == text


def test_a_selection_is_continued_and_not_replaced(writer):
    writer.type("Keep this")
    writer.press("Ctrl+A")
    writer.generate()
    assert writer.page.text().startswith("Keep this")


def test_the_prompt_is_never_half_an_emoji(user):
    user.page.insertPlainText("😀😀😀")
    assert user.page.text_before(6, 5) == "😀😀"


def test_escape_undo_and_a_new_page_each_end_a_stream(writer):
    _start_a_long_generation(writer)
    writer.press("Esc")
    assert not writer.window.author.running
    stopped = writer.page.text()

    _start_a_long_generation(writer)
    writer.press("Ctrl+Z")
    assert not writer.window.author.running and writer.page.text() == stopped

    _start_a_long_generation(writer)
    writer.will_answer("Don't Save")
    writer.menu("new")
    assert not writer.window.author.running and writer.page.text() == ""


def test_a_seed_repeats(writer):
    writer.window.writing.advanced.seed.setValue(0)
    writer.generate()
    first = writer.page.text()
    writer.press("Ctrl+Z")
    writer.generate()
    assert writer.page.text() == first


def test_a_model_that_changed_on_disk_is_read_again(writer, model_name):
    writer.generate()
    Library().find(model_name).write_bytes(b"ruined")
    writer.generate()
    assert "damaged" in writer.notices
