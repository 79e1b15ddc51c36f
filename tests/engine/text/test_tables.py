import json
from pathlib import Path

import pytest

from engine.text.documents import ReadProgress, Source
from engine.text.reading import read_sources

LISTS = Path(__file__).parents[2] / "inputs/lists"
A = "Fog again and the gulls are walking."
B = "Sold a ladder, bought herrings."


@pytest.fixture
def read(tmp_path):
    def read(text, name="posts.csv", column=None):
        (tmp_path / name).write_text(text, "utf-8")
        events = read_sources([Source(tmp_path / name, column=column)])
        return next(event for event in events if not isinstance(event, ReadProgress))

    return read


@pytest.mark.parametrize("name", ["posts-comma.csv", "posts-excel.csv", "posts.jsonl"])
def test_exports_give_their_posts(name, read):
    expected = json.loads((LISTS / "posts-expected.json").read_text("utf-8"))
    assert list(read((LISTS / name).read_text("utf-8"), name).rows) == expected


@pytest.mark.parametrize(
    "text",
    [
        f"id\tSaid\n1\t{A}\n2\t{B}",
        f"id|Said\n1|{A}\n2|{B}",
        f"sep=;\nDatum;Beitrag\n1,5;{A}\n2,5;{B}",
        f'2024-03-01,{A}\n2024-03-02,"{B}"',
        f"1;{A}\n2;{B}",
        f'My posts,,\nExported:,today,\n,,\nDay,Likes,Said\n1,2,{A}\n,,\n3,4,"{B}"\nTotal,6,',
        f'id, text\n1, "{A}"\n2, "{B}"',
        f"id,text\n1,{A}\nid,text\n2,{B}",
        f',text\n0,{A}\n1,"{B}"',
        f'url,said\nhttps://example.org/{"a" * 90},{A}\nhttps://example.org/{"b" * 90},"{B}"',
        f"text\n{A}\n{B}",
        f'{A}\n"{B}"',
        f"{A}\n{B}",
    ],
)
def test_the_text_column_is_found_in_any_layout(text, read):
    assert read(text).rows == (A, B)


def test_quotes_and_huge_cells_survive(read):
    assert read(f'id\ttext\n1\t"No," she said.\n2\t{A}').rows == ('"No," she said.', A)
    assert read(f'id,text\n1,"Say \\"no\\"."\n2,{A}').rows == ('Say "no".', A)
    assert read(f"id,text\n1,{A * 10_000}").rows == (A * 10_000,)


def test_an_unclosed_quote_is_refused_with_its_line(read):
    assert "line 3" in read(f'id,text\n1,{A}\n2,"{B}\n3,{A}').reason


def test_the_user_is_asked_when_the_column_is_not_obvious(read):
    text = f"question;answer\n{A};{B}\n{B};{A}"
    assert read(text).columns == read(text, column="other").columns == ("question", "answer")
    document = read(text, column="Answer")
    assert (document.column, document.rows) == ("answer", (B, A))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (json.dumps([A, B], indent=1), "a.json"),
        (json.dumps({"tags": ["a"], "posts": [{"id": 1, "text": A}, {"text": B}]}), "a.json"),
        ("\n".join(json.dumps({"post": {"by": "Z", "said": text}}) for text in (A, B)), "a.txt"),
    ],
)
def test_json_shapes(text, name, read):
    assert read(text, name).rows == (A, B)


def test_rows_that_are_left_out_are_counted(read):
    document = read('{"text": "a\\u0000\\ud83d"}\n{"text": null}\n{"tex', "a.jsonl")
    assert document.rows == ("a\ufffd",)
    assert document.losses == ("Left out 1 damaged line", "Left out 1 row with no text")
