"""What the app tells the user without a dialog: messages above the page, and the status line."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

from PySide6.QtCore import QObject, Signal

MAX_TRANSIENT = 3


class Topic(Enum):
    """What a notification is about. It replaces the last one with the same topic and subject."""

    DOCUMENT = auto()  # Holds until the page is next loaded or saved.
    OPEN = auto()
    SAVE = auto()
    SAVE_LIST = auto()
    CHANGED_ON_DISK = auto()
    DRAFT_FOUND = auto()
    DRAFT_FAILED = auto()
    COPIED_PASSAGE = auto()
    GENERATION_NOTICE = auto()
    GENERATION_FAILED = auto()
    ENGINE_LOADING = auto()
    LISTING = auto()
    DISK_INFO = auto()
    DUPLICATE = auto()
    DELETE = auto()
    IMPORT = auto()
    EXPORT = auto()
    DOWNLOAD = auto()
    LARGE_WRITER = auto()
    SAMPLE = auto()
    SAMPLE_FAILED = auto()
    INTERRUPTED_RUN = auto()
    ALREADY_TRAINING = auto()
    TRAINING_NOTICE = auto()
    TRAINING_FAILED = auto()


@dataclass(frozen=True)
class Response:
    """A button on a notification."""

    text: str
    callback: Callable[[], object]


@dataclass(frozen=True, eq=False)
class Notification:
    topic: Topic
    subject: Hashable  # Tells apart several on one topic, such as by a model's name.
    message: str
    is_error: bool = False
    is_persistent: bool = False  # Later notifications never push it out.
    responses: Sequence[Response] = ()  # The first is the default.


class Notifications(QObject):
    added = Signal(Notification)
    removed = Signal(Notification)
    status_changed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._current: dict[tuple[Topic, Hashable], Notification] = {}

    def messages(self) -> list[str]:
        return [notification.message for notification in self._current.values()]

    def show_status(self, message: str) -> None:
        self.status_changed.emit(message)

    def inform(self, topic: Topic, message: str, *, subject: Hashable = None) -> None:
        self._add(Notification(topic, subject, message))

    def warn(
        self,
        topic: Topic,
        error: str,
        *responses: Response,
        subject: Hashable = None,
        persistent: bool = False,
    ) -> None:
        """Show an error. An empty one, as from a job that succeeded, clears the last."""
        if error:
            self._add(
                Notification(
                    topic,
                    subject,
                    error,
                    is_error=True,
                    is_persistent=persistent,
                    responses=responses,
                )
            )
        else:
            self.dismiss(topic, subject=subject)

    def offer(
        self,
        topic: Topic,
        message: str,
        *responses: Response,
        subject: Hashable = None,
        persistent: bool = True,
    ) -> None:
        """Show a message with a button for each response."""
        self._add(
            Notification(topic, subject, message, is_persistent=persistent, responses=responses)
        )

    def reporter(self, topic: Topic, *, subject: Hashable = None) -> Callable[[str], None]:
        """Return an `on_finished` callback that shows a job's error."""
        return partial(self.warn, topic, subject=subject)

    def dismiss(self, topic: Topic, *, subject: Hashable = None) -> None:
        if notification := self._current.pop((topic, subject), None):
            self.removed.emit(notification)

    def dismiss_all(self, topic: Topic) -> None:
        """Dismiss every notification on a topic, whatever its subject."""
        for notification in list(self._current.values()):
            if notification.topic is topic:
                self.dismiss(topic, subject=notification.subject)

    def _add(self, notification: Notification) -> None:
        self.dismiss(notification.topic, subject=notification.subject)
        self._current[notification.topic, notification.subject] = notification
        self.added.emit(notification)
        transient = [each for each in self._current.values() if not each.is_persistent]
        for oldest in transient[:-MAX_TRANSIENT]:
            self.dismiss(oldest.topic, subject=oldest.subject)
