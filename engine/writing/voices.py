"""Builds the mixture that writes in the voice of one or more tuned models."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

from engine.errors import UnderstudyError
from engine.events import Loading
from engine.library.model_file import ModelFile
from engine.model.architectures import StateDict
from engine.model.multi_lora import check_adapters, with_adapters
from engine.storage.header import reading
from engine.text.corpus import EOS
from engine.text.tokenizer import Tokenizer
from engine.writing.base_loader import LoadedBase, convert_base, load_base
from engine.writing.few_shot import FewShotListModel, show_examples
from engine.writing.language_model import GPTLanguageModel
from engine.writing.mixture import Expert, Mixture
from engine.writing.training_text import TrainingText

# What a voice of strength 1 weighs in another base than its own.
LENT_PROSE_WEIGHT = 0.8
LENT_LIST_WEIGHT = 0.5

AdaptersByBase = dict[str, list[StateDict]]  # Each voice's, under its base's identity.


@dataclass(frozen=True)
class Voices:
    mixture: Mixture
    tokenizer: Tokenizer
    bases: list[LoadedBase]  # Held, so that other writers can share them.


def load_voices(
    paths: Sequence[Path], with_base: str | None, text: TrainingText, *, is_adjustable: bool = True
) -> Generator[Loading, None, Voices]:
    """Load tuned models and the base that writes for them, which by default is the first's own.

    A single voice in its own base, if it is not adjustable, is spared running the base alone too.
    """
    files = [ModelFile.read(path) for path in paths]
    bases: dict[str, LoadedBase] = {}
    adapters: AdaptersByBase = {}
    for path, file in zip(paths, files, strict=True):
        assert file.base
        identity = file.base.identity
        with reading(path):
            if identity not in bases:
                bases[identity] = yield from load_base(file.base, file.config)
            check_adapters(bases[identity].model.config, file.tensors)
        adapters.setdefault(identity, []).append(file.tensors)
    writing = next(iter(bases))
    if with_base is not None:
        other = yield from convert_base(with_base)
        writing = other.identity
        if writing not in bases:
            bases[writing] = yield from load_base(other, None)
    tokenizer = bases[writing].tokenizer
    if any(base.tokenizer.token_bytes != tokenizer.token_bytes for base in bases.values()):
        raise UnderstudyError("These models cannot be mixed, because their bases' tokens differ.")
    is_list = files[0].record.form != "text"
    if is_list:
        tokenizer = tokenizer.with_alphabet(EOS.encode())
    if is_list and writing not in adapters:
        large = GPTLanguageModel(bases[writing].model)
        prompted = yield from show_examples(large, tokenizer, text.example_items())
        experts = _product_of_experts(prompted, bases, adapters)
    else:
        experts = _proxy_tuning(writing, bases, adapters, is_adjustable=is_adjustable)
    return Voices(Mixture(experts), tokenizer, list(bases.values()))


def _proxy_tuning(
    writing: str, bases: dict[str, LoadedBase], adapters: AdaptersByBase, *, is_adjustable: bool
) -> list[Expert]:
    """Add the mean of `tuned - untouched` to the base that writes."""
    count = sum(map(len, adapters.values()))
    experts = []
    for identity, base in bases.items():
        voices = adapters.get(identity, [])
        slope = (1 if identity == writing else LENT_PROSE_WEIGHT) / count
        sets = [{}, *voices]
        weights = [float(identity == writing)] + [0.0] * len(voices)
        slopes = [-slope * len(voices)] + [slope] * len(voices)
        first = 0 if is_adjustable or weights[0] + slopes[0] else 1
        experts.append(_expert(base, sets[first:], weights[first:], slopes[first:]))
    return experts


def _product_of_experts(
    prompted: FewShotListModel, bases: dict[str, LoadedBase], adapters: AdaptersByBase
) -> list[Expert]:
    """Move from the large base towards the tuned models, for a list.

    Untouched, a small base is so lost there that the difference from it would say little.
    """
    slope = LENT_LIST_WEIGHT / sum(map(len, adapters.values()))
    experts = [Expert(prompted, weights=[1], slopes=[-LENT_LIST_WEIGHT])]
    for identity, voices in adapters.items():
        experts.append(_expert(bases[identity], voices, [0] * len(voices), [slope] * len(voices)))
    return experts


def _expert(
    base: LoadedBase, sets: list[StateDict], weights: list[float], slopes: list[float]
) -> Expert:
    model = GPTLanguageModel(with_adapters(base.model, sets), rows=len(sets))
    return Expert(model, weights, slopes)
