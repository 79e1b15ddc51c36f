"""Opening and saving change nothing but what the user changed."""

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
