"""A glimpse of what a model in training can write."""

import re

from engine.model.gpt import GPT
from engine.settings import WritingSettings
from engine.text.corpus import END, Form
from engine.text.tokenizer import Tokenizer
from engine.writing.memory import Memory
from engine.writing.sampling import Sampler
from engine.writing.stream import Stream

_CHARACTERS = 160
_LAST_WORD = re.compile(r"\s[^\s\0]{0,20}\Z")  # It may be unfinished.
_WEIGHT_READS = 100_000_000  # A large model writes less, so as not to hold training up.


def write_sample(model: GPT, tokenizer: Tokenizer, form: Form) -> str:
    """The seed is fixed, so that what changes between samples is the model."""
    sample, memory, text = Sampler(WritingSettings(seed=0)), Memory(model, tokenizer), ""
    stream = Stream(memory, "", 1, sample)
    for _ in range(min(100, max(20, _WEIGHT_READS // model.config.active_weights))):
        text += (piece := stream.advance().get(0, ""))
        if len(text) > _CHARACTERS:
            text = _LAST_WORD.sub("", text)
            break
        if piece == END:  # Items are written one at a time, as they were learned.
            stream = Stream(memory, "", 1, sample)
    if form == "lines" and END in text:
        return " · ".join(filter(None, text.split(END)[:-1]))
    return text.replace(END, "\n\n").strip() + "…"
