"""Detects a file's character encoding, and decodes it."""

import codecs

from engine.text.documents import UnreadableError, add_note, pluralise

# What the user can choose from: a label, and the name of its codec.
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

_MEDIA_NAMES = {
    "image": "a picture",
    "audio": "a sound recording",
    "video": "a video",
    "font": "a font",
}


def detect_encoding(data: bytes) -> str:
    """Guess the name of the codec, or raise `UnreadableError` if the data is not text."""
    import chardet

    # By default chardet stops early, and misreads a file whose first accent comes late.
    guess = chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True, compat_names=False)
    if guess["encoding"] is None:
        media_type = str(guess["mime_type"]).partition("/")[0]
        description = _MEDIA_NAMES.get(media_type, "a binary or damaged file")
        raise UnreadableError(f"is {description}, not text")
    return guess["encoding"]


def decode(data: bytes, encoding: str | None, notes: list[str]) -> tuple[str, str]:
    """Return the text with its line ends normalised, and the name of the codec that read it."""
    try:
        codec = codecs.lookup(encoding or detect_encoding(data)).name.removesuffix("-sig")
        if codec == "utf-8":  # Far cheaper on bytes than on text, which may be four times larger.
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n").removeprefix(codecs.BOM_UTF8)
        text = data.decode(codec, errors="replace")
    except LookupError:
        raise UnreadableError(f"cannot be read as “{encoding}”, which is not an encoding") from None
    if codec == "utf-7":
        text = fix_surrogates(text)
    if "\ufffd" in text:
        add_note(notes, "Found " + pluralise(text.count("\ufffd"), "unreadable character"))
    return normalise_line_ends(text).removeprefix("\ufeff"), codec


def normalise_line_ends(text: str) -> str:
    if "\r" not in text:
        return text
    return text.replace("\r\n", "\n").replace("\r", "\n")


def fix_surrogates(text: str) -> str:
    """Combine surrogate pairs, and replace lone surrogates, which UTF-8 cannot encode.

    RTF, JSON and UTF-7 all write an emoji as such a pair.
    """
    return text.encode("utf-16", errors="surrogatepass").decode("utf-16", errors="replace")
