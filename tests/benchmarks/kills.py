"""Kills training and saving at random moments. All that had been saved must still open."""

import argparse
import multiprocessing
import os
import random
import sys
import tempfile
import time
from itertools import count
from pathlib import Path
from pydoc_data.topics import topics

from engine.files import atomic_write_bytes
from engine.library.model_file import load_model
from engine.library.shelf import Library
from engine.library.stored_text import load_corpora
from engine.settings import TrainingSettings
from engine.text.corpus import Corpus
from engine.training.checkpoint import load_checkpoint
from engine.training.run import resume, train

TEXT = "\n".join(topics.values()).encode()[:40_000]
DRAFTS = [TEXT * 20, TEXT[::-1] * 30]


def _keep_saving(document: Path, seed: int, started) -> None:
    """Runs of one step are nearly all saving, so that is where most kills land."""
    library, corpus = Library(), Corpus(TEXT, "text", (("text", 0),), 6000)
    settings = TrainingSettings(steps=1 + seed % 3, seed=seed, device="cpu")
    for number in count():
        atomic_write_bytes(document, DRAFTS[number % 2])
        list(train(corpus, name := f"{seed} {number}", settings))
        started.set()
        list(resume(name, Corpus(TEXT[number + 1 :], "text", (("more", 0),), 6000), settings))
        list(library.duplicate(name, f"{name} copy"))
        library.rename(f"{name} copy", f"{name} renamed")


def survive_kills(kills: int, document: Path) -> int:
    """Returns how many models were opened."""
    generator, opened = random.Random(0), set()
    context = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
    context.set_forkserver_preload([__name__])
    for seed in range(kills):
        started = context.Event()
        process = context.Process(target=_keep_saving, args=(document, seed, started))
        process.start()
        assert started.wait(120)
        time.sleep(generator.uniform(0, 0.4))
        assert process.is_alive()
        process.kill()
        process.join()
        assert document.read_bytes() in DRAFTS
        models = {model.path for model in Library().models()}
        assert opened < models
        for path in models - opened:
            load_checkpoint(path, load_model(path).model.state_dict())
            assert load_corpora(path) or not path.stem.endswith(tuple("0123456789"))
            list(
                resume(path, Corpus(TEXT, "text", (("text", 0),), 6000), TrainingSettings(steps=1))
            )
        opened = {path for path in models if not path.stem.endswith("copy")}
    return len(opened)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["UNDERSTUDY_HOME"], kills = scratch, parser.parse_args().kills
        models = survive_kills(kills, Path(scratch) / "draft.txt")
        print(f"After {kills} kills, the document and all {models} models opened and trained on.")
