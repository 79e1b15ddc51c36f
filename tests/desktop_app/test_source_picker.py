"""Choosing and previewing the text to train on."""

import pytest

from engine.text.documents import Document

STORY = "Le café était fermé, et la pluie tombait déjà sur le vieux marché du village. " * 5
TABLE = "left,right\n" + "".join(f"The cat sat {n} times,A dog ran {n} miles\n" for n in range(20))


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "Stories"
    folder.mkdir()
    (folder / "a.txt").write_text(STORY + "  \n", encoding="cp1252")
    return folder


def _names(dialog):
    return [entry.path.name for entry in dialog.loader.loaded.entries]


def test_a_folder_lists_every_file_with_the_left_out_first(user, folder):
    (folder / "b.txt").write_bytes((folder / "a.txt").read_bytes())
    (folder / "c.txt").write_text("Another tale altogether.")
    (folder / "empty.txt").touch()
    user.will_pick(folder)
    user.menu("train_folder")
    dialog = user.dialog()
    preview = dialog.picker.preview
    assert _names(dialog) == ["b.txt", "empty.txt", "a.txt", "c.txt"]
    assert dialog.name.text() == "Stories"
    preview.table.selectRow(1)
    assert "empty.txt" in preview.excerpt.toPlainText()

    preview.table.selectRow(2)
    preview.remove_button.click()
    assert _names(user.dialog()) == ["empty.txt", "b.txt", "c.txt"]
    assert isinstance(dialog.loader.loaded.entries[1], Document)


def test_encoding_tidying_and_form_can_be_overridden(user, folder):
    user.drop(folder)
    picker = user.dialog().picker
    preview = picker.preview
    options = (preview.encoding, preview.cleaning_notes, picker.tidy, picker.form)
    assert preview.excerpt.toPlainText().strip() == STORY.strip()
    assert not any(option.isVisible() for option in options)
    picker.options_toggle.click()
    assert all(option.isVisible() for option in options)

    user.select(preview.encoding, preview.encoding.findData("cp1251"))
    picker.tidy.click()
    user.select(picker.form, picker.form.findData("lines"))
    user.dialog()
    assert preview.excerpt.toPlainText() == STORY.encode("cp1252").decode("cp1251") + "  \n"
    assert user.dialog().loader.loaded.corpus.form == "lines"


def test_an_unclear_column_is_asked_for(user, tmp_path):
    path = tmp_path / "posts.csv"
    path.write_text(TABLE)
    user.drop(path)
    dialog = user.dialog()
    preview = dialog.picker.preview
    assert not dialog.submit_button.isEnabled() and preview.column.isVisible()
    user.select(preview.column, preview.column.findText("right"))
    assert user.dialog().submit_button.isEnabled()
    assert preview.excerpt.toPlainText().startswith("A dog ran")


def test_cancelling_a_read_keeps_what_was_there(user, folder, prose_file):
    user.drop(folder)
    dialog = user.dialog()
    user.will_pick(prose_file)
    dialog.picker.preview.add_files_button.click()
    assert not dialog.submit_button.isEnabled()
    user.click("Cancel reading", dialog)
    assert _names(user.dialog()) == ["a.txt"] and dialog.submit_button.isEnabled()


@pytest.mark.parametrize("content", [None, b"", b" \n\n", b"Too short.", bytes(range(256)) * 9])
def test_a_useless_file_is_named(user, tmp_path, content):
    path = tmp_path / "useless.txt"
    if content is not None:
        path.write_bytes(content)
    user.drop(path)
    dialog = user.dialog()
    assert "useless.txt" in dialog.error_label.text() and not dialog.submit_button.isEnabled()


def test_a_bad_name_keeps_the_dialog_open(writer, model_name, folder):
    writer.drop(folder)
    dialog = writer.dialog()
    for name in (model_name, "../outside", ""):
        dialog.name.setText(name)
        dialog.submit_button.click()
        assert dialog.error_label.isVisible() and not writer.state.training.is_running
