"""Reads the body text of DOCX, ODT and RTF documents, with tracked changes accepted."""

import io
import re
from pathlib import Path

from engine.text.charsets import fix_surrogates
from engine.text.documents import add_note
from engine.text.heuristics import display_width, ends_sentence, fraction, quantile, sample_evenly
from engine.text.progress import WithProgress

_ANNOTATIONS_NOTE = "Left out footnotes and comments"
_PARAGRAPHS_PER_STEP = 200

# These four are XPath queries. Word stores a text box twice, with a fallback for old versions.
_DOCX_HIDDEN = (
    ".//w:del | .//w:moveFrom | .//w:rt | .//w:r[w:rPr/w:vanish[not(@w:val='0' or @w:val='false')]]"
    " | .//*[local-name()='Fallback']"
)
_DOCX_ANNOTATIONS = ".//w:footnoteReference | .//w:endnoteReference | .//w:commentReference"
_ODT_ANNOTATIONS = ".//text:note | .//office:annotation"
_ODT_HIDDEN = (
    ".//text:tracked-changes | .//text:ruby-text | .//svg:title | .//svg:desc | .//draw:image"
)

_RTF_PICTURE_DATA = re.compile(r"[0-9a-fA-F\r\n]{400,}")
_RTF_DELETION = re.compile(r"\{[^{}]*?\\deleted(?![a-z0])[^{}]*\}")
# It matches an escaped backslash too, so that the text "\\par" is not taken for a command.
_RTF_PARAGRAPH_END = re.compile(r"\\(?:\\|(?:par|cell)(?![a-z]) ?|[\r\n])")
_RTF_RAW_BYTE = re.compile("[\x80-\xff]")


def read_docx(path: Path, notes: list[str]) -> WithProgress[str]:
    import docx
    from docx.oxml.ns import qn

    with path.open("rb") as file:
        body = docx.Document(file).element.body
    if body.xpath(_DOCX_ANNOTATIONS):
        add_note(notes, _ANNOTATIONS_NOTE)
    for element in body.xpath(_DOCX_HIDDEN):
        element.getparent().remove(element)
    # The library's own list of paragraphs misses tables, content controls and insertions.
    elements = body.xpath(".//w:p")
    paragraph_tag = qn("w:p")
    run_tag = qn("w:r")
    paragraphs = []
    for index, element in enumerate(elements):
        if index % _PARAGRAPHS_PER_STEP == 0:
            yield index / len(elements)
        # A text box nests paragraphs, whose runs must not be read twice.
        own_runs = (
            run
            for run in element.iter(run_tag)
            if next(run.iterancestors(paragraph_tag)) is element
        )
        paragraphs.append("".join(run.text for run in own_runs))
    return _join_paragraphs(paragraphs)


def read_odt(path: Path, notes: list[str]) -> WithProgress[str]:
    import odfdo

    body = odfdo.Document(io.BytesIO(path.read_bytes())).body
    if body.get_elements(_ODT_ANNOTATIONS):
        add_note(notes, _ANNOTATIONS_NOTE)
    for element in reversed(body.get_elements(f"{_ODT_ANNOTATIONS} | {_ODT_HIDDEN}")):
        element.delete()
    for link in body.get_elements(".//text:a"):
        link.tag = "text:span"  # The library would spell a link in Markdown.
    elements = body.get_elements(
        ".//*[self::text:p or self::text:h][not(ancestor::text:p or ancestor::text:h)]"
    )
    paragraphs = []
    for index, element in enumerate(elements):
        if index % _PARAGRAPHS_PER_STEP == 0:
            yield index / len(elements)
        paragraphs.append(element.inner_text)
    return _join_paragraphs(paragraphs)


def read_rtf(data: bytes) -> str:
    from striprtf import striprtf

    source = striprtf.remove_pict_groups(data.decode("latin-1"))
    source = _RTF_PICTURE_DATA.sub(" ", source)
    source = _RTF_DELETION.sub("", source)
    # Only escaped bytes are decoded with the document's code page.
    source = _RTF_RAW_BYTE.sub(lambda byte: f"\\'{ord(byte[0]):02x}", source)
    # The library would add each link's address, and end lines and paragraphs alike.
    source = re.sub(r'HYPERLINK\s(?=")', "", source)
    source = _RTF_PARAGRAPH_END.sub(lambda end: end[0] if end[0] == r"\\" else "{\u2029}", source)
    text = fix_surrogates(striprtf.rtf_to_text(source, errors="replace"))
    return _join_paragraphs([paragraph.strip("\n") for paragraph in text.split("\u2029")])


def _join_paragraphs(paragraphs: list[str]) -> str:
    """Put a blank line between paragraphs, unless they are really the lines of a poem or list."""
    non_blank = [paragraph for paragraph in paragraphs if paragraph.strip()]
    sample = sample_evenly(non_blank, 500)
    are_lines = (
        len(non_blank) > 2
        and quantile([display_width(paragraph) for paragraph in sample], 0.9) <= 100
        and fraction(ends_sentence, sample) <= 0.5
        and fraction(lambda paragraph: "\n" in paragraph, sample) < 0.1
    )
    return "\n".join(paragraphs) if are_lines else "\n\n".join(non_blank)
