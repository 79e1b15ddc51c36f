import io
import textwrap
import zipfile
from pathlib import Path

import pytest

from engine.text import extraction
from engine.text.documents import ReadProgress, Source
from engine.text.reading import read_sources

STORIES = Path(__file__).parents[2] / "inputs/same-story"
STORY = (STORIES / "expected.txt").read_text("utf-8").strip()
POEM = "The keeper climbs the stairs at night,\nAnd trims the lamp,\n\nWhile gulls\nLook on."


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        events = read_sources([Source(tmp_path / name)])
        return next(event for event in events if not isinstance(event, ReadProgress))

    return read


def repacked(name, changes):
    """One of the sample documents, with some of its parts replaced."""
    result = io.BytesIO()
    with zipfile.ZipFile(STORIES / name) as old, zipfile.ZipFile(result, "w") as new:
        parts = {part: old.read(part) for part in old.namelist()} | changes
        for part, content in parts.items():
            new.writestr(part, content)
    return result.getvalue()


def docx(body):
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    document = f'<document xmlns="{namespace}"><body>{body}</body></document>'
    return repacked("story.docx", {"word/document.xml": document})


def pdf(pages, trailer=""):
    """Build a PDF. Each page is a list of (x, y, text)."""
    objects = ["<</Type/Catalog/Pages 2 0 R>>", ""]
    font = "<</Type/Font/Subtype/Type1/BaseFont/Times-Roman/Encoding/WinAnsiEncoding>>"
    for page in pages:
        stream = "".join(f"BT /F 11 Tf {x} {y} Td ({text}) Tj ET\n" for x, y, text in page)
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources<</Font<</F {font}>>>>"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(stream)}>>stream\n{stream}endstream",
        ]
    kids = " ".join(f"{number} 0 R" for number in range(3, len(objects), 2))
    objects[1] = f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R{trailer}>>\n%%EOF".encode("cp1252")


def test_html_keeps_what_a_reader_sees(read):
    page = (
        "<title>No</title><script/><nav>No</nav><h1>A <b>ti</b>tle</h1><p hidden>No</p>"
        "<p>One\n  line<br>\n two<p><ruby>海<rt>no</rt></ruby> &amp;<!-- no --> on</p><hr>"
        "<pre>\n  a\n    b\n</pre><ul><li>x<li>y</ul>"
        "<table><tr><td><p>1</p><td>2<tr><td>3<td>4</table>"
        "<div><div>first</div><div>second</div></div><div><div>third</div></div>"
    )
    assert read("a.html", page).text == (
        "A title\n\nOne line\ntwo\n\n海 & on\n\n* * *\n\n  a\n    b\n\nx\ny\n\n"
        "1\n\n2\n3\t4\n\nfirst\nsecond\n\nthird"
    )


def test_markdown_loses_its_markup_and_keeps_its_verse(read):
    source = STORY.replace("only", "*only*").replace("ledger", "[ledger](https://example.org/a)")
    prose = "\n\n".join(textwrap.fill(paragraph, 72) for paragraph in source.split("\n\n"))
    text = (
        f"---\ntitle: No\n---\n# Whales\n\n{prose}\n\n![](a.png)\n\n{POEM}\n\n```\nif a:\n  b\n```"
    )
    assert read("a.md", text).text == f"Whales\n\n{STORY}\n\n{POEM}\n\nif a:\n  b"


def test_docx_has_its_tables_breaks_and_tracked_changes(read):
    body = (
        "<p><r><t>She </t></r><del><r><delText>never </delText><br/></r></del>"
        "<ins><r><t>often </t></r></ins><moveFrom><r><t>no</t></r></moveFrom>"
        "<hyperlink><r><t>sang,</t><br/><tab/><t>badly.</t></r></hyperlink></p>"
        "<tbl><tr><tc><p><r><t>A cell.</t></r></p></tc></tr></tbl>"
        "<sdt><sdtContent><p><r><t>The end.</t></r></p></sdtContent></sdt>"
    )
    assert read("a.docx", docx(body)).text == "She often sang,\n\tbadly.\n\nA cell.\n\nThe end."


def test_a_poem_typed_as_paragraphs_keeps_its_stanzas(read):
    body = "".join(f"<p><r><t>{line}</t></r></p>" for line in POEM.split("\n"))
    assert read("a.docx", docx(body)).text == POEM


def test_odt_leaves_out_notes_and_deletions_and_says_so(read):
    with zipfile.ZipFile(STORIES / "story.odt") as archive:
        start, _, rest = archive.read("content.xml").decode().partition("<office:text>")
    body = (
        "<office:text><text:tracked-changes><text:p>No</text:p></text:tracked-changes>"
        "<text:h>Whales</text:h><text:list><text:list-item><text:p>One<text:note><text:note-body>"
        '<text:p>No</text:p></text:note-body></text:note>,<text:line-break/><text:s text:c="2"/>'
        '<text:a xlink:href="https://example.org">two</text:a>.</text:p></text:list-item></text:list>'
    )
    content = start + body + rest[rest.index("</office:text>") :]
    document = read("a.odt", repacked("story.odt", {"content.xml": content}))
    assert document.text == "Whales\n\nOne,\n  two."
    assert document.cleaning_notes == ("Left out footnotes and comments",)


def test_rtf_code_pages_emoji_links_and_breaks(read):
    source = (
        rb"{\rtf1\ansi\ansicpg1251 \'e4"
        b"\xe0"
        rb" \u-10179?\u-8704?{\deleted no}\line a\\par.\par "
        rb'{\field{\*\fldinst{HYPERLINK "https://example.org"}}{\fldrslt{\ul link}}}.\par}'
    )
    assert read("a.rtf", source).text == "да 😀\na\\par.\n\nlink."


def test_epub_follows_its_spine(read):
    package = (
        '<package><manifest><item id="a" href="a.html"/><item id="b" href="b%20c.html"/>'
        '<item id="n" href="nav.xhtml" properties="nav"/></manifest>'
        '<spine><itemref idref="n"/><itemref idref="b"/><itemref idref="a"/></spine></package>'
    )
    parts = {
        "EPUB/content.opf": package,
        "EPUB/a.html": "<p>Two",
        "EPUB/b c.html": "<title/><p>One",
    }
    assert read("a.epub", repacked("story.epub", parts)).text == "One\n\nTwo"


def test_locked_documents_say_so(read):
    def encrypting(part):
        listing = f'<encryption><CipherReference URI="EPUB/{part}"/></encryption>'
        return repacked("story.epub", {"META-INF/encryption.xml": listing})

    assert read("a.epub", encrypting("font.otf")).text == STORY
    assert "DRM" in read("a.epub", encrypting("text/ch001.xhtml")).reason
    manifest = {"META-INF/manifest.xml": "<manifest:encryption-data/>"}
    assert "password" in read("a.odt", repacked("story.odt", manifest)).reason
    assert "password" in read("a.docx", b"\xd0\xcf\x11\xe0" + bytes(500)).reason
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>/ID[(a)(a)]"
    assert "password" in read("a.pdf", pdf([[(70, 700, "Secret")]], lock)).reason


@pytest.mark.parametrize("name", ["story.docx", "story.odt", "story.epub"])
def test_the_limit_applies_after_unpacking(name, read, monkeypatch):
    monkeypatch.setattr(extraction, "SIZE_LIMIT", 5000)
    assert "unpacks to more than" in read(name, (STORIES / name).read_bytes()).reason


@pytest.mark.parametrize(("indent", "gap"), [(0, 8), (18, 0)])
@pytest.mark.parametrize("width", [60, 75, 90])
def test_pdf_paragraphs_flow_across_pages_without_headers_or_footers(indent, gap, width, read):
    pages = []
    y = 0
    for paragraph in STORY.split("\n\n") * 3:
        lines = textwrap.wrap(paragraph, width, initial_indent=" " * (indent // 4))
        for index, line in enumerate(lines):
            if y < 600 and (index or not pages):
                number = len(pages) + 1
                pages.append([(70, 760, f"WHALES {number + 10}"), (300, 40, f"- {number} -")])
                y = 720
            x = 70 + indent if index == 0 else 70
            pages[-1].insert(-1, (x, y, line.strip()))
            y -= 14
        y -= gap
    assert read("a.pdf", pdf(pages)).text == "\n\n".join([STORY] * 3)


def test_a_pdf_in_two_columns_is_read_down_each(read):
    lines = "\n\n".join(textwrap.fill(paragraph, 45) for paragraph in STORY.split("\n\n"))
    page = [
        (60 + 260 * (n // 15), 700 - 14 * (n % 15), line)
        for n, line in enumerate(lines.split("\n"))
        if line
    ]
    assert read("a.pdf", pdf([page])).text == STORY


def test_pdf_hyphenation_is_undone_and_verse_is_kept(read):
    def typeset(text):
        return pdf([[(70, 700 - 14 * n, line) for n, line in enumerate(text.split("\n")) if line]])

    prose = "\n\n".join(textwrap.fill(paragraph, 70) for paragraph in STORY.split("\n\n"))
    assert read("a.pdf", typeset(prose.replace("the\nproper", "the pro-\nper"))).text == STORY
    assert read("a.pdf", typeset(POEM)).text == POEM
