"""Bits per byte: the one measure, on which any two models compare."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from engine.errors import UnderstudyError
from engine.library.model_file import load_model
from engine.library.record import read_record
from engine.library.voice_check import require_voices
from engine.model.gpt import GPT
from engine.probe import fastest_float32
from engine.settings import WritingSettings
from engine.steps import run_to_end
from engine.text.corpus import EOS
from engine.text.reading import read_verbatim
from engine.text.tokenizer import Tokenizer, Tokens
from engine.writing.language_model import LanguageModel
from engine.writing.placement import Placement
from engine.writing.prompt_cache import chunk_around
from engine.writing.training_text import TrainingText
from engine.writing.voices import load_voices

_TOKENS_AT_ONCE = 2048
_LOGITS_AT_ONCE = 16_000_000
IGNORED = -1  # Padding, and any other target that does not count.


@dataclass(frozen=True)
class Score:
    bits_per_byte: float
    bytes: int


def windows(tokens: Tokens, context: int) -> list[Tokens]:
    """Cut back-to-back windows that predict every token after the first exactly once."""
    return [tokens[start : start + context + 1] for start in range(0, len(tokens) - 1, context)]


def item_windows(items: Iterable[Tokens], end: int, context: int) -> list[Tokens]:
    """Cut windows that each begin at an item's start, and split no item that fits in one."""
    runs: list[list[int]] = []
    for item in items:
        if not runs or len(runs[-1]) + len(item) > context + 1:
            runs.append([end])
        runs[-1] += item.tolist()
    return [window for run in runs for window in windows(np.array(run, np.int32), context)]


def padded_batches(rows: list[Tokens], vocab_size: int) -> Iterator[Tensor]:
    """Batch together rows of about the same length."""
    rows = sorted(rows, key=len, reverse=True)
    tokens = min(_TOKENS_AT_ONCE, _LOGITS_AT_ONCE // vocab_size)
    start = 0
    while start < len(rows):
        end = start + max(1, tokens // len(rows[start]))
        tensors = [torch.from_numpy(row).long() for row in rows[start:end]]
        yield pad_sequence(tensors, batch_first=True, padding_value=IGNORED)
        start = end


@torch.no_grad()
def bits(
    model: GPT, batch: Tensor, labels: Tensor, scales: Sequence[float] = (1.0,)
) -> NDArray[np.float64]:
    """Sum the labels' cost at each scale of the logits. A label is its token, or IGNORED."""
    logits = model(batch[:, :-1].clamp_min(0).to(model.device)).float()
    targets = labels[:, 1:].to(model.device)
    nats = [_nats(logits * scale, targets) for scale in scales]
    return np.array(torch.stack(nats).tolist()) / math.log(2)


def _nats(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.cross_entropy(
        logits.flatten(0, 1), targets.flatten(), ignore_index=IGNORED, reduction="sum"
    )


def score_text(model: GPT, tokenizer: Tokenizer, text: str, *, as_lines: bool = False) -> Score:
    """Score a text. `as_lines` takes each line as a whole item."""
    context = model.config.context_length
    if as_lines:
        items = [line + EOS for line in text.split("\n") if line]
        rows = item_windows(map(tokenizer.encode, items), tokenizer.eos_id, context)
        text = "".join(items)
    else:
        rows = windows(tokenizer.encode(text), context)
    # A token that stands for every unknown character does not say which: spelling it costs too.
    total = 8.0 * tokenizer.unknown_bytes(text)
    for batch in padded_batches(rows, len(tokenizer)):
        total += float(bits(model, batch, batch)[0])
    size = len(text.encode())
    return Score(total / size, size)


def score_with(
    model: LanguageModel, tokenizer: Tokenizer, text: str, *, as_lines: bool = False
) -> Score:
    """Score a text as `score_text` does, but through the KV cache, as writing reads it."""
    pieces = [line + EOS for line in text.split("\n") if line] if as_lines else [text]
    start = EOS if as_lines else ""
    context = model.context_length
    rows = [row for each in pieces for row in windows(tokenizer.encode(start + each), context)]
    total = 0.0
    for batch in padded_batches(rows, model.vocab_size):
        inputs = batch[:, :-1].clamp_min(0)
        fork = model.fork(len(batch), inputs.shape[1])
        while fork.length < inputs.shape[1]:
            chunk = chunk_around(fork.length)
            logits = torch.from_numpy(fork.forward(inputs[:, chunk.start : chunk.stop].tolist()))
            targets = batch[:, 1:][:, chunk.start : chunk.stop]
            total += float(_nats(logits, targets)) / math.log(2)
    size = len("".join(pieces).encode())
    return Score(total / size, size)


def score_file(
    model: Path,
    path: Path,
    device: str = "auto",
    *,
    with_base: str | None = None,
    blend: Sequence[Path] = (),
    voice: float = 1.0,
    notify: Callable[[str], object] = lambda _: None,
) -> Score:
    """Score a file with a model or, given a base, blend or voice, with the mixture that writes."""
    text = read_verbatim(path)
    WritingSettings(voice=voice)  # It checks the range.
    records = {each: read_record(each) for each in (model, *blend)}
    placement = Placement(device)
    if with_base is not None or len(records) > 1 or voice != 1:
        require_voices(records)
        voices = run_to_end(load_voices(list(records), with_base, TrainingText(records), placement))
        voices.mixture.strength = voice
        _require_enough(text, voices.tokenizer, path)
        as_lines = records[model].form == "lines"
        score = score_with(voices.mixture, voices.tokenizer, text, as_lines=as_lines)
    else:
        score = _score_alone(model, text, path, placement)
    for notice in placement.take_notices():
        notify(notice)
    return score


def _score_alone(model: Path, text: str, path: Path, placement: Placement) -> Score:
    saved = load_model(model)
    _require_enough(text, saved.tokenizer, path)
    device = placement.device_for(saved.model.config)
    try:
        if saved.base:  # Anything smaller takes less time than the choice would.
            saved.model.precision = fastest_float32(device)
        as_lines = saved.record.form == "lines"
        return score_text(saved.model.to(device), saved.tokenizer, text, as_lines=as_lines)
    except Exception as error:
        placement.fall_back(error, device)
    del saved
    return _score_alone(model, text, path, placement)


def _require_enough(text: str, tokenizer: Tokenizer, path: Path) -> None:
    if text.isspace() or len(tokenizer.encode(text[:1000])) < 2:
        raise UnderstudyError(f"“{path}” is {'too short to score' if text else 'empty'}.")
