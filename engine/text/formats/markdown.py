"""The text of a Markdown file, without its markup."""

import re
from collections.abc import Callable
from functools import cache

from engine.text.formats.html import read_html
from engine.text.tidying import JOINED, clean, note
from engine.text.work import Work, finish, sections
from engine.text.wrapping import unwrap

_FRONT_MATTER = re.compile(r"(---|\+\+\+)\n[\w-]+ ?[:=].*\n(?:.*\n){0,60}?(?:\1|\.\.\.)\n")
_MARKUP = re.compile(r"[*_`#<>\[|\\~]|&\w+;|^ *(?:[-+=]|\d+[.)] )", re.MULTILINE)


def read_markdown(source: str, notes: list[str]) -> Work[str]:
    if front_matter := _FRONT_MATTER.match(source):
        source = source[front_matter.end() :]
        note(notes, "Removed front matter")
    pieces = []
    done = 0
    for section in sections(source):
        yield done / (len(source) or 1)
        done += len(section)
        if _MARKUP.search(section):  # Parsing is slow, and much prose has no markup at all.
            # Join first: lines look wrapped only while their links still take up room.
            cleaned = clean(section, notes)
            joined = unwrap(cleaned)
            if joined != cleaned:
                note(notes, JOINED)
            section = finish(read_html(_renderer()(joined))).strip("\n") + "\n\n"
            note(notes, "Removed Markdown markup")
        pieces.append(section)
    return "".join(pieces)


@cache
def _renderer() -> Callable[[str], str]:
    import markdown_it

    # Keep single line breaks: poets rarely type the two spaces that Markdown asks for.
    parser = markdown_it.MarkdownIt("commonmark", {"breaks": True})
    return parser.enable(["table", "strikethrough"]).render
