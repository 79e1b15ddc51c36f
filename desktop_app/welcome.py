"""What a newcomer sees in the empty page: the two ways to a first model."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QFrame, QWidget

from desktop_app.actions import Actions
from desktop_app.theme import LOOK, book_font
from desktop_app.widgets import STRETCH, action_button, column, label, row

INVITATION = (
    "Give Understudy a novel, a folder of poems or a list of names.\n"
    "It studies for a minute, then writes in the same voice."
)


class Welcome(QWidget):
    """The whole window takes drops. The dashed frame is there to say so."""

    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self.setAccessibleName("Welcome")
        self.setCursor(Qt.CursorShape.ArrowCursor)
        icon = label()
        icon.setPixmap(QIcon(str(LOOK / "understudy.png")).pixmap(64))
        title = label("Teach it your voice")
        title.setFont(book_font(title.font().pointSizeF() * 2.4))
        invitation = label(INVITATION, "lead")
        hint = label("or drop files and folders here", "muted")
        offer = label("Nothing to hand? It learns to name taverns in ten seconds.", "muted")
        for line in (icon, title, invitation, hint, offer):
            line.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.choose = action_button(actions["train_files"], "Choose your text…", "hero")
        self.sample = action_button(actions["train_sample"], "Try the sample")
        zone = QFrame()
        zone.setProperty("role", "drop")
        zone.setLayout(column(row(STRETCH, self.choose, STRETCH), hint, spacing=10, margin=26))
        sample = column(offer, row(STRETCH, self.sample, STRETCH))
        self.setLayout(column(column(icon, title, invitation), zone, sample, spacing=22))
