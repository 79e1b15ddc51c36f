"""Shows a transfer: what it is, how far it has come, and Cancel."""

from PySide6.QtWidgets import QProgressBar, QWidget

from desktop_app.core.formatting import format_size
from desktop_app.core.transfer import TransferTask
from desktop_app.ui.widgets import button, column, label, named, row
from engine.events import Transfer

BAR_STEPS = 1000


class JobProgress(QWidget):
    """Visible only while its task runs."""

    def __init__(self, task: TransferTask, *, cancel_text: str) -> None:
        super().__init__()
        self._task = task
        self._title = ""
        self._disabled_meanwhile: tuple[QWidget, ...] = ()
        self.caption = label(role="small", wrap=True)
        self.caption.setMinimumWidth(1)  # Whatever the length of the model's name.
        self._bar = named(QProgressBar(textVisible=False), "Progress")
        self._cancel_button = button(cancel_text, role="quiet")
        self.setLayout(column(self.caption, row(self._bar, self._cancel_button), spacing=0))
        self.hide()

        self._cancel_button.clicked.connect(task.cancel)
        task.started.connect(self._on_started)
        task.progressed.connect(self._on_progressed)
        task.ended.connect(self._update)

    def disable_while_running(self, *widgets: QWidget) -> None:
        """Disable these widgets during the task. The last gets the focus afterwards."""
        self._disabled_meanwhile = widgets

    def _on_started(self, caption: str) -> None:
        self._title = caption
        self.caption.setText(caption)
        self._bar.setRange(0, 0)
        self._update()

    def _on_progressed(self, progress: Transfer) -> None:
        self._bar.setRange(0, BAR_STEPS)
        self._bar.setValue(BAR_STEPS * progress.done // max(progress.total, 1))

    def _update(self) -> None:
        is_running = self._task.is_running
        self.setVisible(is_running)
        for widget in self._disabled_meanwhile:
            widget.setEnabled(not is_running)
        if self._disabled_meanwhile:  # Disabling them would send the keyboard's focus astray.
            focus = self._cancel_button if is_running else self._disabled_meanwhile[-1]
            focus.setFocus()


class DownloadProgress(JobProgress):
    """Also says how much has arrived, because a bar of gigabytes hardly seems to move."""

    def _on_progressed(self, progress: Transfer) -> None:
        super()._on_progressed(progress)
        amount = f"{format_size(progress.done)} of {format_size(progress.total)}"
        self.caption.setText(f"{self._title}: {amount}")
