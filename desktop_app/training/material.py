"""What the user has chosen to train on, and what reading it gave. No Qt."""

import os
from collections.abc import Collection, Generator, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from engine.bases.catalogue import recommend
from engine.errors import UnderstudyError
from engine.text.corpus import Corpus, Form
from engine.text.documents import Document, Reading, Skipped, Source

Entry = Document | Skipped


@dataclass(frozen=True)
class Choice:
    sources: tuple[Source, ...] = ()
    dead_ends: tuple[Skipped, ...] = ()  # Folders that gave nothing: listed, but not tried again.
    verbatim: bool = False
    form: Form | None = None

    def adding(self, sources: Iterable[Source]) -> "Choice":
        return replace(self, sources=(*self.sources, *sources))

    def without(self, paths: Collection[Path]) -> "Choice":
        return replace(
            self,
            sources=tuple(source for source in self.sources if source.path not in paths),
            dead_ends=tuple(entry for entry in self.dead_ends if entry.path not in paths),
        )

    def overriding(self, paths: Collection[Path], **change: Any) -> "Choice":
        sources = (
            replace(source, **change) if source.path in paths else source for source in self.sources
        )
        return replace(self, sources=tuple(sources))


@dataclass(frozen=True)
class Material:
    choice: Choice = field(default_factory=Choice)  # With each folder replaced by its files.
    entries: tuple[Entry, ...] = ()
    skipped: int = 0
    corpus: Corpus | None = None
    remark: str = ""  # What to expect, or why there is no corpus.
    recommended: str | None = None  # A base that is likely to beat training from scratch.


def gather(choice: Choice, earlier: Material) -> Generator[Reading | Material, None, None]:
    """Progress, then the material. Runs on the file worker, which also bears the slow imports."""
    from engine.text.reading import read_sources

    entries = _still_valid(earlier, choice)
    if entries is None:
        found: dict[Path, Entry] = {}
        for event in read_sources(choice.sources, verbatim=choice.verbatim):
            if isinstance(event, Reading):
                yield event
            else:
                found.setdefault(event.path, event)  # A file chosen twice is listed once.
        entries = list((found | {entry.path: entry for entry in choice.dead_ends}).values())
    # Whatever needs a look comes first, where 10,000 good files cannot bury it.
    entries.sort(key=lambda entry: isinstance(entry, Document))
    corpus, remark = _assemble(entries, choice)
    skipped = sum(isinstance(entry, Skipped) for entry in entries)
    base = recommend(corpus) if corpus else None
    yield Material(_file_by_file(choice, entries), tuple(entries), skipped, corpus, remark, base)


def _still_valid(earlier: Material, choice: Choice) -> list[Entry] | None:
    """The earlier entries, if nothing has changed that calls for reading again."""
    before, now = set(earlier.choice.sources), set(choice.sources)
    if choice.verbatim != earlier.choice.verbatim or not now <= before:
        return None
    paths = {source.path for source in now} | {entry.path for entry in choice.dead_ends}
    entries = [entry for entry in earlier.entries if entry.path in paths]
    # A duplicate counts again once its twin has been removed.
    doubtful = now != before and any(isinstance(e, Skipped) and e.duplicate for e in entries)
    return None if doubtful else entries


def _file_by_file(choice: Choice, entries: list[Entry]) -> Choice:
    given = {source.path: source for source in reversed(choice.sources)}
    sources, dead_ends = [], []
    for entry in entries:
        if isinstance(entry, Skipped) and os.path.isdir(entry.path):  # noqa: PTH112 Never raises.
            dead_ends.append(entry)
        else:
            sources.append(given.get(entry.path) or Source(entry.path))
    return replace(choice, sources=tuple(sources), dead_ends=tuple(dead_ends))


def _assemble(entries: list[Entry], choice: Choice) -> tuple[Corpus | None, str]:
    from engine.text.assembly import assemble
    from engine.training.verdicts import expectation

    documents = [entry for entry in entries if isinstance(entry, Document)]
    if not documents:
        return None, next((entry.reason for entry in entries if isinstance(entry, Skipped)), "")
    try:
        corpus = assemble(documents, form=choice.form, verbatim=choice.verbatim)
    except UnderstudyError as error:
        return None, str(error)
    return corpus, expectation(corpus)
