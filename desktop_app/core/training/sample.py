"""The text that comes with the app, for a first model in ten seconds."""

from desktop_app.core.library.jobs import open_library
from desktop_app.core.resources import SAMPLE_TEXT
from desktop_app.core.training.controller import TrainingRequest
from desktop_app.core.training.sources import LoadedSources, SourceSelection, load_sources
from desktop_app.core.worker import Steps
from engine.errors import UnderstudyError
from engine.settings import TrainingSettings
from engine.text.documents import Source

# Steps rather than seconds, so that a slow or busy computer gets there later instead of getting
# noise. So small a model misspells words unless it is a little wider, and more careful, than usual.
SETTINGS = TrainingSettings(steps=600, width=64)
TEMPERATURE = 0.6


def read_sample() -> Steps[TrainingRequest]:
    selection = SourceSelection(sources=(Source(SAMPLE_TEXT),), form="lines")
    *_, loaded = load_sources(selection, previous=LoadedSources())
    assert isinstance(loaded, LoadedSources)
    if loaded.corpus is None:
        raise UnderstudyError(loaded.remark)
    name = open_library().suggest_name(SAMPLE_TEXT.stem)
    yield TrainingRequest(name, SETTINGS, loaded.corpus, is_new=True, is_quiet=True)
