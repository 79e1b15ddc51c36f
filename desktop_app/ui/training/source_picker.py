"""The part of a training dialog where text is chosen, read and previewed."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QFileDialog, QFrame, QProgressBar, QWidget

from desktop_app.core.formatting import format_count
from desktop_app.core.preferences import last_folder, remember_folder
from desktop_app.core.training.sources import SourceLoader
from desktop_app.ui.dialogs import ask_open_paths
from desktop_app.ui.training.source_preview import SourcePreview
from desktop_app.ui.widgets import (
    STRETCH,
    button,
    column,
    combo_box,
    disclosure,
    group,
    label,
    named,
    row,
)
from engine.text.corpus import Form
from engine.text.documents import ReadProgress

FORM_LABELS: dict[Form, str] = {
    "text": "Continuous text",
    "lines": "A list, one item a line",
    "blocks": "A list of poems or posts",
}
FORMATS = "Plain text, Word, ODT, RTF, EPUB, PDF, HTML, Markdown, CSV or JSON Lines"
BAR_STEPS = 1000


def ask_for_files(parent: QWidget) -> list[Path]:
    from engine.text.reading import FILE_PATTERNS  # Too slow to import before the window shows.

    # Plain text can have any extension or none, so nothing is hidden unless the user asks.
    filters = f"All files (*);;Text and documents ({' '.join(FILE_PATTERNS)})"
    return ask_open_paths(parent, "Choose Your Text", filters)


def ask_for_folder(parent: QWidget) -> list[Path]:
    chosen = QFileDialog.getExistingDirectory(parent, "Choose a Folder", str(last_folder()))
    if not chosen:
        return []
    remember_folder(Path(chosen))
    return [Path(chosen)]


class SourcePicker(QWidget):
    def __init__(self, loader: SourceLoader) -> None:
        super().__init__()
        self._loader = loader
        self.preview = SourcePreview(loader)
        self.tidy = named(QCheckBox("Tidy the te&xt"), "Tidy the text")
        self.tidy.setToolTip(
            "<p>Joins wrapped lines, and leaves out duplicates and Project Gutenberg's notices. "
            "Your own files never change.</p>"
        )
        self.form = combo_box("Treat it as", [(None, "Automatic"), *FORM_LABELS.items()])
        self.form.setEnabled(loader.selection.form is None)
        self.form.setSizeAdjustPolicy(self.form.SizeAdjustPolicy.AdjustToContents)
        self._totals = label(role="muted")
        self._progress_bar = named(QProgressBar(textVisible=False), "Reading")
        cancel_button = button("Cancel reading", role="quiet")
        self._drop_prompt = label(role="title")
        self._drop_zone = self._make_drop_zone()
        self._progress = group(row(self._progress_bar, cancel_button))
        options = self._make_options()
        self.options_toggle = disclosure("Text options", options)
        footer = row(self._totals, self._progress, self.options_toggle)
        footer.setStretch(0, 1)
        footer.setStretch(1, 1)
        layout = column(self._drop_zone, self.preview, footer, options, spacing=6)
        layout.setStretch(0, 1)
        layout.setStretch(1, 1)
        self.setLayout(layout)

        self.preview.add_files_button.clicked.connect(self._add_files)
        self.preview.add_folder_button.clicked.connect(self._add_folder)
        self.tidy.clicked.connect(self._apply_options)
        self.form.activated.connect(self._apply_options)
        cancel_button.clicked.connect(loader.cancel)
        loader.started.connect(self._on_started)
        loader.progressed.connect(self._on_progressed)
        loader.finished.connect(self._on_finished)
        self._update()

    def release(self) -> None:
        """Let go of the text now. Python may keep a closed dialog long into the run."""
        self._loader.clear()
        self.preview.reload()

    def _make_options(self) -> QWidget:
        controls = row(
            label("Encoding", role="muted"),
            self.preview.encoding,
            label("Treat it as", role="muted"),
            self.form,
            self.tidy,
            spacing=10,
        )
        controls.setStretchFactor(self.preview.encoding, 1)
        return group(column(controls, self.preview.cleaning_notes, spacing=4))

    def _make_drop_zone(self) -> QFrame:
        files = button("Choose files…", role="primary")
        files.setAutoDefault(True)
        folder = button("Choose a folder…")
        files.clicked.connect(self._add_files)
        folder.clicked.connect(self._add_folder)
        formats = label(FORMATS, role="muted")
        for line in (self._drop_prompt, formats):
            line.setAlignment(Qt.AlignmentFlag.AlignCenter)
        buttons = row(STRETCH, files, folder, STRETCH)
        zone = QFrame()
        zone.setProperty("role", "drop")
        zone.setLayout(
            column(STRETCH, self._drop_prompt, formats, buttons, STRETCH, spacing=12, margin=16)
        )
        return zone

    def _add_files(self) -> None:
        self._loader.add_paths(ask_for_files(self))

    def _add_folder(self) -> None:
        self._loader.add_paths(ask_for_folder(self))

    def _apply_options(self) -> None:
        self._loader.set_options(verbatim=not self.tidy.isChecked(), form=self.form.currentData())

    def _on_started(self) -> None:
        self._progress_bar.setRange(0, 0)
        self._update()

    def _on_progressed(self, progress: ReadProgress) -> None:
        self._progress_bar.setRange(0, BAR_STEPS if progress.total and progress.done else 0)
        self._progress_bar.setValue(BAR_STEPS * progress.done // max(progress.total, 1))

    def _on_finished(self) -> None:
        self.preview.reload()
        self._update()

    def _update(self) -> None:
        loaded = self._loader.loaded
        corpus = loaded.corpus
        has_entries = bool(loaded.entries)
        is_reading = self._loader.is_reading
        self._drop_zone.setVisible(not has_entries)
        self.preview.setVisible(has_entries)
        self.options_toggle.setVisible(has_entries)
        if not has_entries:
            self.options_toggle.setChecked(False)
        self._totals.setVisible(has_entries and not is_reading)
        prompt = "Reading your text…" if is_reading else "Drop files or folders here"
        self._drop_prompt.setText(prompt)
        self._progress.setVisible(is_reading)
        self.tidy.setChecked(not self._loader.selection.verbatim)
        self.form.setCurrentIndex(max(self.form.findData(self._loader.selection.form), 0))
        if corpus and loaded.selection.form is None:
            self.form.setItemText(0, f"Automatic: {FORM_LABELS[corpus.form].lower()}")
        else:
            self.form.setItemText(0, "Automatic")
        totals = [format_count(len(loaded.entries) - loaded.skipped_count, "file")]
        if corpus:
            totals.append(format_count(corpus.words, "word"))
        if loaded.skipped_count:
            totals.append(f"{loaded.skipped_count:,} left out")
        self._totals.setText(" · ".join(totals))
