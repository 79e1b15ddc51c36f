"""The text of a web page, laid out as a browser would show it."""

import re
from collections.abc import Mapping

from engine.text.work import Work, sections

SCENE_BREAK = "* * *"

_UNSEEN = re.compile("head|title|script|style|template|noscript|nav|svg|rt|rp|button|select|del")
_PARAGRAPH = re.compile("p|h[1-6]|pre|blockquote|[uod]l|table|section|article|figure|header|footer")
_LINE = re.compile("div|li|tr|d[td]|caption|figcaption|address|center|aside|main|summary")
_HIDDEN_STYLE = re.compile(r"display:\s*none")
_PREFORMATTED_STYLE = re.compile(r"white-space:\s*pre")
_SPACES = re.compile(r"[ \t\n\r]+")
# XHTML may close these at once, where an HTML parser would take the rest of the page as theirs.
_SELF_CLOSED = re.compile(r"<(?:title|script|style|textarea|iframe)\b[^<>]*/>")


def read_html(markup: str) -> Work[str]:
    from lxml import etree

    page = _Page()
    parser = etree.HTMLParser(target=page, huge_tree=True, encoding="utf-8")
    done = 0
    for section in sections(markup or " "):
        yield done / (len(markup) or 1)
        parser.feed(_SELF_CLOSED.sub("", section).encode())
        done += len(section)
    return parser.close()


class _Page:
    """Receives the parser's events, so that no tree is ever built."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._open = [(False, False, 0)]  # For each element: unseen, preformatted, its breaks.
        self._breaks = 0  # Line breaks and a separator that are owed, if more text follows.
        self._separator = ""
        self._rule = False
        self._line_length = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        unseen, preformatted, _ = self._open[-1]
        style, classes = attributes.get("style", ""), attributes.get("class", "").split()
        unseen |= bool(_UNSEEN.fullmatch(tag) or _HIDDEN_STYLE.search(style))
        unseen |= "hidden" in attributes or "pagenum" in classes
        preformatted |= tag == "pre" or bool(_PREFORMATTED_STYLE.search(style))
        breaks = 2 if _PARAGRAPH.fullmatch(tag) else 1 if _LINE.fullmatch(tag) else 0
        if breaks and ("line" in classes or self._separator == "\t"):
            breaks = int("line" in classes)  # A line of verse, or the start of a table's cell.
        self._open.append((unseen, preformatted, 0 if unseen else breaks))
        if unseen:
            return
        self._breaks = max(self._breaks, breaks)
        if tag == "br":
            self._breaks = min(2, self._breaks + 1)
        elif tag == "hr":
            self._rule = True
        elif tag in ("td", "th") and not self._breaks:
            self._separator = "\t"
        elif tag == "tr":
            self._separator = ""

    def end(self, tag: str) -> None:
        breaks = self._open.pop()[2]
        # A division is a paragraph when it is long, and a stanza when it holds other lines.
        if tag == "div" and breaks and (self._breaks or self._line_length > 100):
            breaks = 2
        self._breaks = max(self._breaks, breaks)

    def data(self, text: str) -> None:
        unseen, preformatted, _ = self._open[-1]
        if unseen:
            return
        if preformatted:
            self._write(text.lstrip("\n") if self._breaks else text)
            return
        text = _SPACES.sub(" ", text)
        if text.startswith(" "):
            self._separator = self._separator or " "
        if words := text.strip(" "):
            self._write(words)
            self._separator = " " * text.endswith(" ")

    def close(self) -> str:
        return "".join(self._pieces)

    def _write(self, text: str) -> None:
        if not text:
            return
        if self._pieces and (self._breaks or self._rule):
            self._pieces[-1] = self._pieces[-1].rstrip("\n")
            self._pieces.append(f"\n\n{SCENE_BREAK}\n\n" if self._rule else "\n" * self._breaks)
            self._line_length = 0
        elif self._pieces:
            self._pieces.append(self._separator)
        self._pieces.append(text)
        self._line_length += len(text)
        self._breaks, self._separator, self._rule = 0, "", False
