"""What a new model starts from: nothing, a base on offer, or a folder."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from desktop_app.core.formatting import format_size
from desktop_app.core.preferences import last_folder
from desktop_app.ui.widgets import button, column, combo_box, label, row
from engine.bases.catalogue import BASES, CAUTION

SCRATCH = "From scratch, it knows only your text and needs no download."
TUNED = "A base already knows English and learns your voice, so its sentences make more sense."
FOLDER = "A GPT-2 or Llama model in Hugging Face’s format, in a folder on this computer."
_ASK_FOR_FOLDER = ""  # The value of the last entry, which opens a dialog.


class BasePicker(QWidget):
    """Explains the chosen base. The dialog places the control, `box`, among its other fields."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._recommended: str | None = None
        self._expectation = ""
        self._previous_index = 0  # What to go back to if no folder is chosen.
        bases = [(name, base.title) for name, base in BASES.items()]
        options = [(None, "Scratch"), *bases, (_ASK_FOR_FOLDER, "A folder…")]
        self.box = combo_box("Start from", options)
        self.box.setSizeAdjustPolicy(
            self.box.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.box.setMinimumContentsLength(24)
        self.description = label(wrap=True)
        self.terms = label(role="small", wrap=True)
        self.terms.setMinimumWidth(1)  # A long path has nowhere to wrap.
        self.use_recommended = button("")
        line = row(
            column(self.description, self.terms, spacing=3), self.use_recommended, spacing=14
        )
        line.setStretch(0, 1)
        self.setLayout(line)
        self.box.activated.connect(self._choose)
        self.use_recommended.clicked.connect(self._choose_recommended)
        self._update()

    @property
    def base(self) -> str | None:
        """The name or folder of the base, or None for training from scratch."""
        return self.box.currentData() or None

    @property
    def needs_download(self) -> bool:
        return self.base in BASES and not BASES[self.base].is_downloaded

    def recommend(self, base: str | None, expectation: str) -> None:
        """Recommend a base, or none. `expectation` says what training from scratch would give."""
        self._recommended = base
        self._expectation = expectation
        for name, each in BASES.items():
            text = f"{each.title} (recommended)" if name == base else each.title
            self.box.setItemText(self.box.findData(name), text)
        self._update()

    def _choose_recommended(self) -> None:
        self.box.setFocus()
        self._choose(self.box.findData(self._recommended))

    def _choose(self, index: int) -> None:
        if self.box.itemData(index) == _ASK_FOR_FOLDER:
            index = self._add_folder(index)
        self._previous_index = index
        self.box.setCurrentIndex(index)
        self._update()

    def _add_folder(self, index: int) -> int:
        chosen = QFileDialog.getExistingDirectory(self, "Choose a Base", str(last_folder()))
        if not chosen:
            return self._previous_index
        self.box.insertItem(index, Path(chosen).name, chosen)
        return index

    def _update(self) -> None:
        recommended = BASES[self._recommended] if self._recommended and not self.base else None
        self.use_recommended.setVisible(recommended is not None)
        if recommended:
            self.use_recommended.setText(f"Use {recommended.title}")
            self.use_recommended.setAccessibleName(self.use_recommended.text())
        if self.base is None:
            about = f"{SCRATCH} {self._expectation}"
            advice = f"{recommended.title} is likely to do better here. " if recommended else ""
            terms = advice + TUNED
        elif self.base in BASES:
            base = BASES[self.base]
            if self.needs_download:
                cost = f"It needs a download of {format_size(base.size)} from Hugging Face, once."
            else:
                cost = "It is on this computer already."
            about = f"{TUNED} {base.about}"
            terms = f"{cost} Licence: {base.licence}. Your text is not sent anywhere.\n{CAUTION}"
        else:
            about = FOLDER
            terms = f"{self.base}\n{CAUTION}"
        self.description.setText(about)
        self.terms.setText(terms)
        self.box.setAccessibleDescription(f"{about} {terms}")
        self.changed.emit()
