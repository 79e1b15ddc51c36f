"""What a model is asked to write, and the loaded model that writes it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from desktop_app.core.worker import Steps
from engine.errors import UnderstudyError
from engine.events import Alternatives, Searching, WritingEvent
from engine.settings import WritingSettings
from engine.text.corpus import Form

if TYPE_CHECKING:
    from engine.writing.writer import Writer

PROMPT_CHARACTERS = 20_000


@dataclass(frozen=True)
class GenerationRequest:
    model: Path
    form: Form
    settings: WritingSettings
    device: str
    item_prefix: str  # What the items of a list start with.


@dataclass(frozen=True)
class GenerationOptions:
    """What the user has set, for whichever model is used."""

    for_prose: WritingSettings
    for_lists: WritingSettings
    device: str = "auto"
    item_prefix: str = ""

    def request(self, model: Path, form: Form) -> GenerationRequest:
        settings = self.for_prose if form == "text" else self.for_lists
        return GenerationRequest(model, form, settings, self.device, self.item_prefix)


class LoadedModelCache:
    """Keeps one Writer, whose KV cache then saves reading the same text again.

    Its generators share that cache, so they run only in the model worker's interactive lane.
    """

    def __init__(self) -> None:
        self._writer: Writer | None = None
        self._version: object = None

    def write(self, request: GenerationRequest, prompt: str) -> Steps[WritingEvent]:
        if request.form != "text":
            prompt = request.item_prefix
        yield from self._load(request).write(prompt, request.settings)

    def prefill(self, request: GenerationRequest | None, prompt: str) -> Steps[Searching]:
        """Load the model and read the prompt. With no request, unload the model instead."""
        if request is None:
            self._writer = None
            return
        writer = self._load(request)
        if request.form == "text":
            yield from writer.warm(prompt)

    def alternatives(
        self, request: GenerationRequest, prompt: str, written: str
    ) -> Steps[Searching | Alternatives]:
        yield from self._load(request).alternatives(prompt, written, request.settings)

    def _load(self, request: GenerationRequest) -> Writer:
        from engine.writing.writer import Writer  # Imports torch.

        try:
            status = request.model.stat()
        except OSError as error:
            raise UnderstudyError(f"Could not read “{request.model}”: {error.strerror}.") from error
        version = (request.model, status.st_ino, status.st_mtime_ns, request.device)
        if self._writer is None or version != self._version:
            self._writer = None  # So that two models are never in memory at once.
            self._writer = Writer(request.model, request.device)
            self._version = version
        return self._writer
