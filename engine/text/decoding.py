"""Bytes in, text out."""

import codecs

from engine.text.tidying import note, unify_line_ends
from engine.text.work import Unreadable, counted

ENCODINGS = (
    ("Unicode (UTF-8)", "utf-8"),
    ("Unicode (UTF-16)", "utf-16"),
    ("Western (Windows-1252)", "cp1252"),
    ("Western (Mac Roman)", "mac-roman"),
    ("Western (DOS 850)", "cp850"),
    ("Central European (Windows-1250)", "cp1250"),
    ("Central European (ISO 8859-2)", "iso8859-2"),
    ("Baltic (Windows-1257)", "cp1257"),
    ("Cyrillic (Windows-1251)", "cp1251"),
    ("Cyrillic (KOI8-R)", "koi8-r"),
    ("Cyrillic (DOS 866)", "cp866"),
    ("Greek (Windows-1253)", "cp1253"),
    ("Turkish (Windows-1254)", "cp1254"),
    ("Hebrew (Windows-1255)", "cp1255"),
    ("Arabic (Windows-1256)", "cp1256"),
    ("Thai (Windows-874)", "cp874"),
    ("Vietnamese (Windows-1258)", "cp1258"),
    ("Chinese, simplified (GB 18030)", "gb18030"),
    ("Chinese, traditional (Big5)", "cp950"),
    ("Japanese (Shift JIS)", "cp932"),
    ("Japanese (EUC-JP)", "euc_jp"),
    ("Korean (Windows-949)", "cp949"),
)

_KINDS = {"image": "a picture", "audio": "a sound recording", "video": "a video", "font": "a font"}


def detect_encoding(data: bytes) -> str:
    import chardet

    # By default chardet stops early, and misreads a file whose first accent comes late.
    found = chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True, compat_names=False)
    if found["encoding"] is None:
        kind = _KINDS.get(str(found["mime_type"]).partition("/")[0], "")
        raise Unreadable(f"is {kind or 'a binary or damaged file'}, not text")
    return found["encoding"]


def decode(data: bytes, encoding: str | None, notes: list[str]) -> tuple[str, str]:
    """The text with its line ends unified, and the name of the codec that read it."""
    try:
        codec = codecs.lookup(encoding or detect_encoding(data)).name.removesuffix("-sig")
        if codec == "utf-8":  # Far cheaper on bytes than on text, which may be four times larger.
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n").removeprefix(codecs.BOM_UTF8)
        text = data.decode(codec, "replace")
    except LookupError:
        raise Unreadable(f"cannot be read as “{encoding}”, which is not an encoding") from None
    if codec == "utf-7":
        text = mend_surrogates(text)
    if "\ufffd" in text:
        note(notes, "Found " + counted(text.count("\ufffd"), "unreadable character"))
    return unify_line_ends(text).removeprefix("\ufeff"), codec


def mend_surrogates(text: str) -> str:
    """RTF, JSON and UTF-7 spell an emoji as two halves, and half of one cannot be encoded."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
