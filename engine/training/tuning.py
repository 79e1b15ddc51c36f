"""The recipe for tuning a base: a unigram bias, then LoRA. docs/training.md explains its rules."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from engine.bases.catalogue import stored_path
from engine.bases.room import TUNING_BYTES_PER_PARAMETER
from engine.bases.store import BaseRef, build_base, ensure_base
from engine.device import CPU
from engine.model.config import GPTConfig
from engine.model.gpt import GPT
from engine.model.lora import LoRALinear, add_lora
from engine.optimiser import AdamW, Optimiser, ParamGroup
from engine.probe import Throughput
from engine.storage.header import reading
from engine.text.corpus import Corpus
from engine.text.split import HeldOut, Split
from engine.text.tokenizer import Tokenizer, Tokens
from engine.training.data import TokenizedData, extend_tokenizer
from engine.training.plan import Budget, Plan, PlanInputs
from engine.training.recipe import Recipe
from engine.training.scoring import IGNORED
from engine.writing.sample import first_words

_LORA_RANK = 16
_SEQ_LEN = 128
_LONG_RUN_TOKENS = 150_000  # A shorter run learns as much from the upper layers alone.
_HELD_OUT_BYTES = 3600
_MAX_EPOCHS = 3  # A base memorises a text far sooner than a new model does.
_GPU_FLOPS = 2e12
_GPU_WEIGHT_BYTES = 2  # They are cast before they are sent.
_BIAS_SEQUENCES = 8
_BIAS_SCALE = 0.38  # A base already favours what it has just read, so the full ratio overshoots.


class TuningRecipe(Recipe):
    base: BaseRef
    first_check_step = 0
    min_training_bytes = 2_000_000  # For the unigram bias to count.
    smooths_training_loss = True  # There are so few steps between checks that it would leap about.

    def __init__(self, base: BaseRef, device: torch.device) -> None:
        super().__init__(device)
        self.base = base

    def new_model(self, split: Split, budget: Budget, seed: int) -> tuple[GPT, Tokenizer]:
        config, tensors = ensure_base(self.base)
        self.require_memory(config)
        with reading(stored_path(self.base.identity)):
            model, tokenizer = build_base(config, tensors)
        if split.corpora[0].form != "text":
            model.config = replace(config, item_end_id=tokenizer.eos_id)
        share = 1 if _affordable_tokens(config, budget) > _LONG_RUN_TOKENS else 0.4
        add_lora(model, rank=_LORA_RANK, num_layers=math.ceil(share * config.num_layers), seed=seed)
        return model, extend_tokenizer(tokenizer, split.corpora)

    def training_bytes(self, config: GPTConfig) -> int:
        """Count the frozen weights, while they are cast, and one sequence's activations."""
        layer = 12 * config.hidden_size + 4 * config.intermediate_size
        activations = 8 * _SEQ_LEN * config.num_layers * layer
        per_parameter = TUNING_BYTES_PER_PARAMETER if self._device == CPU else _GPU_WEIGHT_BYTES
        return per_parameter * config.num_parameters + activations

    def make_plan(self, config: GPTConfig, inputs: PlanInputs) -> Plan:
        budget = inputs.budget
        tokens = _affordable_tokens(config, budget)
        max_tokens = max(_MAX_EPOCHS * inputs.unique_tokens, 8 * _SEQ_LEN)
        batch_size = 1
        if budget.steps is None:
            tokens = min(tokens, max_tokens)
            batch_size = max(1, round(math.sqrt(tokens / 12_000)))
        seq_len = min(_SEQ_LEN * (2 if batch_size > 1 else 1), config.context_length)
        batch_tokens = seq_len * math.ceil(batch_size * _SEQ_LEN / seq_len)
        return Plan(
            seconds=budget.seconds,
            steps=budget.steps,
            expected_tokens=round(tokens),
            max_tokens=round(max_tokens),
            seq_len=seq_len,
            seq_len_warmup=False,
            batch_tokens=batch_tokens,
            micro_batch_tokens=self.micro_batch_tokens(
                config, seq_len, batch_tokens, budget.throughput
            ),
            lr_scale=math.sqrt(tokens / (tokens + inputs.trained_tokens)),
            dropout=inputs.dropout or 0.0,
            weight_decay=0.0,
            bpe_dropout=0.0,
            token_dropout=0.0,
            ema_fraction=0.1,
            seed=inputs.seed,
        )

    def micro_batch_tokens(
        self, config: GPTConfig, seq_len: int, batch_tokens: int, throughput: Throughput | None
    ) -> int:
        is_gpu = throughput is not None and throughput.flops > _GPU_FLOPS
        return seq_len * (8 if is_gpu else 1)

    def make_optimisers(self, model: GPT) -> list[Optimiser]:
        """Use AdamW, with a higher rate for `lora_b` as in LoRA+ (Hayou et al., 2024)."""

        def named(suffix: str) -> dict[str, Tensor]:
            parameters = model.blocks.named_parameters("blocks")
            return {name: each for name, each in parameters if name.endswith(suffix)}

        return [AdamW(ParamGroup(named("lora_a"), lr=0.001), ParamGroup(named("lora_b"), lr=0.003))]

    def expectation(self, corpus: Corpus) -> str:
        return "Expect writing that makes sense, and that takes on more of your style with time."

    def choose_held_out(self, held_out: list[HeldOut]) -> list[HeldOut]:
        """Take only some passages, from all over the text, because a base is slow to score."""
        size = sum(len(each.text.encode()) for each in held_out)
        return held_out[:: math.ceil(size / _HELD_OUT_BYTES)]

    def warm_start(self, model: GPT, tokens: Tokens) -> Iterator[None]:
        return fit_unigram_bias(model, tokens)

    def sample_prompt(self, data: TokenizedData, tokenizer: Tokenizer) -> str:
        """Take the start of a held-out sentence. With no prompt, a base writes of the web."""
        if data.is_list:
            return ""
        tokens, _ = data.held_out[0]
        return first_words(tokenizer.decode(tokens[tokens != IGNORED].tolist()))


def _affordable_tokens(config: GPTConfig, budget: Budget) -> float:
    if budget.seconds and budget.throughput:
        return budget.seconds * budget.throughput.flops / (2.5 * config.active_weights)
    return (budget.steps or 1) * _SEQ_LEN


@torch.no_grad()
def fit_unigram_bias(model: GPT, tokens: Tokens) -> Iterator[None]:
    """Bias each token by how much more often the text has it than the model expects.

    A minute of gradients sees a few pages. Counting sees the whole text, and gains more.
    """
    head = model.head
    assert isinstance(head, LoRALinear)
    head.lora_b.zero_()
    seq_len = min(_SEQ_LEN, model.config.context_length, len(tokens))
    starts = np.linspace(0, len(tokens) - seq_len, _BIAS_SEQUENCES).astype(int)
    ids = torch.from_numpy(tokens[starts[:, None] + np.arange(seq_len)]).long().to(model.device)
    hidden_states = []
    expected = torch.zeros(len(head.lora_b))
    for batch in ids.split(2):
        hidden_states.append(model.hidden_states(batch))
        expected += model.logits(hidden_states[-1]).float().softmax(-1).sum(0).cpu()
        yield
    expected *= len(tokens) / ids.numel()
    counts = torch.from_numpy(np.bincount(tokens, minlength=len(expected)))
    smoothing = 0.12 + 1000 / len(tokens)  # So that a rare token, or a short text, moves little.
    head.lora_b[:, 0] = _BIAS_SCALE * ((counts + smoothing) / (expected + smoothing)).log()
    # Other programs' heads have no bias. So ridge regression finds a direction that is always 1.
    x = torch.cat(hidden_states).cpu().double()
    gram = x.T @ x
    gram.diagonal().add_(0.1 * gram.diagonal().median() + 1e-9)
    head.lora_a[0] = torch.linalg.solve(gram, x.sum(0)).float()
