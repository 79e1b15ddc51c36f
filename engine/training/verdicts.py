"""What to expect from a text, and what a run's curve means, in plain words."""

from collections.abc import Sequence

from engine.text.corpus import END, Corpus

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


def expectation(corpus: Corpus, has_base: bool = False) -> str:
    if has_base:
        return "Expect writing that makes sense, and that takes on more of your style with time."
    if corpus.form == "lines":
        amount, table = corpus.data.count(END.encode()), _FOR_LISTS
        return next(sentence for limit, sentence in table if amount < limit)
    return next(sentence for limit, sentence in _FOR_TEXT if corpus.words < limit)


def verdict(
    curve: Sequence[tuple[float, float]], training: float, passes: float, ended: bool
) -> str:
    """`curve` holds (seconds, held-out score), and `training` is the latest training score."""
    seconds, latest = curve[-1]
    earlier = min((score for time, score in curve if time <= seconds * 2 / 3), default=None)
    falling = earlier is None or latest < 0.99 * earlier
    if falling and not ended:
        return STILL_IMPROVING
    # A model that reads its text again and again and gains little, or that does far better on
    # that text than on the rest, is learning it by heart.
    by_heart = passes > (24 if falling else 4) or (passes > 2 and latest > 1.25 * training)
    return MORE_TEXT if by_heart else MORE_TIME
