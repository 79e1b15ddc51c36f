"""Which base a tuned model writes through, and which other voices are blended with its own."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from desktop_app.core.bases.large_writer import LargeWriterChoice
from desktop_app.core.library.controller import LibraryController
from desktop_app.core.preferences import Preference
from engine.bases.catalogue import LARGE_BASE, can_lend_voice, family_of

if TYPE_CHECKING:
    from engine.library.record import Record
    from engine.library.shelf import SavedModel


def _can_blend(record: Record, other: Record) -> bool:
    family = family_of(record.base)
    is_same_kind = (record.form == "text") == (other.form == "text")
    return bool(family) and family == family_of(other.base) and is_same_kind


class Voices(QObject):
    """Each model has its own blend. It is kept by ids, which outlast renaming."""

    changed = Signal()

    def __init__(self, library: LibraryController, large_writer: LargeWriterChoice) -> None:
        super().__init__(library)
        self._library = library
        self._large_writer = large_writer
        stored = str(Preference.BLENDS.read(default=""))
        self._pairs = set(stored.split())
        large_writer.changed.connect(self.changed)

    def base_for(self, record: Record) -> str | None:
        """Return the base that writes in a model's voice, or None if the model itself writes."""
        return LARGE_BASE if can_lend_voice(record.base) and self._large_writer.is_in_use else None

    def candidates(self, record: Record) -> list[SavedModel]:
        """Return the other models that this one can be blended with, in order of name."""
        others = [
            model
            for model in self._library.models
            if model.record and model.record.id != record.id and _can_blend(record, model.record)
        ]
        return sorted(others, key=lambda model: model.name.casefold())

    def blend_for(self, record: Record) -> list[SavedModel]:
        return [other for other in self.candidates(record) if _pair(record, other) in self._pairs]

    def set_blended(self, record: Record, other: SavedModel, *, blended: bool) -> None:
        if blended:
            self._pairs.add(_pair(record, other))
        else:
            self._pairs.discard(_pair(record, other))
        Preference.BLENDS.write(" ".join(sorted(self._pairs)))
        self.changed.emit()


def _pair(record: Record, other: SavedModel) -> str:
    """Return how it is stored that `other` is blended into a model."""
    return f"{record.id}+{other.record.id}" if other.record else ""
