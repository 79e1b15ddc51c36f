"""What a model is asked to write, and the loaded model that writes it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from desktop_app.core.worker import Steps
from engine.errors import UnderstudyError
from engine.events import Alternatives, Searching, WritingEvent
from engine.settings import WritingSettings
from engine.text.corpus import Form

if TYPE_CHECKING:
    from engine.library.record import Record
    from engine.writing.writer import Writer

PROMPT_CHARACTERS = 20_000


@dataclass(frozen=True)
class GenerationRequest:
    model: Path
    form: Form
    settings: WritingSettings
    device: str
    item_prefix: str  # What the items of a list start with.
    with_base: str | None  # The base that writes in the model's voice.
    blend: tuple[Path, ...]
    is_heavy: bool  # It runs the large base, or several models.


@dataclass(frozen=True)
class GenerationOptions:
    """What the user has set, for whichever model is used."""

    for_prose: WritingSettings
    for_lists: WritingSettings
    device: str = "auto"
    item_prefix: str = ""
    voice: float = WritingSettings.voice  # A model from scratch has none to adjust.

    def settings_for(self, record: Record) -> WritingSettings:
        settings = self.for_prose if record.form == "text" else self.for_lists
        return replace(settings, voice=self.voice) if record.base else settings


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
            yield from self.unload()
            return
        yield from self._load(request).warm(prompt, request.settings)

    def alternatives(
        self, request: GenerationRequest, prompt: str, written: str
    ) -> Steps[Searching | Alternatives]:
        yield from self._load(request).alternatives(prompt, written, request.settings)

    def unload(self) -> Steps[Searching]:
        self._writer = None
        yield Searching()

    def _load(self, request: GenerationRequest) -> Writer:
        from engine.writing.writer import Writer  # Imports torch.

        files = [_file_version(path) for path in (request.model, *request.blend)]
        version = (files, request.with_base, request.device)
        if self._writer is None or version != self._version:
            # A mixture takes over the old writer's loaded bases. Any other would only add to them.
            if not (request.with_base or request.blend):
                self._writer = None
            self._writer = Writer(
                request.model, request.device, with_base=request.with_base, blend=request.blend
            )
            self._version = version
        return self._writer


def _file_version(path: Path) -> tuple[Path, int, int]:
    try:
        status = path.stat()
    except OSError as error:
        raise UnderstudyError(f"Could not read “{path}”: {error.strerror}.") from error
    return path, status.st_ino, status.st_mtime_ns
