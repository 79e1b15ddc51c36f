"""A glimpse of what a model in training can write."""

from engine.model.gpt import GPT
from engine.settings import WritingSettings
from engine.text.corpus import END, Form
from engine.text.tokenizer import Tokenizer
from engine.writing.sampling import Sampler
from engine.writing.stream import Stream

_CHARACTERS = 160
_WEIGHT_READS = 100_000_000  # A large model writes less, so as not to hold training up.


def write_sample(model: GPT, tokenizer: Tokenizer, form: Form) -> str:
    """The seed is fixed, so that what changes between samples is the model."""
    stream = Stream(model, tokenizer, "", 1, Sampler(WritingSettings(seed=0)))
    most_tokens = min(100, max(12, _WEIGHT_READS // model.config.active_weights))
    text = ""
    while len(text) < _CHARACTERS and stream.tokens < most_tokens:
        text += stream.advance()[0]
    return text.replace(END, " · " if form == "lines" else "\n\n").strip()
