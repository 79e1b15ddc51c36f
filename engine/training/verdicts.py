"""What to expect from a text, and what a run's curve means, in plain words."""

from collections.abc import Sequence

from engine.text.corpus import EOS, Corpus

STILL_IMPROVING = "Still improving"
MORE_TIME = "More time would help"
MORE_TEXT = "More text would help"

_FOR_TEXT = (
    (2_000, "This is very little text. Expect its words and sounds, jumbled, and some copying."),
    (30_000, "Expect the text's own words and phrases, but few sentences that hold together."),
    (500_000, "Expect the voice and rhythm of the text, in sentences that drift."),
    (float("inf"), "Plenty of text. Expect a fluent imitation that improves the longer you wait."),
)
_FOR_LISTS = (
    (200, "This is a short list. Expect rough new items, many of them close to yours."),
    (5_000, "Expect new items that sound like yours, with some odd ones among them."),
    (float("inf"), "Plenty of items. Expect new ones that are hard to tell from yours."),
)


def expectation(corpus: Corpus) -> str:
    """Say what training from scratch on this text will give."""
    if corpus.form == "lines":
        items = corpus.data.count(EOS.encode())
        return next(sentence for limit, sentence in _FOR_LISTS if items < limit)
    return next(sentence for limit, sentence in _FOR_TEXT if corpus.words < limit)


def verdict(
    curve: Sequence[tuple[float, float]], training: float, epochs: float, *, is_last: bool
) -> str:
    """Judge a curve of (seconds, held-out score), given the latest training score."""
    seconds, latest = curve[-1]
    earlier = min((score for time, score in curve if time <= seconds * 2 / 3), default=None)
    is_falling = earlier is None or latest < 0.99 * earlier
    if is_falling and not is_last:
        return STILL_IMPROVING
    gains_little = epochs > (24 if is_falling else 4)
    is_memorising = epochs > 2 and latest > 1.25 * training
    return MORE_TEXT if gains_little or is_memorising else MORE_TIME
