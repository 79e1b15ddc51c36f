"""Small parts that the panels share. None of them ever reads its text as markup."""

import html
from collections.abc import Callable, Iterable
from pathlib import Path

from PySide6.QtCore import QMimeData, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QAction, QIcon, QKeySequence
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QLabel,
    QLayout,
    QPlainTextEdit,
    QPushButton,
    QSpinBox,
    QStyledItemDelegate,
    QToolButton,
    QWidget,
)

from desktop_app.core.preferences import Preference
from desktop_app.core.resources import LOOK
from desktop_app.ui.theme import book_font
from engine.settings import DEVICES

ModelIndex = QModelIndex | QPersistentModelIndex

STRETCH = None  # In a row or a column, takes up the spare room.
_DEVICE_NAMES = {"auto": "Automatic", "cuda": "NVIDIA GPU", "mps": "Apple GPU"}


def named[WidgetT: QWidget](widget: WidgetT, name: str) -> WidgetT:
    """Set the name that a screen reader says for a widget, and return the widget."""
    widget.setAccessibleName(name)
    return widget


def label(text: str = "", *, role: str = "", wrap: bool = False) -> QLabel:
    """Make a plain-text label. `role` picks a look from the style sheet."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setProperty("role", role)
    return widget


def plain_tooltip(text: str) -> str:
    """Return markup that says exactly `text`, because tooltips guess whether they hold any."""
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>" if text else ""


def escape_menu_text(text: str) -> str:
    """Escape &, which marks a mnemonic, and the tab, which starts the column of shortcuts."""
    return text.replace("&", "&&").replace("\t", " ")


def key_name(keys: QKeySequence) -> str:
    return keys.toString(QKeySequence.SequenceFormat.NativeText).replace("Return", "Enter")


def button(text: str, *, role: str = "") -> QPushButton:
    widget = QPushButton(text, autoDefault=False)
    widget.setProperty("role", role)
    widget.setAccessibleName(text.replace("&", "").rstrip("…"))
    return widget


def action_button(action: QAction, text: str, *, role: str = "") -> QPushButton:
    """Make a button that does what a menu entry does, whenever that entry is enabled."""
    widget = button(text, role=role)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # A click leaves the cursor in the page.
    widget.setToolTip(key_name(action.shortcut()))
    widget.setEnabled(action.isEnabled())
    widget.clicked.connect(action.trigger)
    action.enabledChanged.connect(widget.setEnabled)
    return widget


def combo_box(name: str, options: Iterable[tuple[object, str]] = ()) -> QComboBox:
    """Make a combo box from pairs of a value and its label."""
    widget = named(QComboBox(), name)
    widget.setItemDelegate(QStyledItemDelegate(widget))  # The default ignores style sheets.
    for value, text in options:
        widget.addItem(text, value)
    return widget


def device_combo_box() -> QComboBox:
    return combo_box("Device", [(name, _DEVICE_NAMES.get(name, name.upper())) for name in DEVICES])


class OptionalSpinBox(QSpinBox):
    """A spin box whose step below the minimum means None."""

    def __init__(
        self, name: str, *, minimum: int, maximum: int, unset_text: str = "Automatic"
    ) -> None:
        super().__init__(minimum=minimum - 1, maximum=maximum, value=minimum - 1)
        self.setSpecialValueText(unset_text)
        self.setAccessibleName(name)

    def number(self) -> int | None:
        return None if self.value() == self.minimum() else self.value()


def seed_spin_box() -> OptionalSpinBox:
    return OptionalSpinBox("Seed", minimum=0, maximum=2**31 - 1, unset_text="Random")


class ReadOnlyText(QPlainTextEdit):
    def __init__(self, name: str, *, placeholder: str = "") -> None:
        super().__init__(readOnly=True, tabChangesFocus=True, placeholderText=placeholder)
        self.setAccessibleName(name)
        self.setFont(book_font(self.font().pointSizeF() * 1.05))


def disclosure(text: str, content: QWidget) -> QToolButton:
    """Make a button that shows and hides `content`, which starts hidden."""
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
    """Put a control under its caption."""
    return group(column(label(caption, role="muted"), control, spacing=4))


def with_ends(slider: QWidget, low: str, high: str) -> QWidget:
    """Put a word under each end of a slider."""
    ends = row(label(low, role="small"), STRETCH, label(high, role="small"))
    return group(column(slider, ends, spacing=0))


def persist(control: QWidget, preference: Preference) -> Callable[[], object]:
    """Keep a control's value between launches, and return a function that restores its default.

    Only a value that differs is stored, so that a later release can improve a default.
    """
    user_property = control.metaObject().userProperty()  # What the user edits: the text, the value.
    default = user_property.read(control)

    def store(value: object) -> None:
        if value == default:
            preference.remove()
        else:
            preference.write(value)

    stored = preference.read()
    if stored is not None:
        user_property.write(control, stored)  # Qt converts it, and ignores one that makes no sense.
    signal_name = bytes(user_property.notifySignal().name().data()).decode()
    getattr(control, signal_name).connect(store)
    return lambda: user_property.write(control, default)


def dropped_paths(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]
