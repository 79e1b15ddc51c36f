"""nanoGPT's published CPU recipe, on transformers' GPT-2."""

import math
import time
from dataclasses import dataclass

import torch
from torch.nn import functional
from transformers import GPT2Config, GPT2LMHeadModel

STEPS, WARM_UP, ROWS, CONTEXT = 2000, 100, 12, 64


@dataclass(frozen=True)
class Result:
    seconds: float  # T, the time of all 2,000 steps.
    bits_per_byte: float | None
    characters_a_second: float


def _rate(step):
    if step < WARM_UP:
        return 1e-3 * (step + 1) / WARM_UP
    return 1e-4 + 9e-4 * (1 + math.cos(math.pi * (step - WARM_UP) / (STEPS - WARM_UP))) / 2


def run(training: str, test: str, steps: int = STEPS) -> Result:
    """With fewer steps, T is scaled up from them and there is no score."""
    torch.manual_seed(0)
    ids = {character: number for number, character in enumerate(sorted(set(training + test)))}
    tokens, held_out = (torch.tensor([ids[each] for each in text]) for text in (training, test))
    sizes = {"n_positions": CONTEXT, "n_embd": 128, "n_layer": 4, "n_head": 4}
    no_dropout = {"resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0}
    config = GPT2Config(
        vocab_size=len(ids),
        activation_function="gelu",
        bos_token_id=0,
        eos_token_id=0,
        use_cache=False,
        **sizes,
        **no_dropout,
    )
    model = GPT2LMHeadModel(config)
    groups = [
        {"params": [each for each in model.parameters() if each.dim() > 1], "weight_decay": 0.1},
        {"params": [each for each in model.parameters() if each.dim() == 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99))
    start = time.perf_counter()
    for step in range(steps):
        for group in optimiser.param_groups:
            group["lr"] = _rate(step)
        rows = tokens[torch.randint(len(tokens) - CONTEXT, (ROWS, 1)) + torch.arange(CONTEXT + 1)]
        _loss(model, rows).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
    seconds = (time.perf_counter() - start) * STEPS / steps
    model.eval()
    score = _bits(model, held_out) / len(test.encode()) if steps == STEPS else None
    return Result(seconds, score, _writing_speed(model, tokens[None, :CONTEXT]))


def _loss(model, rows):
    logits = model(rows[:, :-1]).logits
    return functional.cross_entropy(logits.flatten(0, 1), rows[:, 1:].flatten())


@torch.no_grad()
def _bits(model, tokens):
    windows = (tokens[None, i : i + CONTEXT + 1] for i in range(0, len(tokens) - 1, CONTEXT))
    return sum(_loss(model, row).item() * (row.shape[1] - 1) for row in windows) / math.log(2)


@torch.no_grad()
def _writing_speed(model, ids, count=300):
    """With no cache, as nanoGPT writes."""
    start = time.perf_counter()
    for _ in range(count):
        logits = model(ids[:, -CONTEXT:], logits_to_keep=1).logits[:, -1]
        ids = torch.cat([ids, torch.multinomial((logits / 0.8).softmax(-1), 1)], 1)
    return count / (time.perf_counter() - start)
