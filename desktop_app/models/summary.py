"""The selected model at a glance, under the list."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QSizePolicy

from desktop_app.actions import Actions
from desktop_app.models import facts
from desktop_app.models.chores import Belongings
from desktop_app.training.curve import Curve
from desktop_app.widgets import action_button, column, label, row, tooltip

if TYPE_CHECKING:
    from engine.library.shelf import SavedModel

MARGIN = 10


class Summary(QFrame):
    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self.setObjectName("summary")
        self._texts = ["", "", ""]
        self.verdict, self.sources, self.origin = self._lines = (
            label(role="verdict"),
            label(role="small"),
            label(role="small"),
        )
        for line in self._lines:
            line.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.curve = Curve(captioned=False)
        foot = row(self.curve, action_button(actions["details"], "Details…", "compact"), spacing=12)
        foot.setStretch(0, 1)
        self.setLayout(column(column(*self._lines, spacing=2), foot, margin=MARGIN))

    def show_model(self, model: SavedModel, belongings: Belongings | None) -> None:
        record = model.record
        self.curve.show_checks(record.curve if record else ())
        if record is None:
            self._texts = ["", "It cannot be read.", ""]
        elif belongings is None:
            self._texts = [record.verdict, " ", facts.origin(record)]
        else:
            origin = f"{facts.origin(record)} · {facts.megabytes(belongings.size)}"
            self._texts = [record.verdict, facts.sources(record, belongings, 1), origin]
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        width = self.contentsRect().width() - 2 * MARGIN
        for line, text in zip(self._lines, self._texts, strict=True):
            line.setText(line.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, width))
            line.setVisible(bool(text))
            line.setToolTip(tooltip(text))
