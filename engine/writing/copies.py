"""The copy check: finds passages that stand word for word in the training text."""

import bisect
import re
from collections.abc import Iterator, Sequence

import numpy as np

from engine.events import Copied
from engine.text.corpus import END, Corpus
from engine.writing.words import LETTER, is_passage

# Every eighth stretch of 24 bytes is indexed, so any match of 31 bytes holds a whole one.
_STRIDE, _STRETCH = 8, 24
_PRIME = 4_294_967_291
_MOST_PLACES = 16  # Of a stretch that stands in the text again and again.
_AROUND = 160
_SPACES = bytes.maketrans(b"\n\t", b"  ")  # A line may break at another word and still be a copy.
_LETTERS = re.compile(f"{LETTER}*")
_JOINED = re.compile(LETTER * 2)
_LOOSE = " .,;:!?…，。；：！？、”’)"

Runs = dict[int, tuple[int, int]]  # For each shift from the new text to the old, what matches.


def _keys(data: bytes) -> Iterator[np.ndarray]:
    """Each stretch's remainder by a prime, above its number."""
    for start in range(0, len(data) - _STRETCH + 1, size := 1 << 22):
        part = data[start : start + size + _STRETCH - _STRIDE].translate(_SPACES)
        words = np.frombuffer(part, "<u8", len(part) // 8) % np.uint64(_PRIME)
        hashes = words[:-2] + words[1:-1] * pow(2, 64, _PRIME) + words[2:] * pow(2, 128, _PRIME)
        numbers = np.arange(len(hashes), dtype=np.uint64) + np.uint64(start // _STRIDE)
        yield hashes % np.uint64(_PRIME) << np.uint64(32) | numbers


class Sources:
    def __init__(self, corpora: Sequence[Corpus]) -> None:
        self.data = END.encode().join(corpus.data for corpus in corpora)
        self._files, offset = [(0, "")], 0
        for corpus in corpora:
            self._files += [(offset + start, name) for name, start in corpus.sources]
            offset += len(corpus.data) + 1
        keys = np.empty(max(0, (len(self.data) - _STRETCH) // _STRIDE + 1), np.uint64)
        self._known = np.zeros(1 << min(len(self.data).bit_length(), 27), bool)  # Spares searches.
        done = 0
        for part in _keys(self.data):
            keys[done : (done := done + len(part))] = part
            self._known[(part >> np.uint64(32)) & np.uint64(len(self._known) - 1)] = True
        keys.sort()
        self._keys: Sequence[int] = keys.data

    def places(self, stretch: bytes) -> list[int]:
        key = int.from_bytes(stretch, "little") % _PRIME
        if not self._known[key & len(self._known) - 1]:
            return []
        first = bisect.bisect_left(self._keys, key << 32)
        places = [
            _STRIDE * (each & 0xFFFFFFFF) for each in self._keys[first : first + _MOST_PLACES]
        ]
        return [at for at in places if self.data[at : at + _STRETCH].translate(_SPACES) == stretch]

    def name(self, place: int) -> str:
        return self._files[bisect.bisect_right(self._files, place, key=lambda f: f[0]) - 1][1]

    def text(self, start: int, end: int) -> str:
        return self.data[max(0, start) : end].decode(errors="ignore").replace(END, "\n")


class Watch:
    """Follows one continuation as it is written."""

    def __init__(self, sources: Sources, index: int = 0) -> None:
        self._sources, self._index = sources, index
        self._text, self._reported = b"", 0
        self._runs: Runs = {}

    def add(self, piece: str, is_last: bool = False) -> list[Copied]:
        data, found = piece.encode().translate(_SPACES), {}
        for start in range(0, len(data) or 1, _STRETCH):  # No match ends and starts anew in so few.
            self._text += (part := data[start : start + _STRETCH])
            runs = self._grown(self._text, len(part))
            self._runs = {shift: run for shift, run in runs.items() if run[1] == len(self._text)}
            # Until something follows, the last word may yet grow into another.
            text = self._text if is_last and start + _STRETCH >= len(data) else self._text + b"a"
            for shift, run in sorted(runs.items(), key=lambda item: item[1]):
                span = run[1] > self._reported and self._passage(text, shift, *run)
                if span and span[1] > self._reported:
                    self._reported, found[span[0]] = span[1], self._event(shift, *span)
        return list(found.values())

    def would_copy(self, more: bytes) -> bool:
        """Beginning a passage's last word counts, so that no word is left half spelled."""
        text, data = self._text + more.translate(_SPACES), self._sources.data
        for shift, (start, end) in self._grown(text, len(more)).items():
            whole = text
            if end == len(text):
                ahead = data[shift + end : shift + end + 64]
                rest = len(ahead) - len(ahead.lstrip(bytes(range(0x80, 0xC0))))  # Of a character.
                whole += ahead[:rest]
                if _letters(whole[-4:].decode(errors="ignore")[-1:]):
                    whole += _letters(ahead[rest:].decode(errors="ignore")).encode()
                end = len(whole)
            if end > len(self._text) and self._passage(whole, shift, start, end):
                return True
        return False

    def _grown(self, text: bytes, added: int) -> Runs:
        runs, data = dict(self._runs), self._sources.data
        for end in range(max(len(text) - added + 1, _STRETCH), len(text) + 1):
            for place in self._sources.places(text[end - _STRETCH : end]):
                if (shift := place - (start := end - _STRETCH)) not in runs:
                    while (
                        start > max(0, -shift)
                        and _SPACES[data[shift + start - 1]] == text[start - 1]
                    ):
                        start -= 1
                    runs[shift] = start, end
        for shift, (start, end) in runs.items():
            while (
                end < min(len(text), len(data) - shift) and _SPACES[data[shift + end]] == text[end]
            ):
                end += 1
            runs[shift] = start, end
        return runs

    def _passage(self, text: bytes, shift: int, start: int, end: int) -> tuple[int, int] | None:
        """The whole words of a match, if they are enough."""
        while text[start] & 0xC0 == 0x80:
            start += 1
        words = text[start:end].decode(errors="ignore")
        end = start + len(words.encode())
        both = (text, 0), (self._sources.data, shift)
        if any(_is_inside_word(each, at + start) for each, at in both):
            words = words[len(_letters(words)) :]
        words = words.lstrip(_LOOSE)
        start = end - len(words.encode())
        if any(_is_inside_word(each, at + end) for each, at in both):
            words = words[: len(words) - len(_letters(words[::-1]))]
        words = words.rstrip()
        return (start, start + len(words.encode())) if is_passage(words) else None

    def _event(self, shift: int, start: int, end: int) -> Copied:
        sources, first, last = self._sources, shift + start, shift + end
        passage, offset = sources.text(first, last), len(self._text[:start].decode())
        before, after = sources.text(first - _AROUND, first), sources.text(last, last + _AROUND)
        span = offset, offset + len(passage)
        return Copied(self._index, *span, sources.name(first), before, passage, after)


def _letters(text: str) -> str:
    """Those that it starts with."""
    return match[0] if (match := _LETTERS.match(text)) else ""


def _is_inside_word(data: bytes, place: int) -> bool:
    before = data[max(0, place - 4) : place].decode(errors="ignore")[-1:]
    return bool(before and _JOINED.match(before + data[place : place + 4].decode(errors="ignore")))
