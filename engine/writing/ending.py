"""Where a continuation stops."""

import re

from engine.settings import WritingSettings

_CLOSERS = r"[\"'”’»)_]*"
_TITLES = "".join(rf"(?<!\b{title})" for title in ("Mr", "Mrs", "Ms", "Dr", "St", "[A-HJ-Z]"))
_SENTENCE = re.compile(
    rf"(?:{_TITLES}\.|[!?…।]){_CLOSERS}(?=\s+[^\sa-zа-я])"
    r"|[。！？][”’」』]*(?=[^”’」』])|(?<=\S)(?=[ \t]*\n)"
)
_PARAGRAPH = re.compile(r"(?<=\S)(?=[ \t]*\n\s*\n)")
_LAST_LINE = re.compile(rf"[.!?…।。！？][」』]*{_CLOSERS}(?=[ \t]*\n)")
_WORD = re.compile(r"(?<=\S)(?=\s)")
_ANYWHERE = re.compile("")
_LOOK_BACK = 12


def _rules(settings: WritingSettings) -> list[tuple[re.Pattern[str], int]]:
    """Each kind of place, with how many characters must be written before it will do."""
    match settings.extent:
        case "endless":
            return []
        case "sentence":
            rules, patience = [(_SENTENCE, 12)], 600
        case "paragraph":
            rules, patience = [(_PARAGRAPH, 40), (_LAST_LINE, 200), (_SENTENCE, 1200)], 1600
        case _:
            rules = [(_SENTENCE, settings.length)]
            patience = settings.length + min(settings.length // 2, 250)
    return [*rules, (_WORD, patience), (_ANYWHERE, patience + 16)]


class Ending:
    """Lets text through up to its end. What may turn out to lie past the end is held back."""

    def __init__(self, settings: WritingSettings) -> None:
        self._rules, self._stop = _rules(settings), settings.stop
        self._count, self._sent, self._held = 0, "", ""
        self.reached = False

    def admit(self, piece: str) -> str:
        text, start = self._sent + self._held + piece, len(self._sent)
        offset, ends = self._count - start, []
        for pattern, earliest in self._rules:
            if offset + len(text) >= earliest:
                found = (match.end() for match in pattern.finditer(text))
                ends += [end for end in found if end >= max(start, earliest - offset)]
        if self._stop and (place := text.find(self._stop, start)) >= 0:
            ends.append(place)
        self.reached = bool(ends)
        end = min(ends) if ends else max(start, self._safe(text))
        self._count += end - start
        self._sent, self._held = text[:end][-_LOOK_BACK:], text[end:]
        return text[start:end]

    def _safe(self, text: str) -> int:
        sizes = range(1, len(self._stop))
        begun = max((size for size in sizes if text.endswith(self._stop[:size])), default=0)
        return min(len(text) - begun, max(len(text.rstrip()), len(text) - _LOOK_BACK))
