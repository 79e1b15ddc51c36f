"""What a new model starts from: nothing, a base on offer, or a folder."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from desktop_app.models.facts import megabytes
from desktop_app.preferences import last_folder
from desktop_app.widgets import button, choice, column, label, row
from engine.bases.catalogue import BASES, CAUTION

SCRATCH = "From scratch, it knows only your text and needs no download."
TUNED = "A base already knows English and learns your voice, so its sentences make more sense."
FOLDER = "A GPT-2 or Llama model in Hugging Face’s format, in a folder on this computer."


class StartingPoint(QWidget):
    """The explanation. `box` is the control, which the dialog places among its other answers."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._recommended: str | None = None
        self._expectation = ""
        self._accepted = 0  # What to go back to if no folder is chosen.
        bases = {base.title: name for name, base in BASES.items()}
        self.box = choice("Start from", {"Scratch": None, **bases, "A folder…": ""})
        self.box.setSizeAdjustPolicy(
            self.box.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.box.setMinimumContentsLength(24)
        self.about = label(wrap=True)
        self.terms = label(role="small", wrap=True)
        self.terms.setMinimumWidth(1)  # A long path has nowhere to wrap.
        self.take = button("")
        line = row(column(self.about, self.terms, spacing=3), self.take, spacing=14)
        line.setStretch(0, 1)
        self.setLayout(line)
        self.box.activated.connect(self._choose)
        self.take.clicked.connect(self._take_advice)
        self._show()

    @property
    def base(self) -> str | None:
        """As TrainingSettings takes it."""
        return self.box.currentData() or None

    @property
    def needs_download(self) -> bool:
        return self.base in BASES and not BASES[self.base].is_downloaded

    def advise(self, base: str | None, expectation: str) -> None:
        """`expectation` says what training from scratch would give."""
        self._recommended, self._expectation = base, expectation
        for name, each in BASES.items():
            text = f"{each.title} (recommended)" if name == base else each.title
            self.box.setItemText(self.box.findData(name), text)
        self._show()

    def _take_advice(self) -> None:
        self.box.setFocus()
        self._choose(self.box.findData(self._recommended))

    def _choose(self, index: int) -> None:
        if self.box.itemData(index) == "":
            index = self._add_folder(index)
        self._accepted = index
        self.box.setCurrentIndex(index)
        self._show()

    def _add_folder(self, index: int) -> int:
        chosen = QFileDialog.getExistingDirectory(self, "Choose a Base", str(last_folder()))
        if not chosen:
            return self._accepted
        self.box.insertItem(index, Path(chosen).name, chosen)
        return index

    def _show(self) -> None:
        advised = BASES[self._recommended] if self._recommended and not self.base else None
        self.take.setVisible(advised is not None)
        if advised:
            self.take.setText(f"Use {advised.title}")
            self.take.setAccessibleName(self.take.text())
        if self.base is None:
            about = f"{SCRATCH} {self._expectation}"
            terms = f"{advised.title} is likely to do better here. {TUNED}" if advised else TUNED
        elif base := BASES.get(self.base):
            cost = f"It needs a download of {megabytes(base.size)} from Hugging Face, once."
            cost = cost if self.needs_download else "It is on this computer already."
            about = f"{TUNED} {base.about}"
            terms = f"{cost} Licence: {base.licence}. Your text is not sent anywhere.\n{CAUTION}"
        else:
            about, terms = FOLDER, f"{self.base}\n{CAUTION}"
        self.about.setText(about)
        self.terms.setText(terms)
        self.box.setAccessibleDescription(f"{about} {terms}")
        self.changed.emit()
