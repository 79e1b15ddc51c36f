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
_SENTENCE_START = re.compile(r"(?:[.!?] |\n|[。！？])([^\n.!?。！？]{24,48})")
_WEIGHT_READS = 100_000_000  # A large model writes less, so as not to hold training up.


def first_words(text: str) -> str:
    """The start of one of its sentences. With nothing to go on, a base writes of the web."""
    found = _SENTENCE_START.search(text)
    return (found[1] if found else text[:48]).rsplit(" ", 1)[0].strip()


def write_sample(model: GPT, tokenizer: Tokenizer, form: Form, prompt: str = "") -> str:
    """The seed is fixed, so that what changes between samples is the model."""
    sample, memory, text = Sampler(WritingSettings(seed=0)), Memory(model, tokenizer), prompt
    stream = Stream(memory, prompt, 1, sample)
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
