"""The body text of word processors' documents, with tracked changes accepted."""

import re
from pathlib import Path

from engine.text.decoding import mend_surrogates
from engine.text.signs import columns, ends_sentence, percentile, share, spread
from engine.text.tidying import note
from engine.text.work import Work

_ASIDES = "Left out footnotes and comments"

# Word stores a text box twice, the second time as a fallback for old versions.
_DOCX_UNSEEN = (
    ".//w:del | .//w:moveFrom | .//w:rt | .//w:r[w:rPr/w:vanish[not(@w:val='0' or @w:val='false')]]"
    " | .//*[local-name()='Fallback']"
)
_DOCX_ASIDES = ".//w:footnoteReference | .//w:endnoteReference | .//w:commentReference"
_ODT_ASIDES = ".//text:note | .//office:annotation"
_ODT_UNSEEN = (
    ".//text:tracked-changes | .//text:ruby-text | .//svg:title | .//svg:desc | .//draw:image"
)

_RTF_PICTURE_DATA = re.compile(r"[0-9a-fA-F\r\n]{400,}")
_RTF_DELETION = re.compile(r"\{[^{}]*?\\deleted(?![a-z0])[^{}]*\}")
_RTF_PARAGRAPH_END = re.compile(r"\\(?:\\|(?:par|cell)(?![a-z]) ?|[\r\n])")
_RTF_RAW_BYTE = re.compile("[\x80-\xff]")


def read_docx(path: Path, notes: list[str]) -> Work[str]:
    import docx
    from docx.oxml.ns import qn

    with path.open("rb") as file:
        body = docx.Document(file).element.body
    if body.xpath(_DOCX_ASIDES):
        note(notes, _ASIDES)
    for element in body.xpath(_DOCX_UNSEEN):
        element.getparent().remove(element)
    # The library's own list of paragraphs misses tables, content controls and insertions.
    tag, elements = qn("w:p"), body.xpath(".//w:p")
    paragraphs = []
    for index, element in enumerate(elements):
        if index % 200 == 0:
            yield index / len(elements)
        runs = (run for run in element.iter(qn("w:r")) if next(run.iterancestors(tag)) is element)
        paragraphs.append("".join(run.text for run in runs))
    return _lay_out(paragraphs)


def read_odt(path: Path, notes: list[str]) -> Work[str]:
    import io

    import odfdo

    body = odfdo.Document(io.BytesIO(path.read_bytes())).body
    if body.get_elements(_ODT_ASIDES):
        note(notes, _ASIDES)
    for element in reversed(body.get_elements(f"{_ODT_ASIDES} | {_ODT_UNSEEN}")):
        element.delete()
    for link in body.get_elements(".//text:a"):
        link.tag = "text:span"  # The library would spell a link in Markdown.
    elements = body.get_elements(
        ".//*[self::text:p or self::text:h][not(ancestor::text:p or ancestor::text:h)]"
    )
    paragraphs = []
    for index, element in enumerate(elements):
        if index % 200 == 0:
            yield index / len(elements)
        paragraphs.append(element.inner_text)
    return _lay_out(paragraphs)


def read_rtf(data: bytes) -> str:
    from striprtf import striprtf

    source = striprtf.remove_pict_groups(data.decode("latin-1"))
    source = _RTF_DELETION.sub("", _RTF_PICTURE_DATA.sub(" ", source))
    source = _RTF_RAW_BYTE.sub(lambda byte: f"\\'{ord(byte[0]):02x}", source)
    # The library would add each link's address, and end lines and paragraphs alike.
    source = re.sub(r'HYPERLINK\s(?=")', "", source)
    source = _RTF_PARAGRAPH_END.sub(lambda end: end[0] if end[0] == r"\\" else "{\u2029}", source)
    text = mend_surrogates(striprtf.rtf_to_text(source, errors="replace"))
    return _lay_out([paragraph.strip("\n") for paragraph in text.split("\u2029")])


def _lay_out(paragraphs: list[str]) -> str:
    """Put a blank line between paragraphs, unless they are really the lines of a poem or list."""
    filled = [paragraph for paragraph in paragraphs if paragraph.strip()]
    sample = spread(filled, 500)
    are_lines = (
        len(filled) > 2
        and percentile([columns(paragraph) for paragraph in sample], 0.9) <= 100
        and share(ends_sentence, sample) <= 0.5
        and share(lambda paragraph: "\n" in paragraph, sample) < 0.1
    )
    return "\n".join(paragraphs) if are_lines else "\n\n".join(filled)
