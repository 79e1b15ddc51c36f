import textwrap
from dataclasses import replace
from pathlib import Path

import pytest

from engine.errors import UnderstudyError
from engine.text.assembly import assemble, printable
from engine.text.corpus import EOS
from engine.text.documents import Document
from engine.text.forms import guess_form

STORY = (Path(__file__).parents[2] / "inputs/same-story/expected.txt").read_text("utf-8").strip()
NAMES = [
    start + end
    for start in ("Ash", "Oak", "Elm", "Fen", "Mar")
    for end in ("by", "ton", "ham", "ley", "wick")
]
STANZA = "The keeper climbs the stairs at {},\nAnd trims the lamp again;\nThe gulls look on."
POEMS = [f"Night at {name}\n\n{STANZA.format(name)}\n\nAt {name} too\nit rains." for name in NAMES]
HAIKU = [f"fog over {name}\nand nobody is rowing\nthe bell carries on" for name in NAMES]
RECIPES = [
    f"{name} pie\n\nIngredients\n\n2 herrings\n1 onion\n\nMethod\n\nBake it as they do in {name}."
    for name in NAMES
]


def documents(*texts, name="{}.txt"):
    return [Document(Path(name.format(n)), text, len(text.split())) for n, text in enumerate(texts)]


def items(corpus):
    *found, rest = corpus.data.decode().split(EOS)
    assert not rest
    return found


@pytest.mark.parametrize(
    "files",
    [
        documents(STORY),
        documents("\n".join([STORY.replace("\n\n", "\n")] * 20)),
        documents("\n".join([textwrap.fill(STORY, 70)] * 5)),
        documents("\n\n* * *\n\n".join([f"{STORY}\n\n{STORY}"] * 10)),
        documents("\n\n".join(f"{NAMES[n % 3]}:\n{STANZA.format(n)}" for n in range(60))),
        documents("\n".join(map(STANZA.format, NAMES))),
        documents("\n\n".join(map(STANZA.format, NAMES[:6]))),
        documents(Path(textwrap.__file__).read_text("utf-8")),
        documents(*[f"def f{n}(a):\n    b = a + {n}\n    return b" for n in range(20)]),
        documents(*[STORY * 8] * 12),
        documents(*[STORY] * 12, name="chapter-{}.txt"),
    ],
    ids=str.split("story paragraphs wrapped scenes play epic poem program programs long chapters"),
)
def test_continuous_text(files):
    assert guess_form(files) == "text"


@pytest.mark.parametrize(
    "lines",
    [
        NAMES,
        [f"The Last Lighthouse of {name}" for name in NAMES],
        [f"Never lend a ladder to a man from {name}." for name in NAMES],
    ],
)
def test_one_item_a_line(lines):
    corpus = assemble(documents("\n".join(lines)))
    assert (corpus.form, items(corpus)) == ("lines", lines)
    assert printable(corpus) == "\n".join(lines) + "\n"
    assert guess_form(documents(*["\n".join(lines * 4)] * 3)) == "lines"


@pytest.mark.parametrize(
    "separator", ["\n\n", "\n\n\n", "\n\n\n\n", "\n\n* * *\n\n", "\n%\n", None]
)
@pytest.mark.parametrize("blocks", [POEMS, HAIKU, RECIPES], ids=["poems", "haiku", "recipes"])
def test_one_item_a_block_or_file(blocks, separator):
    corpus = assemble(documents(separator.join(blocks)) if separator else documents(*blocks))
    assert (corpus.form, items(corpus)) == ("blocks", blocks)
    assert printable(corpus) == "\n\n".join(blocks) + "\n"


def test_one_item_a_row():
    rows = ("Fog.\n\nMore fog.", "Herrings.")
    table = replace(documents("\n\n".join(rows))[0], rows=rows)
    assert items(assemble([table], minimum=0)) == list(rows)


def test_any_form_can_be_forced():
    names = documents("\n".join(NAMES))
    story = documents(STORY)
    assert items(assemble(names, form="blocks")) == NAMES
    assert EOS.encode() not in assemble(names, form="text").data
    assert assemble(names, verbatim=True).data.decode() == names[0].text
    assert items(assemble(story, form="lines")) == STORY.split("\n\n")
    assert items(assemble(story, form="blocks")) == STORY.split("\n\n")


def test_documents_are_joined_by_a_blank_line_and_their_offsets_kept():
    corpus = assemble(documents("Zoë\n", "a\0 b"), minimum=0)
    assert printable(corpus) == "Zoë\n\na b\n"
    assert corpus.sources == (("0.txt", 0), ("1.txt", 6))
    assert corpus.words == 3


def test_too_little_text_says_how_much_is_needed():
    with pytest.raises(UnderstudyError, match=r"“0.txt” is too short: 5 characters.* 100 char"):
        assemble(documents("Hello"))
