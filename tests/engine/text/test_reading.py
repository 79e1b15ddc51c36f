import os
import subprocess
import sys
from pathlib import Path

import pytest

from engine.errors import UnderstudyError
from engine.text import reading
from engine.text.documents import Document, ReadProgress, Skipped, Source
from engine.text.reading import ENCODINGS, read_sources, read_verbatim

INPUTS = Path(__file__).parents[2] / "inputs"
STORY = (INPUTS / "same-story/expected.txt").read_text("utf-8").strip()
posix_only = pytest.mark.skipif(os.name != "posix", reason="Needs links and pipes")


def read(path, *, verbatim=False, **overrides):
    events = read_sources([Source(path, **overrides)], verbatim=verbatim)
    return [event for event in events if not isinstance(event, ReadProgress)]


@pytest.mark.parametrize("path", sorted((INPUTS / "same-story").iterdir()), ids=lambda p: p.name)
def test_every_format_gives_the_same_story_whatever_its_name(path, tmp_path):
    renamed = tmp_path / "story.dat"
    renamed.write_bytes(path.read_bytes())
    for document in read(path) + read(renamed):
        assert (document.text, document.words) == (STORY, 183)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("empty.txt", "is empty"),
        ("blank.txt", "only blank lines"),
        ("cut-short.docx", "damaged"),
        ("picture.txt", "a picture"),
        ("scanned.pdf", "a scan"),
        ("missing.txt", "does not exist"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(name, cause):
    (skipped,) = read(INPUTS / "refused" / name)
    assert name in skipped.reason
    assert cause in skipped.reason


@pytest.mark.parametrize(
    ("text", "codec"),
    [
        ("Смотрительница маяка вела счета в старой тетради, и никто их не читал.", "cp1251"),
        ("灯台守は古い帳面に毎日の油の量を書きつけていた。", "cp932"),
        ("守塔的人把账记在一本旧簿子上，因为新的那本早已掉进了海里。", "gbk"),
        ("plain " * 50_000 + "and then, at last, “a café”", "cp1252"),
    ],
    ids=["Russian", "Japanese", "Chinese", "a late accent"],
)
def test_old_encodings_are_detected(text, codec, tmp_path):
    (tmp_path / "a").write_bytes(text.encode(codec))
    assert read(tmp_path / "a")[0].text == text


def test_the_user_can_choose_any_encoding(tmp_path):
    (tmp_path / "a").write_bytes(b"caf\xe9")
    assert read(tmp_path, encoding="cp1251")[0].text == "cafй"
    assert read(tmp_path, encoding="utf-8")[0].cleaning_notes == ("Found 1 unreadable character",)
    assert "not an encoding" in read(tmp_path, encoding="klingon")[0].reason
    assert all(read(tmp_path, encoding=codec)[0].encoding == codec for _, codec in ENCODINGS)


def test_verbatim_only_decodes_and_normalises_line_ends(tmp_path):
    for name in ("a.md", "b.csv"):
        (tmp_path / name).write_bytes("\ufeff\r\n# e\u0301,b  \rc\r\n".encode())
    documents = read(tmp_path, verbatim=True)
    assert [document.text for document in documents] == ["\n# e\u0301,b  \nc\n"] * 2
    assert read_verbatim(tmp_path / "a.md") == "\n# e\u0301,b  \nc\n"
    assert read_verbatim(INPUTS / "refused/empty.txt") == ""


@pytest.mark.parametrize("name", ["refused/picture.txt", "same-story/story.docx", "lists", "no"])
def test_read_verbatim_refuses_what_is_not_plain_text(name):
    with pytest.raises(UnderstudyError, match=Path(name).name):
        read_verbatim(INPUTS / name)


def test_a_folder_is_read_in_natural_order_without_hidden_files_or_duplicates(tmp_path):
    (tmp_path / "more").mkdir()
    for name in ("10.txt", "2.txt", ".hidden", "~$lock.docx", "Thumbs.db"):
        (tmp_path / name).write_text(name)
    (tmp_path / "more/2.txt").write_text("2.txt")
    two, ten, copy = read(tmp_path)
    assert (two.text, ten.text, copy.duplicate) == ("2.txt", "10.txt", True)
    assert copy.reason == f"“{Path('more/2.txt')}” is a duplicate of “2.txt”."


@posix_only
def test_links_pipes_and_empty_folders_are_listed(tmp_path):
    (tmp_path / "a").symlink_to(tmp_path)
    (tmp_path / "b").symlink_to(tmp_path / "b")
    os.mkfifo(tmp_path / "c")
    (tmp_path / "d").mkdir()
    for skipped, cause in zip(read(tmp_path), ["loops", "loops", "pipe", "no files"], strict=True):
        assert cause in skipped.reason


def test_a_file_that_vanishes_midway_is_listed(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(name)
    events = read_sources([Source(tmp_path)])
    next(event for event in events if isinstance(event, Document))
    (tmp_path / "b").unlink()
    reasons = [event.reason for event in events if isinstance(event, Skipped)]
    assert reasons == ["“b” does not exist, or has been moved."]


def test_too_much_text_is_refused_before_any_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "SIZE_LIMIT", 1500)
    for name in "ab":
        (tmp_path / name).write_text(name * 1000)
    with pytest.raises(UnderstudyError, match="more than 1 GB"):
        next(
            event
            for event in read_sources([Source(tmp_path)])
            if not isinstance(event, ReadProgress)
        )


def test_progress_rises_inside_a_large_file(tmp_path):
    (tmp_path / "a").write_text(f"{STORY}\n\n" * 2000, "utf-8")
    events = read_sources([Source(tmp_path / "a")])
    fractions = [e.done / e.total for e in events if isinstance(e, ReadProgress) and e.total]
    assert fractions == sorted(fractions)
    assert len(set(fractions)) > 10
    assert fractions[-1] == 1


def test_importing_loads_no_library():
    libraries = {"chardet", "docx", "lxml", "markdown_it", "odfdo", "pypdfium2", "torch"}
    code = f"import sys, engine.text.reading; assert not {libraries} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=INPUTS.parents[1])
