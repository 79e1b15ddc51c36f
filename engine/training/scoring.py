"""Bits per byte: the one measure, on which any two models compare."""

import math
from collections.abc import Iterable, Iterator, Sequence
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
from engine.model.gpt import GPT
from engine.probe import choose_device, fastest_float32
from engine.text.corpus import EOS
from engine.text.reading import read_verbatim
from engine.text.tokenizer import Tokenizer, Tokens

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
    logits = model(batch[:, :-1].clamp_min(0).to(model.device)).flatten(0, 1).float()
    targets = labels[:, 1:].flatten().to(model.device)
    nats = [
        functional.cross_entropy(logits * scale, targets, ignore_index=IGNORED, reduction="sum")
        for scale in scales
    ]
    return np.array(torch.stack(nats).tolist()) / math.log(2)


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


def score_file(model: Path, path: Path, device: str = "auto") -> Score:
    text = read_verbatim(path)
    saved = load_model(model, choose_device(device).device)
    if saved.base:  # Anything smaller takes less time than the choice would.
        saved.model.precision = fastest_float32(saved.model.device)
    if text.isspace() or len(saved.tokenizer.encode(text[:1000])) < 2:
        raise UnderstudyError(f"“{path}” is {'too short to score' if text else 'empty'}.")
    return score_text(saved.model, saved.tokenizer, text, as_lines=saved.record.form == "lines")
