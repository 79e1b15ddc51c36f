"""The app's colours and type, in light and dark."""

from dataclasses import asdict, dataclass
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QPalette, QTextCharFormat
from PySide6.QtWidgets import QApplication

from desktop_app.core.resources import LOOK


@dataclass(frozen=True)
class Colours:
    window: str
    paper: str
    ink: str
    muted: str
    faint: str
    line: str
    accent: str
    accent_hover: str
    on_accent: str
    selection: str
    marked: str  # Behind selected text.
    warning: str
    warning_paper: str


LIGHT = Colours(
    window="#f4f0e8",
    paper="#fffdf9",
    ink="#29251f",
    muted="#6c655a",
    faint="#a59e92",
    line="#ddd6c9",
    accent="#1d6b66",
    accent_hover="#155652",
    on_accent="#ffffff",
    selection="#d5e6e0",
    marked="#b5dad2",
    warning="#a3391f",
    warning_paper="#fae6dd",
)
DARK = Colours(
    window="#1a1b1d",
    paper="#232427",
    ink="#e7e2d8",
    muted="#a5a096",
    faint="#6c6a65",
    line="#383a3e",
    accent="#72c7ba",
    accent_hover="#90d8cd",
    on_accent="#0f2523",
    selection="#2a4442",
    marked="#35625d",
    warning="#f2a48c",
    warning_paper="#442b25",
)


def book_font(points: float) -> QFont:
    """Return the typeface for the user's words and the model's."""
    font = QFont()
    font.setFamilies(["Iowan Old Style", "Charter", "Georgia", "Noto Serif", "serif"])
    font.setStyleHint(QFont.StyleHint.Serif)
    font.setPointSizeF(points)
    return font


def copied_format() -> QTextCharFormat:
    char_format = QTextCharFormat()
    char_format.setUnderlineStyle(QTextCharFormat.UnderlineStyle.SingleUnderline)
    char_format.setUnderlineColor(QColor(222, 84, 48))
    char_format.setBackground(QColor(222, 84, 48, 26))
    return char_format


def match_format() -> QTextCharFormat:
    char_format = QTextCharFormat()
    char_format.setBackground(QColor(255, 208, 0, 90))
    return char_format


def follow_system_theme(app: QApplication) -> None:
    hints = app.styleHints()
    # Some Linux desktops name no scheme, and only hand over a palette.
    looks_dark = app.palette().window().color().lightness() < 128

    def follow(scheme: Qt.ColorScheme) -> None:
        dark = looks_dark if scheme == Qt.ColorScheme.Unknown else scheme == Qt.ColorScheme.Dark
        apply_theme(app, DARK if dark else LIGHT)

    app.setStyle("Fusion")
    font = app.font()
    font.setPointSizeF(max(font.pointSizeF(), 10))
    app.setFont(font)
    follow(hints.colorScheme())
    hints.colorSchemeChanged.connect(follow)


def apply_theme(app: QApplication, colours: Colours) -> None:
    role = QPalette.ColorRole
    palette = QPalette(QColor(colours.paper), QColor(colours.window))
    for colour, roles in {
        colours.paper: (role.Base, role.ToolTipBase),
        colours.ink: (role.Text, role.WindowText, role.ButtonText, role.HighlightedText),
        colours.muted: (role.PlaceholderText,),
        colours.line: (role.Mid,),
        colours.accent: (role.Accent, role.Link),
        colours.selection: (role.Highlight,),
        colours.warning: (role.BrightText,),
    }.items():
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(colours.faint))
    app.setPalette(palette)
    sheet = Template("".join(path.read_text("utf-8") for path in sorted(LOOK.glob("*.qss"))))
    points = app.font().pointSizeF()
    sizes = {"small": round(points * 0.9), "large": round(points * 1.15)}
    app.setStyleSheet(sheet.substitute(asdict(colours) | sizes, look=LOOK.as_posix()))
