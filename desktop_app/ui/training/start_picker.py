"""The three ways to start a new model, side by side, and what the chosen one involves."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QButtonGroup, QFrame, QRadioButton, QWidget

from desktop_app.core.bases.downloads import BaseDownloads, large_base
from desktop_app.core.formatting import format_size
from desktop_app.core.training.starting_point import STARTS, StartingPoint
from desktop_app.ui.training.base_picker import BasePicker
from desktop_app.ui.widgets import STRETCH, column, label, named, row
from engine.bases.catalogue import CAUTION
from engine.bases.recommendation import Start

CARDS = {
    Start.BEST: (
        "&Best writing",
        "A large model writes in your voice. It is slower, and makes the most sense.",
    ),
    Start.QUICK: (
        "&Quick",
        "A small model writes in your voice. It is fast, but often loses the thread.",
    ),
    Start.SCRATCH: (
        "From &scratch",
        "It knows only your text, in any language. Watch it learn from nothing.",
    ),
}
MEANWHILE = "You can write with the quick model while the large one arrives."
FOLDER = "A model in Hugging Face’s format, in a folder on this computer."


class StartCard(QFrame):
    """A radio button with its description. A click anywhere on it counts."""

    def __init__(self, title: str, description: str) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self._description = description
        self.radio = named(QRadioButton(title), title.replace("&", ""))
        self.badge = label(role="badge")
        self.cost = label(role="strong")
        about = label(description, role="small", wrap=True)
        heading = row(self.radio, STRETCH, self.badge)
        self.setLayout(column(heading, about, STRETCH, self.cost, spacing=4, margin=10))
        self.radio.toggled.connect(self._show_checked)

    def describe(self, cost: str, *, is_recommended: bool) -> None:
        self.cost.setText(cost)
        self.badge.setText("Recommended" if is_recommended else "")
        self.radio.setAccessibleDescription(f"{self._description} {cost}. {self.badge.text()}")

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.radio.setFocus()
            self.radio.click()

    def _show_checked(self, is_checked: bool) -> None:
        self.setProperty("chosen", is_checked)
        self.style().polish(self)  # The style sheet does not notice a property change by itself.


class StartPicker(QWidget):
    """The dialog places `other_base` under Advanced. A choice there takes the place of a card."""

    changed = Signal()

    def __init__(self, downloads: BaseDownloads, other_base: BasePicker) -> None:
        super().__init__()
        self._downloads = downloads
        self._other_base = other_base
        self._chosen: Start | None = None  # By the user.
        self._recommended: Start | None = None
        self._expectation = ""
        self.cards = {start: StartCard(*texts) for start, texts in CARDS.items()}
        self._radios = QButtonGroup(self)
        line = row(*self.cards.values(), spacing=10)
        for index, (start, card) in enumerate(self.cards.items()):
            self._radios.addButton(card.radio, start.value)
            line.setStretch(index, 1)
        self.terms = label(role="small", wrap=True)
        self.terms.setMinimumWidth(1)  # A long path has nowhere to wrap.
        self.terms.setMinimumHeight(2 * self.fontMetrics().height())  # So that nothing jumps.
        self.terms.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setLayout(column(label("How should it start?", role="title"), line, self.terms))

        self._radios.idClicked.connect(self._choose)
        other_base.changed.connect(self._update)
        downloads.changed.connect(self._update)

    @property
    def start(self) -> Start | None:
        """The card that is checked, if any."""
        if self._other_base.choice:
            return None
        return self._chosen or self._recommended

    @property
    def choice(self) -> StartingPoint:
        return self._other_base.choice or STARTS[self.start or Start.SCRATCH]

    def recommend(self, start: Start | None, expectation: str) -> None:
        """Follow this until the user chooses. `expectation` is for a model from scratch."""
        self._recommended = start
        self._expectation = expectation
        self._update()

    def _choose(self, start_id: int) -> None:
        self._chosen = Start(start_id)
        self._other_base.clear_choice()
        self._update()

    def _update(self) -> None:
        self._radios.setExclusive(False)  # An exclusive group cannot have none checked.
        for start, card in self.cards.items():
            card.radio.setChecked(start is self.start)
            card.describe(self._cost(STARTS[start]), is_recommended=start is self._recommended)
        self._radios.setExclusive(True)
        self.terms.setText(self._terms(self.choice))
        self.changed.emit()

    def _cost(self, point: StartingPoint) -> str:
        if point.base is None:
            return "No download"
        if size := point.download_size(self._downloads):
            return f"{format_size(size)} to download, once"
        if point.with_large and not large_base().is_downloaded:
            return "On its way already"
        return "On this computer already"

    def _terms(self, point: StartingPoint) -> str:
        if point.base is None:
            return self._expectation
        if point.info is None:
            return f"{FOLDER} {CAUTION}\n{point.base}"
        about = ""
        if self.start is None:
            about = f"{point.info.about} {self._cost(point)}."
        elif point.with_large and not large_base().is_downloaded:
            about = MEANWHILE
        title = point.info.title
        if point.with_large:
            title += f" and {large_base().title}"
        origin = f"{title}, from Hugging Face. Licence: {point.info.licence}."
        return f"{about} Your text is not sent anywhere. {origin} {CAUTION}".strip()
