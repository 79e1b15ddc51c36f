"""The loaded model. All of this runs on the model's worker, which alone may touch torch."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from engine.errors import UnderstudyError
from engine.events import Alternatives, Searching, WritingEvent
from engine.settings import WritingSettings
from engine.text.corpus import Form

if TYPE_CHECKING:
    from engine.writing.writer import Writer

PROMPT_CHARACTERS = 20_000


@dataclass(frozen=True)
class Request:
    model: Path
    form: Form
    settings: WritingSettings
    device: str
    start: str  # What the items of a list start with.


class Pen:
    """Keeps one Writer, whose cache then saves reading the same text again."""

    def __init__(self) -> None:
        self._writer: Writer | None = None
        self._version: object = None

    def write(self, request: Request, prompt: str) -> Generator[WritingEvent, None, None]:
        prompt = prompt if request.form == "text" else request.start
        yield from self._load(request).write(prompt, request.settings)

    def warm(self, request: Request | None, prompt: str) -> Generator[Searching, None, None]:
        """With no request, there is no model to keep in memory."""
        if request is None:
            self._writer = None
            return
        writer = self._load(request)
        if request.form == "text":
            yield from writer.warm(prompt)

    def alternatives(
        self, request: Request, prompt: str, written: str
    ) -> Generator[Searching | Alternatives, None, None]:
        yield from self._load(request).alternatives(prompt, written, request.settings)

    def _load(self, request: Request) -> Writer:
        from engine.writing.writer import Writer

        try:
            status = request.model.stat()
        except OSError as error:
            raise UnderstudyError(f"Could not read “{request.model}”: {error.strerror}.") from error
        version = request.model, status.st_ino, status.st_mtime_ns, request.device
        if self._writer is None or version != self._version:
            self._writer = None  # So that two models are never in memory at once.
            self._writer, self._version = Writer(request.model, request.device), version
        return self._writer
