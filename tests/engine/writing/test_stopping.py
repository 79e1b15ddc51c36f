import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.settings import WritingSettings
from engine.writing.stopping import (
    MaxLength,
    MaxSilence,
    OutputBuffer,
    StopString,
    prose_conditions,
)


def feed(output, pieces):
    """Return what each piece releases, until the output stops."""
    return [output.advance(piece) for piece in pieces if not output.stopped_by]


LINE = "The rain had stopped by morning. Nobody could say where the boat was."


@pytest.mark.parametrize("size", [1, 3, 1000])
@pytest.mark.parametrize(
    ("choice", "kept", "rest"),
    [
        ({"length": 30}, "It was. A dark and stormy night.”", " And then"),
        ({"length": 30}, "one two three four five six seven eight ninety", " ten"),
        ({"length": 30}, "雪" * 31 + "。”", "他说"),
        ({"extent": "sentence"}, " that it was Mr. Bell, or J. Bell.", " She left."),
        ({"extent": "sentence"}, "“It was never there!” said she.", "  He"),
        ({"extent": "sentence"}, "\n\nA line of verse,", "\nand more"),
        ({"extent": "paragraph"}, f"\n\n{LINE}\n{LINE}", "\n\nNext"),
        ({"extent": "paragraph"}, f"{LINE} {LINE} {LINE}", "\nNext"),
        ({"extent": "endless", "stop": "boat w"}, LINE[:-9], LINE[-9:]),
        ({"length": 500, "stop": "\n\n"}, "One\ntwo", "\n\nthree"),
    ],
)
def test_writing_ends_where_it_was_asked_to(choice, kept, rest, size):
    output = OutputBuffer(prose_conditions(WritingSettings(**choice)))
    source = kept + rest
    pieces = [source[start : start + size] for start in range(0, len(source), size)]
    assert "".join(feed(output, pieces)) == kept
    assert output.stopped_by


@pytest.mark.parametrize("order", [1, -1])
def test_the_earliest_end_wins_whatever_the_order(order):
    output = OutputBuffer([MaxLength(3), StopString("three"), StopString("two")][::order])
    assert output.advance("one two three") == "one "
    assert output.stopped_by == StopString("two")


def test_a_max_length_lets_the_token_that_passes_it_through():
    assert feed(OutputBuffer([MaxLength(4)]), ["ab", "cd", "ef", "gh"]) == ["ab", "cd", "ef"]


def test_only_an_unbroken_silence_stops_writing():
    output = OutputBuffer([MaxSilence(tokens=3)])
    feed(output, ["", "", "a"] * 5)
    assert not output.stopped_by
    feed(output, [""] * 4)
    assert output.stopped_by


CONDITIONS = {
    "string": [StopString("boat. It")],
    "max length": [MaxLength(40)],
    "silence": [MaxSilence(tokens=2)],
    "sentence": prose_conditions(WritingSettings(extent="sentence")),
    "paragraph": prose_conditions(WritingSettings(extent="paragraph")),
    "length or string": prose_conditions(WritingSettings(length=50, stop="\n\nIt")),
}
PIECES = ["", " ", "\n", "\n\n", ".", "It", " It", " was", " the bo", "at.", " boat.", " Mr"]


@pytest.mark.parametrize("name", CONDITIONS)
@given(seed=st.integers(0, 10**6))
def test_rolling_back_equals_never_having_advanced(name, seed):
    generator = random.Random(seed)
    rolled = OutputBuffer(CONDITIONS[name])
    straight = OutputBuffer(CONDITIONS[name])
    for piece in generator.choices(PIECES, k=60):
        snapshot = rolled.snapshot()
        feed(rolled, generator.choices(PIECES, k=generator.randrange(12)))
        rolled.rollback(snapshot)
        assert feed(rolled, [piece]) == feed(straight, [piece])
        assert rolled.stopped_by == straight.stopped_by
