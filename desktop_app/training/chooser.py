"""The part of the training dialog where text is chosen, read and previewed."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QFrame, QProgressBar, QWidget

from desktop_app.training.material import Choice, Material, gather
from desktop_app.training.pickers import pick_files, pick_folder
from desktop_app.training.preview import Preview
from desktop_app.widgets import STRETCH, button, choice, column, group, label, named, row
from desktop_app.wording import counted
from desktop_app.worker import Job, Worker
from engine.text.corpus import Form
from engine.text.documents import Reading, Source

FORMS: dict[Form, str] = {
    "text": "Continuous text",
    "lines": "A list, one item a line",
    "blocks": "A list of poems or posts",
}
FORMATS = "Plain text, Word, ODT, RTF, EPUB, PDF, HTML, Markdown, CSV or JSON Lines"


class Chooser(QWidget):
    changed = Signal()
    failed = Signal(str)

    def __init__(self, worker: Worker, form: Form | None) -> None:
        """A `form` fixes how the text is taken, as when adding to a model that already has one."""
        super().__init__()
        self._worker = worker
        self._job: Job | None = None
        self._wanted = Choice(form=form)
        self.material = Material(self._wanted)

        self.preview = Preview()
        self.tidy = named(QCheckBox("Tidy the te&xt"), "Tidy the text")
        self.tidy.setToolTip(
            "<p>Joins wrapped lines, and leaves out duplicates and Project Gutenberg's notices. "
            "Your own files never change.</p>"
        )
        forms = {name: each for each, name in FORMS.items()}
        self.form = choice("Treat it as", {"Automatic": None, **forms})
        self.form.setEnabled(form is None)
        self.form.setSizeAdjustPolicy(self.form.SizeAdjustPolicy.AdjustToContents)
        self.total = label(role="muted")
        self.progress = named(QProgressBar(textVisible=False), "Reading")
        self.cancel = button("Cancel reading", "quiet")
        self._prompt = label(role="title")
        self._zone = self._drop_zone()
        self._reading = group(row(self.progress, self.cancel))
        self._options = group(row(self.tidy, label("   Treat it as", "muted"), self.form))
        footer = row(self.total, self._reading, self._options)
        footer.setStretch(0, 1)
        footer.setStretch(1, 1)
        layout = column(self._zone, self.preview, footer, spacing=10)
        layout.setStretch(0, 1)
        layout.setStretch(1, 1)
        self.setLayout(layout)

        self.preview.add_files.clicked.connect(self._add_files)
        self.preview.add_folder.clicked.connect(self._add_folder)
        self.preview.removed.connect(self._remove)
        self.preview.overridden.connect(self._override)
        self.tidy.clicked.connect(self._retake)
        self.form.activated.connect(self._retake)
        self.cancel.clicked.connect(self.stop_reading)
        self._show()

    @property
    def reading(self) -> bool:
        return self._job is not None

    def add(self, paths: list[Path]) -> None:
        self.add_sources([Source(path) for path in paths])

    def add_sources(self, sources: list[Source]) -> None:
        if sources:
            self._read(self._wanted.adding(sources))

    def stop_reading(self) -> None:
        """Go back to how things were before the read began."""
        if self._job:
            self._job.cancel()
            self._end("")

    def release(self) -> None:
        """Let go of the text now. Python may keep a closed dialog long into the run."""
        self.material = Material()
        self.stop_reading()
        self.preview.show_material(self.material)

    def _drop_zone(self) -> QFrame:
        files = button("Choose files…", "primary")
        files.setAutoDefault(True)
        folder = button("Choose a folder…")
        files.clicked.connect(self._add_files)
        folder.clicked.connect(self._add_folder)
        formats = label(FORMATS, "muted")
        for line in (self._prompt, formats):
            line.setAlignment(Qt.AlignmentFlag.AlignCenter)
        buttons = row(STRETCH, files, folder, STRETCH)
        zone = QFrame()
        zone.setProperty("role", "drop")
        zone.setLayout(
            column(STRETCH, self._prompt, formats, buttons, STRETCH, spacing=12, margin=16)
        )
        return zone

    def _add_files(self) -> None:
        self.add(pick_files(self))

    def _add_folder(self) -> None:
        self.add(pick_folder(self))

    def _remove(self, paths: set[Path]) -> None:
        self._read(self._wanted.without(paths))

    def _override(self, paths: set[Path], change: dict[str, str | None]) -> None:
        self._read(self._wanted.overriding(paths, **change))

    def _retake(self) -> None:
        verbatim = not self.tidy.isChecked()
        self._read(replace(self._wanted, verbatim=verbatim, form=self.form.currentData()))

    def _read(self, wanted: Choice) -> None:
        if self._job:
            self._job.cancel()
        self._wanted = wanted
        self._job = self._worker.start(Job(gather(wanted, self.material), self._take, self._end))
        self.progress.setRange(0, 0)
        self._show()

    def _take(self, events: list[Reading | Material]) -> None:
        match events[-1]:
            case Reading(done, total):
                self.progress.setRange(0, 1000 if total and done else 0)
                self.progress.setValue(1000 * done // max(total, 1))
            case Material() as material:
                self.material = material

    def _end(self, problem: str) -> None:
        self._job = None
        self._wanted = self.material.choice
        self.preview.show_material(self.material)
        self._show()
        if problem:
            self.failed.emit(problem)

    def _show(self) -> None:
        material, corpus = self.material, self.material.corpus
        self._zone.setVisible(not material.entries)
        self.preview.setVisible(bool(material.entries))
        self._options.setVisible(bool(material.entries))
        self.total.setVisible(bool(material.entries) and not self.reading)
        self._prompt.setText("Reading your text…" if self.reading else "Drop files or folders here")
        self._reading.setVisible(self.reading)
        self.tidy.setChecked(not self._wanted.verbatim)
        self.form.setCurrentIndex(max(self.form.findData(self._wanted.form), 0))
        guess = f": {FORMS[corpus.form].lower()}" if corpus and not material.choice.form else ""
        self.form.setItemText(0, f"Automatic{guess}")
        parts = [
            counted(len(material.entries) - material.skipped, "file"),
            counted(corpus.words, "word") if corpus else "",
            f"{material.skipped:,} left out" if material.skipped else "",
        ]
        self.total.setText(" · ".join(filter(None, parts)))
        self.changed.emit()
