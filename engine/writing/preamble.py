"""Some of the training text, for a base to read before a prompt that says too little."""

import random
import re

from engine.writing.corpus_index import CorpusIndex

_SCENES = 4
_SCENE_CHARACTERS = 200
_SCENE_BREAK = "\n\n* * *\n\n"
# From the start of a line to the end of a sentence.
_SCENE = re.compile(
    rf"\n(\S.{{{_SCENE_CHARACTERS // 2},{_SCENE_CHARACTERS}}}"
    r"(?:(?<!Mr)(?<!Mrs)[.!?][\"'”’]?(?=\s)|[。！？]”?))",
    re.DOTALL,
)


def draw_preamble(corpus: CorpusIndex, seed: int) -> str:
    """Draw short scenes from all over the text. One alone would drag its people and plot in."""
    generator = random.Random(seed)
    scenes = []
    for number in range(_SCENES):
        start = int(len(corpus.data) * (number + generator.random()) / _SCENES)
        around = corpus.text(start, start + 20 * _SCENE_CHARACTERS)
        found = _SCENE.search(around)
        words = around[:_SCENE_CHARACTERS].partition(" ")[2].rpartition(" ")[0]
        scenes.append(found[1] if found else words)
    return "".join(scene + _SCENE_BREAK for scene in dict.fromkeys(scenes)).lstrip()
