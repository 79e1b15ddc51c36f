"""What a new model starts from, and what must be downloaded for that."""

from dataclasses import dataclass

from desktop_app.core.bases.downloads import BaseDownloads, large_base
from engine.bases.catalogue import BASES, SMALL_BASE, BaseInfo
from engine.bases.recommendation import Start


@dataclass(frozen=True)
class StartingPoint:
    base: str | None = None  # Its name, its Hugging Face id or its folder. None is from scratch.
    remote: BaseInfo | None = None  # What Hugging Face said of that id.
    with_large: bool = False  # The large base will write in its voice.

    @property
    def info(self) -> BaseInfo | None:
        """The base to tune, if it is one that can be downloaded."""
        return self.remote or BASES.get(self.base or "")

    @property
    def missing_base(self) -> BaseInfo | None:
        """The base to tune, if training must wait for its download."""
        return self.info if self.info and not self.info.is_downloaded else None

    def download_size(self, downloads: BaseDownloads) -> int:
        """Count the bytes that starting from here would newly ask for."""
        size = self.missing_base.size if self.missing_base else 0
        if self.with_large and downloads.is_needed(large_base()):
            size += large_base().size
        return size

    def require_room(self) -> None:
        """Raise UnderstudyError if the disk or the memory is too small."""
        from engine.bases.room import check_room  # Too slow to import before the window shows.

        if self.info:
            check_room(self.info, to_tune=True)
        if self.with_large:
            check_room(large_base(), to_tune=False)


STARTS = {
    Start.BEST: StartingPoint(SMALL_BASE, with_large=True),
    Start.QUICK: StartingPoint(SMALL_BASE),
    Start.SCRATCH: StartingPoint(),
}
