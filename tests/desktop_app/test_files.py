"""Opening and saving change nothing but what the user changed."""

import errno
import os
import zipfile

import pytest

FRENCH = "Le café était fermé, et la pluie tombait déjà sur le marché.\r\nVoilà l’été.\r\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("", "utf-8"),
        ("one\r\ntwo\r\n", "utf-8-sig"),
        ("one\rtwo", "utf-8"),
        ("mixed\r\nends\nof\rall\u2029kinds\n\n", "utf-8"),
        ("no\u00a0break\u2028soft\u00ad\ufffc\ufdd0\x0c\t😀 e\u0301  \n", "utf-8"),
        ("wide 😀\r\n", "utf-16"),
        (FRENCH, "cp1252"),
    ],
)
def test_saving_keeps_every_byte(user, tmp_path, text, encoding):
    (path := tmp_path / "story.txt").write_bytes(text.encode(encoding))
    user.open(path)
    user.type("New ")
    user.press("Ctrl+S")
    assert path.read_bytes() == f"New {text}".encode(encoding)


def test_new_lines_end_as_the_file_does(user, tmp_path):
    (path := tmp_path / "story.txt").write_bytes(b"a\r\nb\r\nc\nd")
    user.open(path)
    user.press("Shift+Return")
    user.menu("save")
    assert path.read_bytes() == b"\r\na\r\nb\r\nc\nd"


def test_a_character_beyond_the_encoding_switches_to_utf8(user, tmp_path):
    (path := tmp_path / "story.txt").write_bytes(FRENCH.encode("cp1252"))
    user.open(path)
    user.page.insertPlainText("雪")
    user.menu("save")
    assert path.read_bytes() == f"雪{FRENCH}".encode() and "UTF-8" in user.notices


def test_a_document_is_never_saved_over(user, tmp_path):
    (path := tmp_path / "novel.rtf").write_bytes(original := rb"{\rtf1\ansi Once upon a time\par}")
    with zipfile.ZipFile(disguised := tmp_path / "novel.bak", "w") as archive:
        archive.writestr("word/document.xml", "")
    user.open(path)
    assert user.page.text().strip() == "Once upon a time"
    for target in (path, disguised, tmp_path / "new.docx"):
        user.will_pick(target)
        user.menu("save")
        assert f"“{target.name}” is not a plain text file" in user.notices
    assert path.read_bytes() == original and zipfile.is_zipfile(disguised)

    user.will_pick(copy := tmp_path / "novel.txt")
    user.menu("save")
    assert copy.read_text().strip() == "Once upon a time"


@pytest.mark.parametrize("content", [None, b"\x89PNG\r\n\x1a\n" + bytes(range(256))])
def test_a_file_that_cannot_be_opened_leaves_the_page_alone(user, tmp_path, content):
    path = tmp_path / "odd.txt"
    if content:
        path.write_bytes(content)
    user.type("Mine")
    user.open(path)
    assert "odd.txt" in user.notices and user.page.text() == "Mine"


@pytest.fixture
def story(user, tmp_path):
    (path := tmp_path / "story.txt").write_text("Old")
    user.open(path)
    user.type("Mine ")
    return path


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
def test_saving_keeps_permissions(user, story):
    story.chmod(0o640)
    user.menu("save")
    assert story.read_text() == "Mine Old" and story.stat().st_mode & 0o777 == 0o640


def test_a_full_disk_leaves_the_old_file_whole(user, story, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    user.menu("save")
    assert story.read_text() == "Old" and not list(story.parent.glob("*.tmp"))
    assert "No space" in user.notices and user.window.isWindowModified()


def test_saving_asks_before_it_replaces_an_outside_change(user, story):
    story.write_text("Theirs")
    user.will_answer("Cancel")
    user.menu("save")
    assert story.read_text() == "Theirs"
    user.will_answer("Replace Its Changes")
    user.menu("save")
    assert story.read_text() == "Mine Old"

    story.write_text("Theirs")
    user.will_pick(copy := story.with_name("copy.txt"))
    user.will_answer("Save a Copy…")
    user.menu("save")
    assert (story.read_text(), copy.read_text()) == ("Theirs", "Mine Old")


def test_outside_changes_are_noticed_as_they_happen(user, story):
    user.menu("save")
    story.write_text("Theirs")
    user.click("Reload")
    user.wait(lambda: user.page.text() == "Theirs")
    story.unlink()
    user.wait(lambda: "deleted" in user.notices)
    assert user.window.isWindowModified()


def test_a_text_dropped_on_the_page_opens(user, story):
    user.menu("save")
    (other := story.with_name("other.txt")).write_text("Other")
    user.drop(other, on=user.page.viewport())
    user.wait(lambda: user.page.text() == "Other")
