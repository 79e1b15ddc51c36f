import shutil
from pydoc_data.topics import topics

import pytest
from hypothesis import settings

from engine.library.shelf import Library
from engine.settings import TrainingSettings
from engine.text.corpus import Corpus

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")

_MANUAL = "\n".join(topics[name] for name in ("types", "execmodel", "objects", "assignment"))
# Without its tables, which are so easy to predict that a score would depend on what is held out.
_PARAGRAPHS = "\n\n".join(each for each in _MANUAL.split("\n\n") if "+---" not in each)
PROSE = _PARAGRAPHS[: _PARAGRAPHS.rindex(".\n\n", 0, 60_000) + 1]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("UNDERSTUDY_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def prose_file(tmp_path):
    path = tmp_path / "prose.txt"
    path.write_text(PROSE, encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def prose():
    return Corpus(PROSE.encode(), "text", (("prose.txt", 0),), len(PROSE.split()))


@pytest.fixture(scope="session")
def trained_library(tmp_path_factory, prose):
    from engine.training.run import train

    library = Library(tmp_path_factory.mktemp("library"))
    list(train(prose, "Manual", TrainingSettings(steps=120, seed=1, device="cpu"), library=library))
    return library


@pytest.fixture(scope="session")
def tiny_base(tmp_path_factory):
    from tests.tiny_bases import make_base

    return make_base(tmp_path_factory.mktemp("bases") / "tiny-llama", "llama", PROSE)


@pytest.fixture
def model_name(trained_library):
    shutil.copytree(trained_library.folder, Library().folder, dirs_exist_ok=True)
    return "Manual"
