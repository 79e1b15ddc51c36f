"""Writes the short samples that show what a model in training has learned."""

import re
from itertools import islice

from engine.model.gpt import GPT
from engine.settings import WritingSettings
from engine.text.corpus import EOS, Form
from engine.text.tokenizer import Tokenizer
from engine.writing.constraints import Grammar
from engine.writing.decoder import Steering, generate
from engine.writing.language_model import GPTLanguageModel
from engine.writing.prompt_cache import PromptCache
from engine.writing.sampling import Sampler
from engine.writing.stopping import MaxLength, StopCondition, StopString

_MAX_LENGTH = 160  # Characters.
_LAST_WORD = re.compile(r"\s[^\s\0]{0,20}\Z")
_SENTENCE_START = re.compile(r"(?:[.!?] |\n|[。！？])([^\n.!?。！？]{24,48})")
_WEIGHT_READS = 100_000_000  # A large model writes less, so as not to hold training up.


def first_words(text: str) -> str:
    """Return the start of one of a text's sentences. With no prompt, a base writes of the web."""
    found = _SENTENCE_START.search(text)
    start = found[1] if found else text[:48]
    return start.rsplit(" ", 1)[0].strip()


def write_sample(model: GPT, tokenizer: Tokenizer, form: Form, prompt: str = "") -> str:
    """Write a line or two. The seed is fixed, so that what changes between samples is the model."""
    language_model = GPTLanguageModel(model)
    max_steps = min(100, max(20, _WEIGHT_READS // language_model.active_weights))
    text = _continue(PromptCache(language_model, tokenizer), prompt, max_steps)
    if len(text) > _MAX_LENGTH:
        text = _LAST_WORD.sub("", text)  # It may be unfinished.
    if form == "lines" and EOS in text:
        finished_items = text.split(EOS)[:-1]
        return " · ".join(item for item in finished_items if item)
    return text.replace(EOS, "\n\n").strip() + "…"


def _continue(prompt_cache: PromptCache, prompt: str, steps_left: int) -> str:
    """Return the prompt and what follows. Each item starts afresh, as it did in training."""
    sampler = Sampler(WritingSettings(seed=0))
    steering = Steering(Grammar(alphabet=prompt_cache.vocabulary.alphabet))
    text = prompt
    while steps_left and len(text) <= _MAX_LENGTH:
        item_end = StopString(EOS)
        conditions: list[StopCondition] = [item_end, MaxLength(_MAX_LENGTH - len(text))]
        steps = generate(prompt_cache, prompt, sampler, conditions, steering=steering)
        for step in islice((step for step in steps if isinstance(step, list)), steps_left):
            steps_left -= 1
            for continuation in step:
                text += continuation.pieces[-1]
                if continuation.output.stopped_by is item_end:
                    text += EOS
        prompt = ""
    return text
