"""Builds the mixture that writes in the voice of one or more tuned models."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from engine.errors import UnderstudyError
from engine.events import Loading
from engine.library.model_file import ModelFile
from engine.model.architectures import StateDict
from engine.model.multi_lora import check_adapters
from engine.storage.header import reading
from engine.text.corpus import EOS
from engine.text.tokenizer import Tokenizer
from engine.writing.base_loader import Base, convert_base, find_base
from engine.writing.fallback import load_with_fallback
from engine.writing.few_shot import show_examples
from engine.writing.language_model import GPTLanguageModel, LanguageModel
from engine.writing.mixture import Expert, Mixture
from engine.writing.placement import Placement
from engine.writing.training_text import TrainingText

# What a voice of strength 1 weighs in another base than its own.
LENT_PROSE_WEIGHT = 0.8
LENT_LIST_WEIGHT = 0.5
_LENDING_RATIO = 4  # A base with so many times the others' weights counts as large.

AdaptersByBase = dict[str, list[StateDict]]  # Each voice's, under its base's identity.


@dataclass(frozen=True)
class Voices:
    mixture: Mixture
    tokenizer: Tokenizer
    bases: list[Base]  # Held, so that other writers can share them.


class _Terms(NamedTuple):
    """What one base adds to a mixture: see `Expert`."""

    sets: list[StateDict]
    weights: list[float]
    slopes: list[float]


def load_voices(
    paths: Sequence[Path],
    with_base: str | None,
    text: TrainingText,
    placement: Placement,
    *,
    is_adjustable: bool = True,
) -> Generator[Loading, None, Voices]:
    """Load tuned models and the base that writes for them, which by default is the first's own.

    A single voice in its own base, if it is not adjustable, is spared running the base alone too.
    """
    files = [ModelFile.read(path) for path in paths]
    bases: dict[str, Base] = {}
    adapters: AdaptersByBase = {}
    for path, file in zip(paths, files, strict=True):
        assert file.base
        identity = file.base.identity
        with reading(path):
            if identity not in bases:
                bases[identity] = yield from find_base(file.base, file.config)
            check_adapters(bases[identity].config, file.tensors)
        adapters.setdefault(identity, []).append(file.tensors)
    writing = next(iter(bases))
    if with_base is not None:
        other = yield from convert_base(with_base)
        writing = other.identity
        if writing not in bases:
            bases[writing] = yield from find_base(other, None)
    tokenizer = bases[writing].tokenizer
    if any(base.tokenizer.token_bytes != tokenizer.token_bytes for base in bases.values()):
        raise UnderstudyError("These models cannot be mixed, because their bases' tokens differ.")
    is_list = files[0].record.form != "text"
    if is_list:
        tokenizer = tokenizer.with_alphabet(EOS.encode())
    experts = []
    if is_list and writing not in adapters:
        large = yield from _load(bases[writing], [{}], placement)
        prompted = yield from show_examples(large, tokenizer, text.example_items())
        experts.append(Expert(prompted, weights=[1], slopes=[-LENT_LIST_WEIGHT]))
        terms = _product_of_experts(adapters)
    else:
        terms = _proxy_tuning(writing, adapters, is_adjustable=is_adjustable)
    for identity, (sets, weights, slopes) in terms.items():
        model = yield from _load(bases[identity], sets, placement)
        experts.append(Expert(model, weights, slopes))
    others = sum(base.config.active_weights for name, base in bases.items() if name != writing)
    is_lent = not is_list and 0 < _LENDING_RATIO * others < bases[writing].config.active_weights
    # On a GPU a token costs the large base little more than the small ones.
    can_draft = is_lent and isinstance(experts[0].model, GPTLanguageModel)
    mixture = Mixture(experts, is_lent=is_lent, can_draft=can_draft)
    return Voices(mixture, tokenizer, list(bases.values()))


def _proxy_tuning(
    writing: str, adapters: AdaptersByBase, *, is_adjustable: bool
) -> dict[str, _Terms]:
    """Add the mean of `tuned - untouched` to the base that writes."""
    count = sum(map(len, adapters.values()))
    terms = {}
    for identity in dict.fromkeys([writing, *adapters]):
        voices = adapters.get(identity, [])
        slope = (1 if identity == writing else LENT_PROSE_WEIGHT) / count
        sets = [{}, *voices]
        weights = [float(identity == writing)] + [0.0] * len(voices)
        slopes = [-slope * len(voices)] + [slope] * len(voices)
        first = 0 if is_adjustable or weights[0] + slopes[0] else 1
        terms[identity] = _Terms(sets[first:], weights[first:], slopes[first:])
    return terms


def _product_of_experts(adapters: AdaptersByBase) -> dict[str, _Terms]:
    """Move from the large base towards the tuned models, for a list.

    Untouched, a small base is so lost there that the difference from it would say little.
    """
    slope = LENT_LIST_WEIGHT / sum(map(len, adapters.values()))
    return {
        identity: _Terms(voices, [0] * len(voices), [slope] * len(voices))
        for identity, voices in adapters.items()
    }


def _load(
    base: Base, sets: list[StateDict], placement: Placement
) -> Generator[Loading, None, LanguageModel]:
    return load_with_fallback(partial(base.load, adapters=sets), base.config, placement)
