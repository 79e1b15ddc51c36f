"""What `train`, `write` and `score` do before they use a base: check it, and download it."""

from argparse import Namespace
from pathlib import Path

from desktop_app.cli.console import PercentReport
from engine.bases.download import download, find_remote
from engine.library.record import read_record
from engine.library.shelf import Library
from engine.library.voice_check import require_same_tokenizer, require_voices


def prepare_voices(model: Path, options: Namespace) -> list[Path]:
    """Check the voice options, download the base of `--with`, and return the models to blend."""
    blend = [Library().find(name) for name in options.blend]
    records = {path: read_record(path) for path in (model, *blend)}
    if blend or options.with_base is not None or options.voice != 1:
        require_voices(records)
    base = None if options.with_base is None else find_remote(options.with_base)
    if base and not base.is_downloaded:
        for path, record in records.items():
            require_same_tokenizer(path, record, base)
        download_base(options.with_base)
    return blend


def download_base(name: str, *, to_tune: bool = False) -> None:
    """Download a base, unless it is a folder or is here already."""
    if base := find_remote(name):
        size = f"{base.size / 1e6:,.0f} MB"
        report = PercentReport(f"Downloading {base.title}: {size}, licence {base.licence}.")
        for progress in download(name, to_tune=to_tune):
            report(progress.done / progress.total)
