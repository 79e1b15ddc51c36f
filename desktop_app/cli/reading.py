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


def _expand_wildcards(path: Path) -> list[Path]:
    """Expand * and ?, as no shell on Windows does. Square brackets are only ever part of a name."""
    pattern = str(path).replace("[", "[[]")
    matches = [] if os.path.lexists(path) else sorted(glob.glob(pattern))  # noqa: PTH207
    return [Path(match) for match in matches] or [path]


def read_corpus(options: Namespace, form: Form | None, *, minimum: int) -> Corpus:
    """Read the paths. A named file must be usable, but one found in a folder may be skipped."""
    paths = [match for path in options.paths for match in _expand_wildcards(path)]
    sources = [Source(path, encoding=options.encoding, column=options.column) for path in paths]
    documents = []
    remarks = []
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
