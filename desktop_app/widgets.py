"""Small parts that the panels share. None of them ever reads its text as markup."""

import html
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QMimeData, Qt
from PySide6.QtGui import QAction, QIcon, QKeySequence
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QLabel,
    QLayout,
    QMessageBox,
    QPushButton,
    QSpinBox,
    QStyledItemDelegate,
    QToolButton,
    QWidget,
)

from desktop_app.theme import LOOK
from engine.settings import DEVICES

AnyWidget = TypeVar("AnyWidget", bound=QWidget)

STRETCH = None  # In a row or a column, takes up the spare room.
_DEVICE_NAMES = {"auto": "Automatic", "cuda": "NVIDIA GPU", "mps": "Apple GPU"}


def named(widget: AnyWidget, name: str) -> AnyWidget:
    """`widget`, with the name that a screen reader says for it."""
    widget.setAccessibleName(name)
    return widget


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """`role` picks a look from the style sheet."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setProperty("role", role)
    return widget


def tooltip(text: str) -> str:
    """Tooltips guess whether they hold markup, so give them markup that says exactly `text`."""
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>" if text else ""


def menu_text(text: str) -> str:
    """In a menu, & marks the next letter's key, and a tab starts the column of shortcuts."""
    return text.replace("&", "&&").replace("\t", " ")


def key_name(keys: QKeySequence) -> str:
    return keys.toString(QKeySequence.SequenceFormat.NativeText).replace("Return", "Enter")


def button(text: str, role: str = "") -> QPushButton:
    widget = QPushButton(text, autoDefault=False)
    widget.setProperty("role", role)
    widget.setAccessibleName(text.replace("&", "").rstrip("…"))
    return widget


def action_button(action: QAction, text: str, role: str = "") -> QPushButton:
    """A button that does what a menu entry does, whenever that entry is enabled."""
    widget = button(text, role)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # A click leaves the cursor in the page.
    widget.setToolTip(key_name(action.shortcut()))
    widget.setEnabled(action.isEnabled())
    widget.clicked.connect(action.trigger)
    action.enabledChanged.connect(widget.setEnabled)
    return widget


def choice(name: str, options: dict[str, object]) -> QComboBox:
    widget = named(QComboBox(), name)
    widget.setItemDelegate(QStyledItemDelegate(widget))  # The default ignores style sheets.
    for text, value in options.items():
        widget.addItem(text, value)
    return widget


def device_choice() -> QComboBox:
    return choice("Device", {_DEVICE_NAMES.get(name, name.upper()): name for name in DEVICES})


class OptionalNumber(QSpinBox):
    """A number whose step below the lowest means "none"."""

    def __init__(self, name: str, low: int, high: int, unset: str = "Automatic") -> None:
        super().__init__(minimum=low - 1, maximum=high, value=low - 1)
        self.setSpecialValueText(unset)
        self.setAccessibleName(name)

    def number(self) -> int | None:
        return None if self.value() == self.minimum() else self.value()


def disclosure(text: str, content: QWidget) -> QToolButton:
    """A button that shows and hides `content`, which starts hidden."""
    icon = QIcon(str(LOOK / "right.svg"))
    icon.addFile(str(LOOK / "down.svg"), state=QIcon.State.On)
    widget = named(QToolButton(), text)
    widget.setText(text)
    widget.setIcon(icon)
    widget.setCheckable(True)
    widget.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    widget.toggled.connect(content.setVisible)
    content.hide()
    return widget


def row(*parts: QWidget | QLayout | None, spacing: int = 8, margin: int = 0) -> QBoxLayout:
    return _box(QBoxLayout.Direction.LeftToRight, parts, spacing, margin)


def column(*parts: QWidget | QLayout | None, spacing: int = 8, margin: int = 0) -> QBoxLayout:
    return _box(QBoxLayout.Direction.TopToBottom, parts, spacing, margin)


def _box(
    direction: QBoxLayout.Direction,
    parts: tuple[QWidget | QLayout | None, ...],
    spacing: int,
    margin: int,
) -> QBoxLayout:
    box = QBoxLayout(direction)
    box.setSpacing(spacing)
    box.setContentsMargins(margin, margin, margin, margin)
    for part in parts:
        if part is STRETCH:
            box.addStretch(1)
        elif isinstance(part, QLayout):
            box.addLayout(part)
        else:
            box.addWidget(part)
    return box


def group(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def field(caption: str, control: QWidget) -> QWidget:
    """A control under its caption."""
    return group(column(label(caption, "muted"), control, spacing=4))


def ask(parent: QWidget, question: str, *answers: str) -> str | None:
    """The answer that the user picks, or None for Cancel. The first answer is the default."""
    box = QMessageBox(parent, text=question, textFormat=Qt.TextFormat.PlainText)
    box.setWindowTitle("Understudy")
    buttons = [box.addButton(answer, QMessageBox.ButtonRole.AcceptRole) for answer in answers]
    box.setEscapeButton(box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole))
    box.setDefaultButton(buttons[0])
    box.exec()
    box.deleteLater()
    return picked if (picked := box.clickedButton().text()) in answers else None


def dropped_paths(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]
