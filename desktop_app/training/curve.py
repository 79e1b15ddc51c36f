"""The learning curves. Painted directly, because a plotting library takes long to load."""

import math

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from desktop_app.wording import clock
from engine.events import Check

Align = Qt.AlignmentFlag
MOST_POINTS = 200


class Curve(QWidget):
    def __init__(self) -> None:
        super().__init__()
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

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            font = self.font()
            font.setPointSizeF(font.pointSizeF() * 0.88)
            painter.setFont(font)
            self._draw(painter)

    def _draw(self, painter: QPainter) -> None:
        palette, line = self.palette(), painter.fontMetrics().height()
        muted, accent = palette.placeholderText().color(), palette.accent().color()
        whole = QRectF(self.rect())
        plot = whole.adjusted(4, line + 10, -5, -line - 6)
        painter.setPen(palette.mid().color())
        for share in (0, 0.5, 1):
            height = round(plot.top() + share * plot.height()) + 0.5
            painter.drawLine(QPointF(whole.left(), height), QPointF(whole.right(), height))
        painter.setPen(muted)
        painter.drawText(whole, Align.AlignTop, "Surprise: lower is better")
        if not self.checks:
            return
        latest = self.checks[-1]
        painter.drawText(whole, Align.AlignTop | Align.AlignRight, clock(latest.seconds))
        painter.drawText(whole, Align.AlignBottom, f"Training text {latest.training:.2f}")
        painter.setPen(accent)
        held_out = f"Held-out text {latest.held_out:.2f}"
        painter.drawText(whole, Align.AlignBottom | Align.AlignRight, held_out)

        checks = self.checks[:: -math.ceil(len(self.checks) / MOST_POINTS)]  # Newest first.
        values = [value for check in checks for value in (check.training, check.held_out)]
        low, spread = min(values), max(max(values) - min(values), 1e-6)
        end = max(max(check.seconds for check in checks), 1e-6)

        def point(seconds: float, value: float) -> QPointF:
            x, y = seconds / end * plot.width(), (value - low) / spread * plot.height()
            return QPointF(plot.left() + x, plot.bottom() - y)

        _trace(painter, [point(c.seconds, c.training) for c in checks], muted, dashed=True)
        _trace(painter, [point(c.seconds, c.held_out) for c in checks], accent, dashed=False)


def _trace(painter: QPainter, points: list[QPointF], colour: QColor, *, dashed: bool) -> None:
    pen = QPen(colour, 1.3, Qt.PenStyle.DashLine) if dashed else QPen(colour, 2.2)
    pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    painter.setPen(pen)
    painter.drawPolyline(points)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour)
    painter.drawEllipse(points[0], pen.widthF() + 1.3, pen.widthF() + 1.3)
