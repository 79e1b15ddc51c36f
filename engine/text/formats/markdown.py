"""Reads the text of a Markdown file, without its markup."""

import re

from engine.text.cleaning import clean_characters
from engine.text.documents import add_note
from engine.text.formats.html import read_html
from engine.text.progress import WithProgress, run_to_completion, split_sections
from engine.text.unwrapping import UNWRAPPED_NOTE, unwrap

_FRONT_MATTER = re.compile(r"(---|\+\+\+)\n[\w-]+ ?[:=].*\n(?:.*\n){0,60}?(?:\1|\.\.\.)\n")
_MARKUP = re.compile(r"[*_`#<>\[|\\~]|&\w+;|^ *(?:[-+=]|\d+[.)] )", re.MULTILINE)


def read_markdown(source: str, notes: list[str]) -> WithProgress[str]:
    front_matter = _FRONT_MATTER.match(source)
    if front_matter:
        source = source[front_matter.end() :]
        add_note(notes, "Removed front matter")
    pieces = []
    done = 0
    for section in split_sections(source):
        yield done / max(len(source), 1)
        done += len(section)
        # Parsing is slow, and much prose has no markup at all.
        pieces.append(_remove_markup(section, notes) if _MARKUP.search(section) else section)
    return "".join(pieces)


def _remove_markup(markdown: str, notes: list[str]) -> str:
    # Unwrap first: lines look wrapped only while their links still take up room.
    cleaned = clean_characters(markdown, notes)
    unwrapped = unwrap(cleaned)
    if unwrapped != cleaned:
        add_note(notes, UNWRAPPED_NOTE)
    text = run_to_completion(read_html(_to_html(unwrapped)))
    add_note(notes, "Removed Markdown markup")
    return text.strip("\n") + "\n\n"


def _to_html(markdown: str) -> str:
    import cmarkgfm

    options = (
        # Keep single line breaks: poets rarely type the two spaces that Markdown asks for.
        cmarkgfm.Options.CMARK_OPT_HARDBREAKS
        # Keep the text inside HTML tags. The result is only ever read for its text.
        | cmarkgfm.Options.CMARK_OPT_UNSAFE
        | cmarkgfm.Options.CMARK_OPT_STRIKETHROUGH_DOUBLE_TILDE
    )
    return cmarkgfm.markdown_to_html_with_extensions(markdown, options, ["table", "strikethrough"])
