"""The text of a Markdown file, without its markup."""

import re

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
            section = finish(read_html(_render(joined))).strip("\n") + "\n\n"
            note(notes, "Removed Markdown markup")
        pieces.append(section)
    return "".join(pieces)


def _render(markdown: str) -> str:
    import cmarkgfm

    # Keep single line breaks: poets rarely type the two spaces that Markdown asks for.
    # "Unsafe" keeps the text inside HTML tags; the result is only ever read for its text.
    options = cmarkgfm.Options.CMARK_OPT_HARDBREAKS | cmarkgfm.Options.CMARK_OPT_UNSAFE
    options |= cmarkgfm.Options.CMARK_OPT_STRIKETHROUGH_DOUBLE_TILDE
    return cmarkgfm.markdown_to_html_with_extensions(markdown, options, ["table", "strikethrough"])
