"""The text that comes with the app, for a first model in ten seconds."""

from collections.abc import Generator

from desktop_app.models.chores import library
from desktop_app.theme import LOOK
from desktop_app.training.material import Choice, Material, gather
from desktop_app.training.trainer import Lesson
from engine.errors import UnderstudyError
from engine.settings import TrainingSettings
from engine.text.documents import Source

PATH = LOOK.parent / "sample" / "Tavern names.txt"
# Steps rather than seconds, so that a slow or busy computer gets there later instead of getting
# noise. So small a model misspells words unless it is a little wider, and more careful, than usual.
SETTINGS = TrainingSettings(steps=600, width=64)
CREATIVITY = 0.6


def sample_lesson() -> Generator[Lesson, None, None]:
    *_, material = gather(Choice(form="lines").adding([Source(PATH)]), Material())
    assert isinstance(material, Material)
    if material.corpus is None:
        raise UnderstudyError(material.remark)
    name = library().suggest_name(PATH.stem)
    yield Lesson(name, SETTINGS, material.corpus, new=True, quiet=True)
