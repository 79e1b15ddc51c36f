"""What a model wrote at one go, and which of its passages stand in the training text."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from desktop_app.core.document.spans import Span, utf16_length
from desktop_app.core.generation.spacing import gap_before, join_to
from engine.events import Copied, Piece, Writing, WritingEvent
from engine.text.corpus import Form
from engine.text.words import LETTER, fold, fold_character, is_passage

ITEM_ENDS = {"text": "", "lines": "\n", "blocks": "\n\n"}

WORD = re.compile(rf"{LETTER}+(?:['’]{LETTER}+)*|\S")  # Or any other single sign.


@dataclass(eq=False)
class Generation:
    model: Path
    form: Form
    prefix: str = ""  # Comes first, such as a word that the user picked.
    before: str = ""  # The end of the text that it follows.
    after: str = ""  # The start of the text that follows it.
    is_checked: bool | None = None  # For copying. None until the model has said.
    text: str = ""  # As it goes into the page.
    items: list[str] = field(default_factory=list)
    _offsets: dict[int, int] = field(default_factory=dict)  # Where each continuation starts.
    _copies: dict[int, tuple[str, Copied]] = field(default_factory=dict)  # By where they start.

    def __post_init__(self) -> None:
        if self.form == "text" and self.prefix:
            self.prefix = join_to(self.before, self.prefix)
        self.text = self.prefix

    @property
    def gap(self) -> str:
        """What must stand between it and the text that follows. An item has its own end."""
        return gap_before(self.after, self.before, self.text) if self.form == "text" else ""

    def apply(self, event: WritingEvent) -> None:
        """Add what one of the engine's events says."""
        match event:
            case Writing():
                self.is_checked = event.checked
            case Piece():
                is_first = self.form == "text" and not self.text
                text = join_to(self.before, event.text) if is_first else event.text
                if is_first or event.index not in self._offsets:
                    earlier = self._offsets.get(event.index, len(self.text))
                    self._offsets[event.index] = earlier + len(text) - len(event.text)
                self.text += text + ITEM_ENDS[self.form]
                if self.form != "text":
                    self.items.append(event.text)
            case Copied():
                offset = self._offsets[event.index]
                passage = self.text[offset + event.start : offset + event.end]
                self._copies[offset + event.start] = passage, event

    def copies_in(self, edited: str) -> Iterator[tuple[Span, Copied]]:
        """Find the copied passages in what has become of the text, in Qt's positions.

        After an edit they are found by their words, so that no mark can be left astray.
        """
        if edited == self.text:
            previous_start = position = 0
            for start, (passage, copied) in sorted(self._copies.items()):
                position += utf16_length(edited[previous_start:start])
                previous_start = start
                yield (position, position + utf16_length(passage)), copied
            return
        if not self._copies:
            return
        folded = _FoldedText(edited)
        sources = dict(self._copies.values())
        counts = Counter(passage for passage, _ in self._copies.values())
        for passage, copied in sources.items():
            spans = list(folded.find_all(passage))
            if len(spans) < counts[passage]:
                spans += _surviving_parts(passage, folded)
            for span in dict.fromkeys(spans):
                yield span, copied


class _FoldedText:
    """Finds passages as the copy check does, whatever their case, spacing and punctuation."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._folded = fold(text)
        self._indices = [index for index, each in enumerate(text) if fold_character(each)]

    def __contains__(self, part: str) -> bool:
        return fold(part) in self._folded

    def find_all(self, part: str) -> Iterator[Span]:
        """Yield every occurrence, because a model that recites also repeats itself."""
        trailing = takewhile(lambda each: not fold_character(each), reversed(part))
        punctuation = "".join(trailing)[::-1]
        for match in re.finditer(re.escape(fold(part)), self._folded):
            start = self._indices[match.start()]
            end = self._indices[match.end() - 1] + 1
            if self._text.startswith(punctuation, end):
                end += len(punctuation)
            yield utf16_length(self._text[:start]), utf16_length(self._text[:end])


def _surviving_parts(passage: str, edited: _FoldedText) -> Iterator[Span]:
    """Find the parts of an edited passage that are still long enough to count as copied."""
    words = [word.span() for word in WORD.finditer(passage)]
    reached = 0
    for first, (start, _) in enumerate(words):
        if start < reached:
            continue
        # The first word that, with those before it, is no longer in the text.
        stop = bisect_left(
            words, True, lo=first, key=lambda word: passage[start : word[1]] not in edited
        )
        if stop == first:
            continue
        part = passage[start : words[stop - 1][1]]
        if is_passage(part):
            reached = start + len(part)
            yield from edited.find_all(part)
