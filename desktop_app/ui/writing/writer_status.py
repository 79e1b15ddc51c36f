"""Says who will write, how far its loading has come, or what it lacks."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QStackedLayout, QWidget

from desktop_app.core.bases.downloads import download_text
from desktop_app.core.formatting import quote_names
from desktop_app.core.state import AppState
from desktop_app.ui.widgets import STRETCH, button, column, group, label, named

STAGES = {
    "converting": "Setting up, just once…",
    "loading": "Loading the writer…",
    "reading": "Reading your text…",
}
BAR_STEPS = 200
GRACE_MILLISECONDS = 400  # A bar for a shorter wait would only flicker.


class WriterStatus(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self._loading = state.generation.loading
        self.text = label(role="muted", wrap=True)
        self.text.setMinimumWidth(1)  # Whatever the length of the model's name.
        self.stage = label(role="muted", wrap=True)
        self.bar = named(QProgressBar(maximum=BAR_STEPS, textVisible=False), "Loading")
        self.download_button = button("")
        self._pages = QStackedLayout(self)  # Both take the same room, so that no control jumps.
        self._pages.addWidget(group(column(self.text, self.download_button, STRETCH, spacing=6)))
        self._pages.addWidget(group(column(self.stage, self.bar, STRETCH, spacing=6)))
        self._is_waiting = False
        self._grace_timer = QTimer(self, singleShot=True, interval=GRACE_MILLISECONDS)

        self.download_button.clicked.connect(self._download_base)
        self._loading.changed.connect(self._on_loading_changed)
        for signal in (
            self._grace_timer.timeout,
            state.library.changed,
            state.library.disk_info_changed,
            state.generation.voices.changed,
            state.downloads.changed,
            state.base_storage.removed,
        ):
            signal.connect(self._update)
        self._update()

    def _on_loading_changed(self) -> None:
        if not self._is_waiting:
            self._grace_timer.start()
        self._is_waiting = self._loading.current is not None
        self._update()

    def _download_base(self) -> None:
        if base := self._state.library.missing_base:
            self._state.downloads.start(base)

    def _update(self) -> None:
        loading = None if self._grace_timer.isActive() else self._loading.current
        self._pages.setCurrentIndex(1 if loading else 0)
        if loading:
            self.stage.setText(STAGES[loading.stage])
            self.bar.setValue(round(loading.fraction * BAR_STEPS))
        self.text.setText(self._describe_model())
        missing = self._state.library.missing_base
        is_offered = missing is not None and self._state.downloads.is_needed(missing)
        self.download_button.setVisible(is_offered)
        self.download_button.setText(download_text(missing) if missing else "Download")
        self.download_button.setAccessibleName(self.download_button.text())

    def _describe_model(self) -> str:
        library = self._state.library
        model = library.selected
        if model is None:
            return "Once you have trained a model, it will write here with you."
        if model.record is None:
            return "This model cannot be read. Choose another."
        if missing := library.missing_base:
            return f"“{model.name}” needs its base, {missing.title}, before it can write."
        subject = f"“{model.name}”"
        if blend := self._state.generation.voices.blend_for(model.record):
            subject += f", blended with {quote_names([other.name for other in blend])},"
        if model.record.form == "text":
            return f"{subject} continues your text from the cursor."
        return f"{subject} invents items that are not in its list."
