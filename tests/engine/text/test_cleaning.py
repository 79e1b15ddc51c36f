import textwrap
from pathlib import Path

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from engine.text.cleaning import clean_text
from engine.text.heuristics import count_words
from engine.text.progress import run_to_completion

STORY = (Path(__file__).parents[2] / "inputs/same-story/expected.txt").read_text("utf-8").strip()
PARAGRAPHS = STORY.split("\n\n")
RUSSIAN = (
    "Смотрительница маяка много лет подряд вела все счета в старой тетради, "
    "потому что книга утонула вместе с лодкой. "
    "Инспектор перелистал каждую страницу дважды и нашёл там масло, селёдку и маленького кита. "
    "Про кита он не сказал ни слова, а утром подписал тетрадь и уехал первым пароходом."
)
CHINESE = (
    "守塔的人把账记在一本旧簿子上，因为新的那本早已掉进了海里。检查员把每一页都翻了两遍，"
    "看见了灯油和鲱鱼，还有一条画得很小的鲸鱼。他什么也没有说，第二天早上签了字就坐船走了。"
) * 3
POEM = """\
The keeper climbs the hundred stairs to trim the lamp again at night,
And counts the ships that never come and marks them in the book,
While all the gulls along the rail are arguing about the light,
And no one on the mainland ever lifts his head to look."""


def cleaned(text):
    return run_to_completion(clean_text(text, notes=[]))


def wrapped(paragraphs, width, between="\n\n", **options):
    return between.join(textwrap.fill(paragraph, width, **options) for paragraph in paragraphs)


@pytest.mark.parametrize("width", [45, *range(60, 101, 4)])
@pytest.mark.parametrize("paragraphs", [PARAGRAPHS, [RUSSIAN] * 2, [CHINESE] * 2])
def test_wrapped_prose_is_joined(paragraphs, width):
    assert cleaned(wrapped(paragraphs, width)) == "\n\n".join(paragraphs)


@pytest.mark.parametrize("indent", ["    ", "\t", "\u3000\u3000"])
@pytest.mark.parametrize("paragraphs", [PARAGRAPHS, [CHINESE] * 3])
def test_an_indent_starts_a_paragraph(paragraphs, indent):
    text = wrapped(paragraphs, 66, "\n", initial_indent=indent)
    assert cleaned(text) == "\n".join(indent + paragraph for paragraph in paragraphs)


@pytest.mark.parametrize(
    "kept",
    [
        POEM,
        textwrap.indent("\n".join(POEM.split("\n")[1:3]), "  "),
        "fog on the water\nand nobody rowing\nthe bell goes on",
        "- lamp oil, three casks, to be left at the foot of the steps by the boat\n- a ladder",
        "    total = sum(cask.price for cask in ledger if cask.month == this_month)\n    go(total)",
    ],
)
def test_verse_lists_and_code_keep_their_lines_alone_and_amid_prose(kept):
    assert cleaned(kept) == kept
    prose = wrapped(PARAGRAPHS, 72)
    assert cleaned(f"{prose}\n\n{kept}\n\n{prose}") == f"{STORY}\n\n{kept}\n\n{STORY}"


@pytest.mark.parametrize(
    "text",
    [
        "\n".join([POEM.lower()] * 5),
        "\n".join(["海上孤灯照夜潮，塔前群鸟立寒礁。年来账簿无人问，只画长鲸慰寂寥。"] * 12),
        "\n".join(
            f"lamp {n:03} was lit at dusk. It burned until the morning came" for n in range(50)
        ),
        Path(textwrap.__file__).read_text("utf-8").strip(),
    ],
    ids=["lower-case verse", "Chinese verse", "log", "program"],
)
def test_lines_of_even_length_are_not_always_wrapped(text):
    assert cleaned(text) == text


def test_dehyphenation_applies_only_to_a_hyphenated_text():
    text = wrapped(PARAGRAPHS, 70)
    split = text.replace("the\nproper", "the in-\nspector").replace("lamp\noil", "lad-\nder")
    assert "because the inspector one" in cleaned(split)
    assert "found lamp-oil at" in cleaned(text.replace("lamp\noil", "lamp-\noil"))


def test_characters_are_normalised_and_the_changes_noted():
    notes = []
    text = "\n\ufeffZoe\u0308 \r\n\tke\0pt\x1a\fit\xa0\rso\n\n"
    assert run_to_completion(clean_text(text, notes)) == "Zoë\n\tkept\nit\nso"
    assert len(notes) == 3


def test_gutenberg_boilerplate_goes_and_the_writing_around_it_stays():
    book = (
        "The Project Gutenberg eBook of Whales\n\nTitle: Whales\n\n"
        "*** START OF THE PROJECT GUTENBERG EBOOK WHALES ***\n\nProduced by A. Reader\n\n"
        f"{STORY}\n\nEnd of Project Gutenberg's Whales\n\n"
        "*** END OF THE PROJECT GUTENBERG EBOOK WHALES ***\n\nThe Project Gutenberg licence.\n\n"
    )
    assert cleaned(book) == STORY
    assert cleaned(f"{STORY}\n\n" * 3 + book * 2 + f"{STORY}\n\n" * 3) == "\n\n".join([STORY] * 8)


def test_a_text_of_many_sections_is_cleaned_like_a_short_one(monkeypatch):
    monkeypatch.setattr("engine.text.progress.SECTION_CHARACTERS", 2000)
    assert cleaned(wrapped(PARAGRAPHS * 30, 70)) == "\n\n".join(PARAGRAPHS * 30)


@pytest.mark.parametrize(
    ("text", "words"), [("", 0), (" a  b\nc", 3), ("灯台 of 海", 4), ("да нет", 2)]
)
def test_word_counts(text, words):
    assert count_words(text) == words


FRAGMENTS = st.one_of(
    st.text(max_size=8),
    st.sampled_from(["\n", "\n\n", "\r", " ", "-\n", "\u0301", "\0", "\u3000", "\x1b[0m", POEM]),
    st.sampled_from(
        [f"*** {end} OF THE PROJECT GUTENBERG EBOOK X ***" for end in ("START", "END")]
    ),
    st.builds(
        textwrap.fill, st.sampled_from([*PARAGRAPHS, RUSSIAN, CHINESE]), st.integers(20, 110)
    ),
)


@seed(4)
@settings(max_examples=300, deadline=None, database=None)
@given(st.lists(FRAGMENTS, max_size=20).map("".join))
def test_cleaning_is_idempotent(text):
    once = cleaned(text)
    assert cleaned(once) == once
