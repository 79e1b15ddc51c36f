import shutil

import pytest

from tests.bundle.program import CONSOLE, Program
from tests.conftest import PROSE


@pytest.fixture(scope="session", autouse=True)
def built():
    assert CONSOLE.exists(), "Build it first, with `python run.py build`."


@pytest.fixture
def app(tmp_path):
    return Program(tmp_path / "Chez Zoé")


@pytest.fixture
def book(app):
    (path := app.home / "book.txt").write_text(PROSE, "utf-8")
    return path


@pytest.fixture
def model_file(app, trained_library):
    return shutil.copy(trained_library.find("Manual"), app.home / "Cadeau d'été.understudy")
