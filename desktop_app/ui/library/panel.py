"""The Models panel: the list, transfers under way, and a summary of the selected model."""

from functools import partial

from PySide6.QtCore import QSize
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from desktop_app.core.bases.downloads import BaseDownloads
from desktop_app.core.library.controller import LibraryController
from desktop_app.core.transfer import TransferTask
from desktop_app.ui.actions import ActionId, Actions
from desktop_app.ui.job_progress import DownloadProgress, JobProgress
from desktop_app.ui.library.model_list import ModelList
from desktop_app.ui.library.summary import ModelSummary
from desktop_app.ui.widgets import STRETCH, action_button, column, group, label, row


class LibraryPanel(QWidget):
    def __init__(
        self, library: LibraryController, downloads: BaseDownloads, actions: Actions
    ) -> None:
        super().__init__()
        self._library = library
        self.model_list = ModelList(library, actions)
        self.summary = ModelSummary(actions)
        self._transfers = column()
        self._empty_hint = label(
            "The models that you train will be kept here.", role="muted", wrap=True
        )
        train_longer = action_button(
            actions[ActionId.TRAIN_LONGER], "Train longer…", role="compact"
        )
        add_text = action_button(actions[ActionId.ADD_TEXT], "Add text…", role="compact")
        self._train_further = group(row(train_longer, add_text))
        import_button = action_button(actions[ActionId.IMPORT], "Import…", role="link")
        layout = column(
            row(label("MODELS", role="heading"), STRETCH, import_button),
            self._empty_hint,
            self.model_list,
            group(self._transfers),
            self.summary,
            self._train_further,
            action_button(actions[ActionId.TRAIN], "Train a new model…"),
            margin=16,
        )
        layout.setStretchFactor(self.model_list, 1)
        self.setLayout(layout)

        library.changed.connect(self._update)
        library.disk_info_changed.connect(self._update_summary)
        library.transfer_added.connect(partial(self._add_transfer, JobProgress))
        downloads.transfer_added.connect(partial(self._add_transfer, DownloadProgress))
        self._update()

    def sizeHint(self) -> QSize:
        return QSize(self.fontMetrics().height() * 13, 300)

    def minimumSizeHint(self) -> QSize:
        """Leave out the summary, because it gives way to the list on a short screen."""
        return QSize(super().minimumSizeHint().width(), self.fontMetrics().height() * 12)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_summary()

    def _update(self) -> None:
        library = self._library
        self._empty_hint.setVisible(library.is_empty)
        self._fit_summary()
        can_train = library.record is not None and library.name_in_training is None
        self._train_further.setVisible(can_train)
        self._update_summary()

    def _fit_summary(self) -> None:
        has_room = self.height() >= self.fontMetrics().height() * 20
        self.summary.setVisible(self._library.selected is not None and has_room)

    def _update_summary(self) -> None:
        if self._library.selected:
            self.summary.show_model(self._library.selected, self._library.disk_info)

    def _add_transfer(self, view: type[JobProgress], task: TransferTask) -> None:
        progress = view(task, cancel_text="Cancel")
        task.ended.connect(progress.deleteLater)
        self._transfers.addWidget(progress)
