"""What a model wrote at one go, and which of its passages stand in the training text."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from desktop_app.editor.joining import gap_before, join_to
from desktop_app.editor.spans import Span, units
from engine.events import Copied, Piece, Writing, WritingEvent
from engine.text.corpus import Form
from engine.text.words import LETTER, fold, fold_character, is_passage

ITEM_ENDS = {"text": "", "lines": "\n", "blocks": "\n\n"}

WORD = re.compile(rf"{LETTER}+(?:['’]{LETTER}+)*|\S")  # Or any other single sign.


@dataclass(eq=False)
class Generation:
    model: Path
    form: Form
    lead: str = ""  # Comes first, such as a word that the user picked.
    before: str = ""  # The end of the text that it follows.
    after: str = ""  # The start of the text that follows it.
    checked: bool | None = None  # None until the model has said.
    text: str = ""  # As it goes into the page.
    items: list[str] = field(default_factory=list)
    _offsets: dict[int, int] = field(default_factory=dict)  # Where each continuation starts.
    _copies: dict[int, tuple[str, Copied]] = field(default_factory=dict)  # By where they start.

    def __post_init__(self) -> None:
        if self.form == "text" and self.lead:
            self.lead = join_to(self.before, self.lead)
        self.text = self.lead

    @property
    def gap(self) -> str:
        """What must stand between it and the text that follows. An item has its own end."""
        return gap_before(self.after, self.before, self.text) if self.form == "text" else ""

    def take(self, event: WritingEvent) -> None:
        match event:
            case Writing():
                self.checked = event.checked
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
        """Where the copied passages are in what has become of the text, in Qt's positions.

        After an edit they are found by their words, so that no mark can be left astray.
        """
        if edited == self.text:
            offset = place = 0
            for start, (passage, copied) in sorted(self._copies.items()):
                offset, place = start, place + units(edited[offset:start])
                yield (place, place + units(passage)), copied
            return
        if not self._copies:
            return
        folded, sources = _FoldedText(edited), dict(self._copies.values())
        counts = Counter(passage for passage, _ in self._copies.values())
        for passage, copied in sources.items():
            spans = list(folded.places(passage))
            if len(spans) < counts[passage]:
                spans += _remains(passage, folded)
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

    def places(self, part: str) -> Iterator[Span]:
        """Every one, because a model that recites also repeats itself."""
        punctuation = "".join(takewhile(lambda each: not fold_character(each), part[::-1]))[::-1]
        for match in re.finditer(re.escape(fold(part)), self._folded):
            start, end = self._indices[match.start()], self._indices[match.end() - 1] + 1
            if self._text.startswith(punctuation, end):
                end += len(punctuation)
            yield units(self._text[:start]), units(self._text[:end])


def _remains(passage: str, edited: _FoldedText) -> Iterator[Span]:
    """The parts of an edited passage that are still long enough to count as copied."""
    words, reached = [word.span() for word in WORD.finditer(passage)], 0
    for first, (start, _) in enumerate(words):
        if start >= reached:
            count = bisect_left(
                words, True, first, key=lambda word: passage[start : word[1]] not in edited
            )
            if count > first and is_passage(part := passage[start : words[count - 1][1]]):
                reached = start + len(part)
                yield from edited.places(part)
