"""The selected model at a glance, under the list."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QSizePolicy

from desktop_app.core.formatting import format_size
from desktop_app.core.library.jobs import ModelDiskInfo
from desktop_app.ui.actions import ActionId, Actions
from desktop_app.ui.library.descriptions import describe_base, describe_sources
from desktop_app.ui.loss_chart import LossChart
from desktop_app.ui.widgets import action_button, column, label, plain_tooltip, row

if TYPE_CHECKING:
    from engine.library.shelf import SavedModel

MARGIN = 10


class ModelSummary(QFrame):
    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self.setObjectName("summary")
        self.verdict = label(role="verdict")
        self.sources = label(role="small")
        self.base = label(role="small")
        self._labels = (self.verdict, self.sources, self.base)
        self._full_texts = ("", "", "")
        for each in self._labels:
            each.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.chart = LossChart(captioned=False)
        details = action_button(actions[ActionId.DETAILS], "Details…", role="compact")
        footer = row(self.chart, details, spacing=12)
        footer.setStretch(0, 1)
        self.setLayout(column(column(*self._labels, spacing=2), footer, margin=MARGIN))

    def show_model(self, model: SavedModel, info: ModelDiskInfo | None) -> None:
        record = model.record
        self.chart.show_checks(record.curve if record else ())
        if record is None:
            self._full_texts = ("", "It cannot be read.", "")
        elif info is None:
            # The space keeps the line's room until its text has been read.
            self._full_texts = (record.verdict, " ", describe_base(record))
        else:
            sources = describe_sources(record, info, max_names=1)
            base = f"{describe_base(record)} · {format_size(info.size)}"
            self._full_texts = (record.verdict, sources, base)
        self._elide_texts()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._elide_texts()

    def _elide_texts(self) -> None:
        width = self.contentsRect().width() - 2 * MARGIN
        for line, text in zip(self._labels, self._full_texts, strict=True):
            line.setText(line.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, width))
            line.setVisible(bool(text))
            line.setToolTip(plain_tooltip(text))
