"""Shows what this computer's devices can do, as a report that is safe to send to anyone."""

from PySide6.QtCore import QSize
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from desktop_app.core.doctor import check_computer
from desktop_app.core.worker import Lane, Worker
from desktop_app.ui.dialogs import FormDialog
from desktop_app.ui.widgets import STRETCH, ReadOnlyText, column, label, row

ABOUT = (
    "Understudy tests and times the processor and any GPU. If something goes wrong, send this"
    " report with your question. It holds none of your text."
)


class DoctorDialog(FormDialog):
    def __init__(self, parent: QWidget, worker: Worker) -> None:
        super().__init__(parent, "Check This Computer", submit_text="Copy the Report")
        self.report = ReadOnlyText("The report")
        self.status = label("Checking… This takes under a minute.", role="muted")
        self.cancel_button.setText("Close")
        self.submit_button.setEnabled(False)
        layout = column(
            label("Check this computer", role="title"),
            label(ABOUT, role="muted", wrap=True),
            self.report,
            self.error_label,
            row(self.status, STRETCH, self.cancel_button, self.submit_button),
            spacing=12,
            margin=20,
        )
        self.setLayout(layout)
        self.resize(QSize(42, 28) * self.fontMetrics().height())
        # Endless writing would keep a job in the interactive lane waiting.
        job = worker.submit(
            check_computer(), Lane.LIBRARY, on_events=self._add_lines, on_finished=self._finish
        )
        self.finished.connect(lambda: job.cancel())

    def submit(self) -> None:
        QGuiApplication.clipboard().setText(self.report.toPlainText())
        self.status.setText("Copied.")

    def _add_lines(self, lines: list[str]) -> None:
        self.report.insertPlainText("".join(f"{line}\n" for line in lines))

    def _finish(self, error: str) -> None:
        self.show_error(error)
        self.status.setText("Finished.")
        self.submit_button.setEnabled(True)
