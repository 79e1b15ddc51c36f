"""`understudy read`, and the reading that `train` shares."""

import glob
import os
from argparse import Namespace
from pathlib import Path

from desktop_app.cli.console import tell
from engine.errors import UnderstudyError
from engine.text.assembly import assemble, printable
from engine.text.corpus import Corpus, Form
from engine.text.documents import Document, Skipped, Source
from engine.text.reading import read_sources


def _expand(path: Path) -> list[Path]:
    """No shell on Windows expands * and ?. Square brackets are only ever part of a name."""
    pattern = str(path).replace("[", "[[]")
    matches = [] if os.path.lexists(path) else sorted(glob.glob(pattern))  # noqa: PTH207
    return [*map(Path, matches)] or [path]


def read_corpus(options: Namespace, form: Form | None, minimum: int) -> Corpus:
    """A file that was named must be usable. One found in a folder is reported and passed over."""
    paths = [match for path in options.paths for match in _expand(path)]
    sources = [Source(path, options.encoding, options.column) for path in paths]
    documents, remarks = [], []
    for result in read_sources(sources, verbatim=options.verbatim):
        if isinstance(result, Document):
            documents.append(result)
            remarks += [f"“{result.path}”: {loss}." for loss in result.losses]
        elif isinstance(result, Skipped):
            reason = result.reason + (" Name it with --column." if result.columns else "")
            if result.path in paths and not result.duplicate:
                raise UnderstudyError(reason)
            remarks.append(f"Passed over: {reason}")
    for remark in remarks:
        tell(remark)
    if not documents:
        raise UnderstudyError(f"There is no text to read in “{options.paths[0]}”.")
    return assemble(documents, form=form, verbatim=options.verbatim, minimum=minimum)


def read(options: Namespace) -> None:
    print(printable(read_corpus(options, options.form, minimum=0)), end="")
