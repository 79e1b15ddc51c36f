"""The loss curves. They are painted directly, because a plotting library takes long to load."""

import math
from operator import attrgetter

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from desktop_app.core.formatting import format_clock
from engine.events import Check

Align = Qt.AlignmentFlag
MAX_POINTS = 200


class LossChart(QWidget):
    def __init__(self, *, captioned: bool = True) -> None:
        super().__init__()
        self._captioned = captioned
        self._marked_seconds: float | None = None
        self.setAccessibleName("Learning curves")
        self.checks: tuple[Check, ...] = ()
        self.setToolTip(
            "<p>How surprised the model is, in bits per byte, by the text that it studies and by "
            "held-out text that it never sees. Lower is better.</p>"
        )

    def show_checks(self, checks: tuple[Check, ...]) -> None:
        self.checks = tuple(c for c in checks if math.isfinite(c.training + c.held_out))
        latest = f"{self.checks[-1].held_out:.3f} bits per byte" if self.checks else ""
        self.setAccessibleDescription(latest)
        self.update()

    def mark(self, seconds: float | None) -> None:
        """Highlight a moment, whose figures then take the place of the latest."""
        self._marked_seconds = seconds
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            plot = self._draw_axes(painter) if self._captioned else QRectF(self.rect())
            if self.checks:
                self._draw_curves(painter, plot.adjusted(4, 4, -5, -4))

    def _marked_check(self) -> Check:
        moment = self.checks[-1].seconds if self._marked_seconds is None else self._marked_seconds
        return min(self.checks, key=lambda check: abs(check.seconds - moment))

    def _draw_axes(self, painter: QPainter) -> QRectF:
        """Draw the words and the rules, and return the room that they leave."""
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * 0.88)
        painter.setFont(font)
        palette = self.palette()
        line = painter.fontMetrics().height()
        whole = QRectF(self.rect())
        plot = whole.adjusted(0, line + 6, 0, -line - 2)
        painter.setPen(palette.mid().color())
        for share in (0, 0.5, 1):
            height = round(plot.top() + 4 + share * (plot.height() - 8)) + 0.5
            painter.drawLine(QPointF(whole.left(), height), QPointF(whole.right(), height))
        painter.setPen(palette.placeholderText().color())
        painter.drawText(whole, Align.AlignTop, "Surprise: lower is better")
        if self.checks:
            check = self._marked_check()
            painter.drawText(whole, Align.AlignTop | Align.AlignRight, format_clock(check.seconds))
            painter.drawText(whole, Align.AlignBottom, f"Training text {check.training:.2f}")
            painter.setPen(palette.accent().color())
            held_out = f"Held-out text {check.held_out:.2f}"
            painter.drawText(whole, Align.AlignBottom | Align.AlignRight, held_out)
        return plot

    def _draw_curves(self, painter: QPainter, plot: QRectF) -> None:
        stride = math.ceil(len(self.checks) / MAX_POINTS)
        checks = self.checks[::-stride]  # Newest first, so that the latest is always drawn.
        values = [value for check in checks for value in (check.training, check.held_out)]
        low = min(values)
        spread = max(max(values) - min(values), 1e-6)
        end = max(max(check.seconds for check in checks), 1e-6)

        def point(seconds: float, value: float) -> QPointF:
            x = seconds / end * plot.width()
            y = (value - low) / spread * plot.height()
            return QPointF(plot.left() + x, plot.bottom() - y)

        muted = self.palette().placeholderText().color()
        accent = self.palette().accent().color()
        marked = self._marked_check()
        for score, pen in (
            (attrgetter("training"), QPen(muted, 1.3, Qt.PenStyle.DashLine)),
            (attrgetter("held_out"), QPen(accent, 2.2)),
        ):
            pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
            painter.setPen(pen)
            painter.drawPolyline([point(check.seconds, score(check)) for check in checks])
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(pen.color())
            radius = pen.widthF() + 1.6
            painter.drawEllipse(point(marked.seconds, score(marked)), radius, radius)
