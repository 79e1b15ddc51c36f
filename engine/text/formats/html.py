"""Reads the text of a web page, laid out as a browser would show it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from engine.text.progress import WithProgress, split_sections

_SCENE_BREAK = "\n\n* * *\n\n"  # Stands for <hr>.

_HIDDEN_TAG = re.compile(
    "head|title|script|style|template|noscript|nav|svg|rt|rp|button|select|del"
)
_PARAGRAPH_TAG = re.compile(
    "p|h[1-6]|pre|blockquote|[uod]l|table|section|article|figure|header|footer"
)
_LINE_TAG = re.compile("div|li|tr|d[td]|caption|figcaption|address|center|aside|main|summary")
_HIDDEN_STYLE = re.compile(r"display:\s*none")
_PREFORMATTED_STYLE = re.compile(r"white-space:\s*pre")
_WHITESPACE = re.compile(r"[ \t\n\r]+")
# XHTML may close these at once, where an HTML parser would take the rest of the page as theirs.
_SELF_CLOSED = re.compile(r"<(?:title|script|style|textarea|iframe)\b[^<>]*/>")


def read_html(markup: str) -> WithProgress[str]:
    from lxml import etree

    parser = etree.HTMLParser(target=_TextCollector(), huge_tree=True, encoding="utf-8")
    markup = markup or " "  # The parser refuses an empty document.
    done = 0
    for section in split_sections(markup):
        yield done / len(markup)
        parser.feed(_SELF_CLOSED.sub("", section).encode())
        done += len(section)
    return parser.close()


@dataclass(slots=True)
class _OpenElement:
    hidden: bool
    preformatted: bool
    newlines: int  # Before and after it: 2 for a paragraph, 1 for a line, 0 if it is inline.


class _TextCollector:
    """An lxml parser target: it turns the parser's events into text, so no tree is ever built."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._stack = [_OpenElement(hidden=False, preformatted=False, newlines=0)]
        self._line_length = 0
        # These are written only if more text follows.
        self._pending_newlines = 0
        self._pending_separator = ""
        self._pending_rule = False

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        parent = self._stack[-1]
        style = attributes.get("style", "")
        classes = attributes.get("class", "").split()
        if (
            parent.hidden
            or _HIDDEN_TAG.fullmatch(tag)
            or _HIDDEN_STYLE.search(style)
            or "hidden" in attributes
            or "pagenum" in classes
        ):
            self._stack.append(_OpenElement(hidden=True, preformatted=False, newlines=0))
            return
        is_pre = parent.preformatted or tag == "pre" or bool(_PREFORMATTED_STYLE.search(style))
        newlines = self._newlines_around(tag, classes)
        self._stack.append(_OpenElement(hidden=False, preformatted=is_pre, newlines=newlines))

        self._pending_newlines = max(self._pending_newlines, newlines)
        if tag == "br":
            self._pending_newlines = min(2, self._pending_newlines + 1)
        elif tag == "hr":
            self._pending_rule = True
        elif tag in ("td", "th") and not self._pending_newlines:
            self._pending_separator = "\t"
        elif tag == "tr":
            self._pending_separator = ""

    def end(self, tag: str) -> None:
        newlines = self._stack.pop().newlines
        # A division is a paragraph when it is long, and a stanza when it holds other lines.
        if tag == "div" and newlines and (self._pending_newlines or self._line_length > 100):
            newlines = 2
        self._pending_newlines = max(self._pending_newlines, newlines)

    def data(self, text: str) -> None:
        element = self._stack[-1]
        if element.hidden:
            return
        if element.preformatted:
            self._write(text.lstrip("\n") if self._pending_newlines else text)
            return
        text = _WHITESPACE.sub(" ", text)
        if text.startswith(" ") and not self._pending_separator:
            self._pending_separator = " "
        words = text.strip(" ")
        if words:
            self._write(words)
            self._pending_separator = " " if text.endswith(" ") else ""

    def close(self) -> str:
        return "".join(self._pieces)

    def _newlines_around(self, tag: str, classes: list[str]) -> int:
        if _PARAGRAPH_TAG.fullmatch(tag):
            newlines = 2
        elif _LINE_TAG.fullmatch(tag):
            newlines = 1
        else:
            return 0
        if "line" in classes:  # A line of verse.
            return 1
        if self._pending_separator == "\t":  # The start of a table's cell.
            return 0
        return newlines

    def _write(self, text: str) -> None:
        if not text:
            return
        if self._pieces and (self._pending_newlines or self._pending_rule):
            gap = _SCENE_BREAK if self._pending_rule else "\n" * self._pending_newlines
            self._pieces[-1] = self._pieces[-1].rstrip("\n")
            self._pieces.append(gap)
            self._line_length = 0
        elif self._pieces:
            self._pieces.append(self._pending_separator)
        self._pieces.append(text)
        self._line_length += len(text)
        self._pending_newlines = 0
        self._pending_separator = ""
        self._pending_rule = False
