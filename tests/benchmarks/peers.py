"""transformers and peft, each at the precision that suits it on this machine."""

import math
import time
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer

DTYPES = torch.float32, torch.bfloat16


def _faster_dtype() -> torch.dtype:
    def seconds(dtype):
        x, start = torch.ones(512, 512, dtype=dtype), time.perf_counter()
        for _ in range(20):
            x @ x
        return time.perf_counter() - start

    return min(DTYPES, key=seconds)


@torch.no_grad()
def bits_per_byte(model, tokenizer, text: str) -> float:
    """As `understudy score` measures it."""
    ids, nats = torch.tensor(tokenizer(text).input_ids), 0.0
    for start in range(0, len(ids) - 1, 1024):
        window = ids[start : start + 1025]
        logits = model(window[None, :-1]).logits[0].float()
        nats += torch.nn.functional.cross_entropy(logits, window[1:], reduction="sum").item()
    return nats / math.log(2) / len(text.encode())


def lora(folder: Path, training: str, test: str, seconds: float) -> tuple[float, float, float]:
    """The base's score, the tuned score, and the tokens trained a second."""
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    untouched = bits_per_byte(model, tokenizer, test)
    settings = LoraConfig(r=16, lora_alpha=32, target_modules="all-linear")
    model = get_peft_model(model.to(_faster_dtype()), settings)
    optimiser = torch.optim.AdamW([each for each in model.parameters() if each.requires_grad])
    rows = torch.tensor(tokenizer(training).input_ids).unfold(0, 256, 1)
    tokens, start = 0, time.perf_counter()
    while (fraction := (time.perf_counter() - start) / seconds) < 1:
        optimiser.param_groups[0]["lr"] = 1e-3 * (1 - fraction)
        batch = rows[torch.randint(len(rows), (2,))]
        model(batch, labels=batch).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        tokens += batch.numel()
    return untouched, bits_per_byte(model.float(), tokenizer, test), tokens / seconds


def transformers_speed(folder: Path, tokens: int) -> float:
    speeds, ids = [], torch.arange(100, 108)[None]
    for dtype in DTYPES:
        model = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype)
        for count in 4, tokens:
            start = time.perf_counter()
            model.generate(ids, do_sample=True, min_new_tokens=count, max_new_tokens=count)
        speeds.append(tokens / (time.perf_counter() - start))
    return max(speeds)
