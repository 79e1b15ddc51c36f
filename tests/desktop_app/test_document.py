"""Opening and saving change nothing but what the user changed."""

import errno
import os
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_app.core.document import line_endings, saving, text_file
from desktop_app.core.document.line_endings import normalise_line_endings, restore_line_endings
from engine.errors import UnderstudyError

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
    path = tmp_path / "story.txt"
    path.write_bytes(text.encode(encoding))
    user.open(path)
    user.press("Ctrl+Home")
    user.type("New ")
    user.press("Ctrl+S")
    assert path.read_bytes() == f"New {text}".encode(encoding)


def test_new_lines_end_as_the_file_does(user, tmp_path):
    path = tmp_path / "story.txt"
    path.write_bytes(b"a\r\nb\r\nc\nd")
    user.open(path)
    user.press("Ctrl+Home")
    user.press("Shift+Return")
    user.menu("save")
    assert path.read_bytes() == b"\r\na\r\nb\r\nc\nd"


def test_a_character_beyond_the_encoding_switches_to_utf8(user, tmp_path):
    path = tmp_path / "story.txt"
    path.write_bytes(FRENCH.encode("cp1252"))
    user.open(path)
    user.page.insertPlainText("雪")
    user.menu("save")
    assert path.read_bytes() == f"{FRENCH}雪".encode() and "UTF-8" in user.notices


def test_a_document_is_never_saved_over(user, tmp_path):
    original = rb"{\rtf1\ansi Once upon a time\par}"
    path = tmp_path / "novel.rtf"
    path.write_bytes(original)
    with zipfile.ZipFile(disguised := tmp_path / "novel.bak", "w") as archive:
        archive.writestr("word/document.xml", "")
    user.open(path)
    assert user.buffer.text().strip() == "Once upon a time"
    for target in (path, disguised, tmp_path / "new.docx"):
        user.will_pick(target)
        user.menu("save")
        assert f"“{target.name}” is not a plain text file" in user.notices
    assert path.read_bytes() == original and zipfile.is_zipfile(disguised)

    copy = tmp_path / "novel.txt"
    user.will_pick(copy)
    user.menu("save")
    assert copy.read_text().strip() == "Once upon a time"


@pytest.mark.parametrize("content", [None, b"\x89PNG\r\n\x1a\n" + bytes(range(256))])
def test_a_file_that_cannot_be_opened_leaves_the_page_alone(user, tmp_path, content):
    path = tmp_path / "odd.txt"
    if content:
        path.write_bytes(content)
    user.type("Mine")
    user.open(path)
    assert "odd.txt" in user.notices and user.buffer.text() == "Mine"


@pytest.fixture
def story(user, tmp_path):
    path = tmp_path / "story.txt"
    path.write_text("Old")
    user.open(path)
    user.press("Home")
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
    copy = story.with_name("copy.txt")
    user.will_pick(copy)
    user.will_answer("Save a Copy…")
    user.menu("save")
    assert (story.read_text(), copy.read_text()) == ("Theirs", "Mine Old")


def test_outside_changes_are_noticed_as_they_happen(user, story):
    user.menu("save")
    story.write_text("Theirs")
    user.click("Reload")
    user.wait(lambda: user.buffer.text() == "Theirs")
    story.unlink()
    user.wait(lambda: "deleted" in user.notices)
    assert user.window.isWindowModified()


def test_a_text_dropped_on_the_page_opens(user, story):
    user.menu("save")
    other = story.with_name("other.txt")
    other.write_text("Other")
    user.drop(other, on=user.page.viewport())
    user.wait(lambda: user.buffer.text() == "Other")


def test_a_file_opens_where_it_was_left_or_else_at_its_end(launch, tmp_path):
    path = tmp_path / "story.txt"
    path.write_text("Title\n\n" + "😀 A line.\n" * 500, "utf-8")
    user = launch()
    user.open(path)
    assert user.page.textCursor().atEnd()
    user.buffer.select(2207, 2207)
    assert user.window.close()

    user = launch()
    user.open(path)
    assert user.page.textCursor().position() == 2207
    assert user.page.viewport().rect().contains(user.page.cursorRect())
    user.menu("new")
    path.write_text("Another story altogether.\n" * 500)
    user.open(path)
    assert user.page.textCursor().atEnd()


@pytest.mark.parametrize("way", ["open", "reload"])
def test_an_edit_that_is_saved_on_the_way_to_opening_its_file_stays(user, story, way):
    if way == "open":
        user.will_answer("Save")
        user.menu("open")
    else:
        story.write_text("Theirs")
        user.wait(lambda: "another program" in user.notices)
        user.will_answer("Save", "Replace Its Changes")
        user.click("Reload")
    user.wait(lambda: not user.window.isWindowModified())
    assert user.buffer.text() == story.read_text() == "Mine Old"
    assert not user.state.document.file.changed_on_disk() and not user.notices


@pytest.mark.skipif(not hasattr(os, "setxattr"), reason="It needs Linux's extended attributes")
@pytest.mark.parametrize("kept", ["link", "owner", "attribute"])
def test_saving_keeps_links_the_owner_and_extended_attributes(user, story, kept):
    try:
        if kept == "link":
            os.link(story, story.with_name("link.txt"))
        elif kept == "owner":
            os.chown(story, 1234, 5678)
        else:
            os.setxattr(story, "user.xdg.tags", b"novel")
    except OSError as error:
        pytest.skip(f"this user or disk cannot set it: {error}")

    def describe():
        status = story.stat()
        attributes = {name: os.getxattr(story, name) for name in os.listxattr(story)}
        return status.st_nlink, status.st_uid, status.st_gid, attributes, {*story.parent.iterdir()}

    before = describe()
    user.menu("save")
    assert story.read_text() == "Mine Old" and describe() == before


@pytest.mark.parametrize("failures", [1, 2])
def test_a_failed_save_in_place_leaves_the_old_text_recoverable(tmp_path, monkeypatch, failures):
    path = tmp_path / "story.txt"
    path.write_bytes(b"The old text")
    os.link(path, tmp_path / "link")
    left = [failures]
    overwrite = saving._overwrite

    def failing(target, data):
        if target == path and left[0]:
            left[0] -= 1
            path.write_bytes(data[:2])
            raise OSError(errno.EIO, "Input/output error")
        overwrite(target, data)

    monkeypatch.setattr(saving, "_overwrite", failing)
    with pytest.raises(UnderstudyError, match="Input/output error") as raised:
        saving.write_document(path, b"New")
    [whole] = [each for each in tmp_path.glob("*.txt") if each.read_bytes() == b"The old text"]
    assert (whole == path) == (failures == 1) and whole.name in str(raised.value)


def test_a_folder_that_was_moved_is_not_made_again_and_the_error_goes_once_saved(user, tmp_path):
    path = tmp_path / "novel" / "story.txt"
    path.parent.mkdir()
    path.write_text("Old")
    user.open(path)
    user.type(" and new")
    moved = path.parent.rename(tmp_path / "moved")
    user.menu("save")
    assert "its folder" in user.notices and not path.parent.exists()
    user.will_pick(moved / "story.txt")
    user.menu("save_as")
    assert (moved / "story.txt").read_text() == "Old and new" and not user.notices


def test_an_error_in_opening_goes_once_a_file_has_opened(user, prose_file):
    user.open(prose_file.with_name("missing.txt"))
    assert user.notices
    user.open(prose_file)
    user.wait(lambda: user.buffer.text())
    assert not user.notices


@pytest.mark.parametrize(
    ("typed", "name"),
    [("story", "story.txt"), ("Mr. Bell", "Mr. Bell.txt"), ("1.2", "1.2.txt"), ("a.md", "a.md")],
)
def test_save_as_adds_an_extension(user, tmp_path, typed, name):
    user.type("Mine")
    user.will_pick(tmp_path / typed)
    user.menu("save_as")
    assert (tmp_path / name).read_text() == "Mine"


def test_the_added_extension_replaces_nothing_unasked(user, story):
    user.will_pick(story.with_suffix(""))
    for answer, text in ("Cancel", "Old"), ("Replace", "Mine Old"):
        user.will_answer(answer)
        user.menu("save_as")
        assert story.read_text() == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-32"])
@pytest.mark.parametrize("line", ["雪雪雪\n", "😀😀😀\n", "abc\n"])
def test_the_limit_counts_characters(tmp_path, monkeypatch, line, encoding):
    monkeypatch.setattr(text_file, "MAX_CHARACTERS", 400)
    path = tmp_path / "long.txt"
    path.write_bytes((line * 100).encode(encoding))
    assert text_file.read_text_file(path).text == line * 100
    path.write_bytes((line * 101).encode(encoding))
    with pytest.raises(UnderstudyError, match="too long"):
        text_file.read_text_file(path)


@given(st.lists(st.sampled_from(["\n", "\r\n", "\u2029"]), min_size=8, max_size=30), st.data())
def test_each_line_that_is_left_keeps_its_end(ends, data):
    lines = [f"line {number}{end}" for number, end in enumerate(ends)]
    left = data.draw(st.lists(st.sampled_from(lines), unique=True))
    assert restore_line_endings("".join(lines), normalise_line_endings("".join(left))) == "".join(
        left
    )


@given(st.text("ab\r\n", max_size=30), st.text("ab\n", max_size=30))
def test_putting_line_ends_back_never_changes_the_text(stored, text):
    assert normalise_line_endings(restore_line_endings(stored, text)) == text
    assert restore_line_endings(stored, normalise_line_endings(stored)) == stored


def test_line_ends_survive_a_replace_all_with_a_few_comparisons_a_line(monkeypatch):
    ends = ["\r\n" if number % 7 else "\n" for number in range(20_000)]
    lines = [f"{'the cat' if n % 2 else 'a dog'} {n % 5000}{end}" for n, end in enumerate(ends)]
    stored = "".join(lines)
    compared = []
    monkeypatch.setattr(line_endings, "eq", lambda a, b: compared.append(a) or a == b)
    edited = restore_line_endings(stored, normalise_line_endings(stored).replace("cat", "fox"))
    assert edited == stored.replace("cat", "fox") and len(compared) <= 2 * len(lines)
