"""The `bases` command: what the pretrained models take on disk, and removing one."""

from argparse import Namespace
from dataclasses import asdict

from desktop_app.cli.console import print_json, tell
from desktop_app.core.formatting import format_size
from engine.bases.catalogue import BASES
from engine.errors import UnderstudyError
from engine.library.base_usage import StoredBase, remove_base, stored_bases


def bases(options: Namespace) -> None:
    if options.remove is None:
        _list(as_json=options.json)
    else:
        _remove(_find(options.remove), as_json=options.json)


def _list(*, as_json: bool) -> None:
    stored = stored_bases()
    if as_json:
        print_json([asdict(base) for base in stored])
        return
    for base in stored:
        size = format_size(base.size) + (", incomplete" if base.is_partial else "")
        print(f"{base.title}\t{size}\t{base.identity}\t{', '.join(base.models)}")
    if not stored:
        tell("There are no bases on this computer.")


def _remove(base: StoredBase, *, as_json: bool) -> None:
    remove_base(base.identity)
    if as_json:
        print_json(asdict(base))
    else:
        print(f"Removed {base.title}, which took {format_size(base.size)}.")
    if base.models:
        tell(f"These models need it to be downloaded again: {', '.join(base.models)}.")


def _find(name: str) -> StoredBase:
    """Find a base by its name in the catalogue, its Hugging Face id, its title or its identity."""
    wanted = name.casefold()
    identities = {wanted} | {
        base.identity for key, base in BASES.items() if wanted in (key, base.repository.casefold())
    }
    stored = stored_bases()
    found = [base for base in stored if base.identity in identities]
    found = found or [base for base in stored if base.title.casefold() == wanted]
    if not found:
        raise UnderstudyError(f"There is no base called “{name}” on this computer.")
    if len(found) > 1:
        choices = " or ".join(base.identity for base in found)
        raise UnderstudyError(f"Several bases are called “{name}”. Name {choices}.")
    return found[0]
