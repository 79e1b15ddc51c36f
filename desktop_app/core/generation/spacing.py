"""The space between generated text and what stands on either side of it."""

import re

from engine.text.heuristics import CJK
from engine.text.words import LETTER, is_letter

# What is always followed by a space: a stop or a pause, but not an initial's dot; or an emoji.
_NEEDS_SPACE_AFTER = re.compile(
    rf"(?:(?<!\b{LETTER})\.|[!?…,;:])[\"'’_*]*\Z"
    r"|[”»)\]]\Z|[\u2600-\u27bf\ufe0f\U0001f000-\U0001faff]\Z"
)
_OPENS = re.compile(rf"(?!\d){LETTER}|[“‘(\[]")
_CLOSES = re.compile(rf"[.,;:!?…”’»)\]—–]|[\"'_*](?!{LETTER})")
_THAI_TO_KHMER = re.compile("[\u0e00-\u109f\u1780-\u17ff]")
_REST_OF_WORD = re.compile(rf"(?:['’]?{LETTER})+")


def rest_of_word(before: str, after: str) -> str:
    """Return the rest of the word that the cursor is in, which generated text must not split."""
    found = _REST_OF_WORD.match(after)
    is_inside = is_letter(before.removesuffix("'").removesuffix("’")[-1:])
    return found[0] if found and is_inside else ""


def join_to(before: str, text: str) -> str:
    """Give the first generated `text` the space that it needs after `before` and no more."""
    if not before:
        return text.lstrip()
    if before[-1] in " \t\u00a0":
        return text.lstrip(" ")
    if before[-1] == "\n":
        return re.sub(r"^ (?=\S)", "", text)  # More than one space is an indent.
    is_glued = _NEEDS_SPACE_AFTER.search(before[-8:]) and _OPENS.match(text)
    return " " + text if is_glued else text


def gap_before(after: str, before: str, text: str) -> str:
    """Return what must follow the generated `text`, so that `after` starts as it did."""
    if not after.strip():
        return ""
    space_before = before[len(before.rstrip()) :]
    space_after = after[: len(after) - len(after.lstrip())]
    if not before.strip():
        first_line, _, rest = after.lstrip().partition("\n")
        is_single_spaced = first_line and rest[:1] not in ("", "\n")
        wanted = 1 if is_single_spaced else 2
    else:
        wanted = min(2, (space_before + space_after).count("\n"))
    missing = wanted - space_after.count("\n")
    if missing > 0:
        indent = "" if "\n" in space_after else space_before.rpartition("\n")[2]
        starts_line = "\n" in space_before or not before.strip()
        return "\n" * missing + (indent if starts_line else "")
    if space_after or _CLOSES.match(after) or (_is_unspaced(text) and _is_unspaced(after[0])):
        return ""
    return " "


def _is_unspaced(text: str) -> bool:
    """Return whether it is in a script with no spaces, or is punctuation that could be."""
    return bool(CJK.search(text) or _THAI_TO_KHMER.search(text)) or not any(map(is_letter, text))
