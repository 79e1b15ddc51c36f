"""The files that the user has chosen to train on, and the corpus that reading them gives."""

import os
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from PySide6.QtCore import QObject, Signal

from desktop_app.core.worker import Lane, LatestJob, Steps, Worker
from engine.bases.recommendation import Start, recommend
from engine.errors import UnderstudyError
from engine.text.corpus import Corpus, Form
from engine.text.documents import Document, ReadProgress, Skipped, Source

Entry = Document | Skipped


@dataclass(frozen=True)
class SourceSelection:
    sources: tuple[Source, ...] = ()
    empty_folders: tuple[Skipped, ...] = ()  # They gave nothing: listed, but not tried again.
    verbatim: bool = False
    form: Form | None = None

    def adding(self, sources: Iterable[Source]) -> Self:
        return replace(self, sources=(*self.sources, *sources))

    def without(self, paths: Collection[Path]) -> Self:
        return replace(
            self,
            sources=tuple(source for source in self.sources if source.path not in paths),
            empty_folders=tuple(entry for entry in self.empty_folders if entry.path not in paths),
        )

    def changing(self, paths: Collection[Path], change: Callable[[Source], Source]) -> Self:
        sources = (change(source) if source.path in paths else source for source in self.sources)
        return replace(self, sources=tuple(sources))


@dataclass(frozen=True)
class LoadedSources:
    # With each folder replaced by its files.
    selection: SourceSelection = field(default_factory=SourceSelection)
    entries: tuple[Entry, ...] = ()  # The skipped ones first.
    skipped_count: int = 0
    corpus: Corpus | None = None
    remark: str = ""  # What to expect, or why there is no corpus.
    recommended: Start | None = None


class SourceLoader(QObject):
    """Reads the selection again whenever it changes."""

    started = Signal()
    progressed = Signal(ReadProgress)
    finished = Signal(str)  # With the error, if there was one.

    def __init__(self, worker: Worker, form: Form | None, parent: QObject) -> None:
        super().__init__(parent)
        self.selection = SourceSelection(form=form)
        self.loaded = LoadedSources(self.selection)
        self._job = LatestJob(worker, Lane.BACKGROUND)

    @property
    def is_reading(self) -> bool:
        return self._job.is_running

    def add_paths(self, paths: list[Path]) -> None:
        self.add([Source(path) for path in paths])

    def add(self, sources: list[Source]) -> None:
        if sources:
            self._read(self.selection.adding(sources))

    def remove(self, paths: Collection[Path]) -> None:
        self._read(self.selection.without(paths))

    def set_encoding(self, paths: Collection[Path], encoding: str | None) -> None:
        self._read(self.selection.changing(paths, lambda each: replace(each, encoding=encoding)))

    def set_column(self, paths: Collection[Path], column: str) -> None:
        self._read(self.selection.changing(paths, lambda each: replace(each, column=column)))

    def set_options(self, *, verbatim: bool, form: Form | None) -> None:
        self._read(replace(self.selection, verbatim=verbatim, form=form))

    def cancel(self) -> None:
        """Go back to how things were before the read began."""
        self._job.stop()

    def clear(self) -> None:
        self.loaded = LoadedSources()
        self.cancel()

    def _read(self, selection: SourceSelection) -> None:
        self.selection = selection
        steps = load_sources(selection, previous=self.loaded)
        self._job.start(steps, on_events=self._on_events, on_finished=self._on_finished)
        self.started.emit()

    def _on_events(self, events: list[ReadProgress | LoadedSources]) -> None:
        latest = events[-1]
        if isinstance(latest, ReadProgress):
            self.progressed.emit(latest)
        else:
            self.loaded = latest

    def _on_finished(self, error: str) -> None:
        self.selection = self.loaded.selection
        self.finished.emit(error)


def load_sources(
    selection: SourceSelection, previous: LoadedSources
) -> Steps[ReadProgress | LoadedSources]:
    """Yield progress, and then the result. The file worker also bears the slow imports."""
    from engine.text.reading import read_sources

    entries = _reusable_entries(previous, selection)
    if entries is None:
        found: dict[Path, Entry] = {}
        for event in read_sources(selection.sources, verbatim=selection.verbatim):
            if isinstance(event, ReadProgress):
                yield event
            else:
                found.setdefault(event.path, event)  # A file chosen twice is listed once.
        found |= {folder.path: folder for folder in selection.empty_folders}
        entries = list(found.values())
    # Whatever needs a look comes first, where 10,000 good files cannot bury it.
    entries.sort(key=lambda entry: isinstance(entry, Document))
    corpus, remark = _assemble(entries, selection)
    yield LoadedSources(
        selection=_expand_folders(selection, entries),
        entries=tuple(entries),
        skipped_count=sum(isinstance(entry, Skipped) for entry in entries),
        corpus=corpus,
        remark=remark,
        recommended=recommend(corpus) if corpus else None,
    )


def _reusable_entries(previous: LoadedSources, selection: SourceSelection) -> list[Entry] | None:
    """Return the previous entries, unless a change calls for reading again."""
    before = set(previous.selection.sources)
    now = set(selection.sources)
    if selection.verbatim != previous.selection.verbatim or not now <= before:
        return None
    paths = {source.path for source in now} | {entry.path for entry in selection.empty_folders}
    entries = [entry for entry in previous.entries if entry.path in paths]
    has_duplicate = any(isinstance(entry, Skipped) and entry.duplicate for entry in entries)
    if has_duplicate and now != before:  # A duplicate counts again once its twin is removed.
        return None
    return entries


def _expand_folders(selection: SourceSelection, entries: list[Entry]) -> SourceSelection:
    given = {source.path: source for source in reversed(selection.sources)}
    sources = []
    empty_folders = []
    for entry in entries:
        if isinstance(entry, Skipped) and os.path.isdir(entry.path):  # noqa: PTH112 Never raises.
            empty_folders.append(entry)
        else:
            sources.append(given.get(entry.path) or Source(entry.path))
    return replace(selection, sources=tuple(sources), empty_folders=tuple(empty_folders))


def _assemble(entries: list[Entry], selection: SourceSelection) -> tuple[Corpus | None, str]:
    """Return the corpus and what to expect of it, or None and the reason."""
    from engine.text.assembly import assemble
    from engine.training.verdicts import expectation

    documents = [entry for entry in entries if isinstance(entry, Document)]
    if not documents:
        return None, next((entry.reason for entry in entries if isinstance(entry, Skipped)), "")
    try:
        corpus = assemble(documents, form=selection.form, verbatim=selection.verbatim)
    except UnderstudyError as error:
        return None, str(error)
    return corpus, expectation(corpus)
