"""What a newcomer sees in the empty page: the two ways to a first model."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QFrame, QWidget

from desktop_app.core.resources import LOOK
from desktop_app.ui.actions import ActionId, Actions
from desktop_app.ui.theme import book_font
from desktop_app.ui.widgets import STRETCH, action_button, column, label, row

INVITATION = (
    "Give Understudy a novel, a folder of poems or a list of names.\n"
    "It studies for a minute, then writes in the same voice."
)


class WelcomeView(QWidget):
    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self.setAccessibleName("Welcome")
        self.setCursor(Qt.CursorShape.ArrowCursor)
        icon = label()
        icon.setPixmap(QIcon(str(LOOK / "understudy.png")).pixmap(64))
        title = label("Teach it your voice")
        title.setFont(book_font(title.font().pointSizeF() * 2.4))
        invitation = label(INVITATION, role="lead")
        hint = label("or drop files and folders here", role="muted")
        offer = label("Nothing to hand? It learns to name taverns in ten seconds.", role="muted")
        for line in (icon, title, invitation, hint, offer):
            line.setAlignment(Qt.AlignmentFlag.AlignCenter)
        choose_button = action_button(
            actions[ActionId.TRAIN_FILES], "Choose your text…", role="hero"
        )
        sample_button = action_button(actions[ActionId.TRAIN_SAMPLE], "Try the sample")
        zone = QFrame()  # The whole window takes drops. The dashed frame is there to say so.
        zone.setProperty("role", "drop")
        zone.setLayout(column(row(STRETCH, choose_button, STRETCH), hint, spacing=10, margin=26))
        sample = column(offer, row(STRETCH, sample_button, STRETCH))
        self.setLayout(column(column(icon, title, invitation), zone, sample, spacing=22))
