from types import SimpleNamespace

import psutil
import pytest

from engine.bases.recommendation import Start, recommend
from engine.text.corpus import EOS, Corpus

ENGLISH = "The goose had learned to open the gate, and nobody would say that they taught it. "
SPANISH = "El ganso aprendió a abrir la puerta, y nadie quiso decir quién se lo enseñó. "
RUSSIAN = "Гусь научился открывать ворота, и никто не признавался, что научил его. "
CHINESE = "磨坊主的鹅学会了开门，可是谁也不承认是自己教的。"


@pytest.mark.parametrize(
    ("text", "form", "gigabytes", "start"),
    [
        (ENGLISH * 40, "text", 8, Start.BEST),
        (ENGLISH * 40, "text", 4, Start.QUICK),
        (ENGLISH * 40, "text", 1, Start.SCRATCH),
        ((ENGLISH + EOS) * 40, "blocks", 8, Start.BEST),
        (SPANISH * 40, "text", 8, Start.BEST),
        (SPANISH * 40, "text", 4, Start.SCRATCH),
        (RUSSIAN * 40, "text", 8, Start.BEST),
        (CHINESE * 40, "text", 8, Start.SCRATCH),
        ("1234 " * 40, "text", 8, Start.SCRATCH),
        (f"Ashford{EOS}" * 400, "lines", 8, Start.QUICK),
        (f"Ashford{EOS}" * 40_000, "lines", 8, Start.SCRATCH),
        (f"Тверь{EOS}" * 400, "lines", 8, Start.SCRATCH),
    ],
    ids=range(12),
)
def test_the_start_suits_the_language_the_form_and_the_memory(
    text, form, gigabytes, start, monkeypatch
):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=gigabytes * 1e9))
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1e11))
    assert recommend(Corpus(text.encode(), form, (("text.txt", 0),), 0)) is start
