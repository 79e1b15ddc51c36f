"""The recipe for training from scratch. docs/training.md explains its rules."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from engine.device import usable_bytes
from engine.model.config import GPTConfig, preset_config, round_up
from engine.model.gpt import GPT, Attention, rope_frequencies
from engine.optimiser import AdamW, Muon, Optimiser, ParamGroup
from engine.probe import Throughput
from engine.settings import TrainingSettings
from engine.text.corpus import Corpus
from engine.text.split import Split
from engine.text.tokenizer import BPETokenizer, CharacterTokenizer, Tokenizer
from engine.training import verdicts
from engine.training.data import TextStats, extend_tokenizer, survey
from engine.training.plan import Budget, Plan, PlanInputs, batch_tokens_for
from engine.training.recipe import Recipe

_HIDDEN_SIZES = (32, 48, 64, 96, 128, 160, 192, 256, 320, 384, 512, 640, 768, 1024)
_MAX_EPOCHS = 80  # By then a text has nothing more to teach.
_MICRO_BATCH_SECONDS = 0.15  # How long Stop may have to wait.
# After many epochs a model is overconfident. Temperature scaling (Guo et al., 2017) cures that.
_LOGIT_SCALES = (1.0, 0.96, 0.92, 0.86, 0.78, 0.65)
# For each head in turn: how many tokens back it starts out attending, and how sharply.
_HEAD_OFFSETS = ((1, 2.0), (1, 1.2), (2, 1.2), (3, 0.6))


class ScratchRecipe(Recipe):
    base = None
    first_check_step = 1
    min_training_bytes = 0
    smooths_training_loss = False

    def __init__(self, settings: TrainingSettings, device: torch.device) -> None:
        super().__init__(device)
        self._settings = settings

    def new_model(self, split: Split, budget: Budget, seed: int) -> tuple[GPT, Tokenizer]:
        sample, stats = survey(split)
        tokenizer = None
        if self._settings.preset == "char-gpt":
            tokenizer = extend_tokenizer(CharacterTokenizer(), split.corpora)
        num_characters = len(tokenizer) if tokenizer else 0
        max_bytes = usable_bytes(self._device)
        config = choose_config(self._settings, stats, budget, num_characters, max_bytes)
        self.require_memory(config)
        if tokenizer is None:
            learned = BPETokenizer.train(sample, config.vocab_size)
            tokenizer = extend_tokenizer(learned, split.corpora)
            config = config.with_vocab_size(len(tokenizer))
        if split.corpora[0].form != "text":
            config = replace(config, item_end_id=tokenizer.eos_id)
        model = GPT(config)
        init_weights(model, seed)
        return model, tokenizer

    def training_bytes(self, config: GPTConfig) -> int:
        return _training_bytes(config)

    def make_plan(self, config: GPTConfig, inputs: PlanInputs) -> Plan:
        budget = inputs.budget
        batch_tokens, tokens = budget.batch_and_tokens(config)
        max_tokens = max(_MAX_EPOCHS * inputs.unique_tokens, 20_000)
        if budget.steps is None and tokens > max_tokens:
            tokens = max_tokens
            batch_tokens = batch_tokens_for(tokens)
        batch_tokens = round_up(batch_tokens, config.context_length)
        # Each doubling of the epochs calls for one more level of regularisation.
        epochs = (tokens + inputs.trained_tokens) / inputs.unique_tokens
        level = min(max(0.0, math.log2(epochs / 1.5)), 6.0)
        width_scale = min(1.0, 128 / config.hidden_size)
        return Plan(
            seconds=budget.seconds,
            steps=budget.steps,
            expected_tokens=round(tokens),
            max_tokens=round(max_tokens),
            seq_len=config.context_length,
            seq_len_warmup=config.position_type == "rope",  # Learned ones would go untrained.
            batch_tokens=batch_tokens,
            micro_batch_tokens=self.micro_batch_tokens(
                config, config.context_length, batch_tokens, budget.throughput
            ),
            lr_scale=math.sqrt(width_scale * tokens / (tokens + inputs.trained_tokens)),
            dropout=0.018 * level if inputs.dropout is None else inputs.dropout,
            weight_decay=0.025 * (level + 0.3) * min(1.0, 450 * batch_tokens / tokens) ** 0.5,
            bpe_dropout=0.008 * level**1.5,
            token_dropout=(0.004 if _is_character_level(config) else 0.018) * level**1.5,
            ema_fraction=0.02 * (1 + level),
            seed=inputs.seed,
        )

    def micro_batch_tokens(
        self, config: GPTConfig, seq_len: int, batch_tokens: int, throughput: Throughput | None
    ) -> int:
        tokens = 1e9 / _activation_bytes(config)  # About a gigabyte.
        if throughput:
            in_time = _MICRO_BATCH_SECONDS * throughput.flops / config.training_flops(0)
            tokens = min(4 * tokens, in_time)
        num_micro_batches = math.ceil(batch_tokens / tokens)
        return round_up(math.ceil(batch_tokens / num_micro_batches), seq_len)

    def make_optimisers(self, model: GPT) -> list[Optimiser]:
        """Use Muon for the blocks' matrices, and AdamW for the rest."""
        parameters: dict[str, Tensor] = dict(model.named_parameters())
        vectors = {name: each for name, each in parameters.items() if each.dim() == 1}
        matrices = {name: each for name, each in parameters.items() if each.dim() == 2}
        tables = {name: matrices.pop(name) for name in list(matrices) if "blocks." not in name}
        if model.config.architecture == "llama":  # Its embedding starts large, so it moves fast.
            embedding = {"tokens.weight": tables.pop("tokens.weight")}
            groups = [
                ParamGroup(vectors, lr=0.02),
                ParamGroup(embedding, lr=0.5, weight_decay_scale=0.1),
            ]
        else:
            groups = [ParamGroup(vectors, lr=0.005)]
        return [
            Muon(matrices, lr=0.028, dtype=model.precision.dtype),
            AdamW(*groups, ParamGroup(tables, lr=0.006, weight_decay_scale=6)),
        ]

    def expectation(self, corpus: Corpus) -> str:
        return verdicts.expectation(corpus)

    def logit_scales(self, epochs: float) -> tuple[float, ...]:
        return _LOGIT_SCALES if epochs > 3 else (1.0,)


def choose_config(
    settings: TrainingSettings,
    stats: TextStats,
    budget: Budget,
    num_characters: int,
    max_bytes: float = math.inf,
) -> GPTConfig:
    """Choose the largest model that the time can train, the text can fill and memory can hold."""

    def config_at(hidden_size: int) -> GPTConfig:
        is_char_gpt = settings.preset == "char-gpt"
        vocab_size = num_characters if is_char_gpt else _vocab_size(stats, hidden_size)
        return _config(settings, hidden_size, vocab_size, stats)

    def suits(config: GPTConfig) -> bool:
        weights = config.active_weights
        tokens_per_weight = min(1.1 * math.sqrt(max(1.0, weights / 300_000)), 20)
        if _is_character_level(config):  # Single letters teach less than pieces of words do.
            tokens_per_weight *= 5
        _, tokens = budget.batch_and_tokens(config)
        has_enough_time = tokens >= tokens_per_weight * weights
        has_enough_text = config.num_layers * config.block_weights <= 10 * stats.unique_bytes**0.9
        return has_enough_time and has_enough_text and _training_bytes(config) <= max_bytes

    configs = [config_at(size) for size in ([settings.width] if settings.width else _HIDDEN_SIZES)]
    return next((config for config in reversed(configs) if suits(config)), configs[0])


def _is_character_level(config: GPTConfig) -> bool:
    return config.vocab_size < 288


def _vocab_size(stats: TextStats, hidden_size: int) -> int:
    """Longer tokens cover more text a step, until they are too rare or cost too much."""
    merges_for_alphabet = stats.alphabet_size * (stats.bytes_per_character - 1)
    if stats.has_short_items:
        return 256 + round(merges_for_alphabet)
    affordable = 9 * hidden_size + stats.alphabet_size
    learnable = 256 + math.sqrt(stats.unique_bytes) + merges_for_alphabet
    return round_up(round(min(affordable, learnable, 50_240)), 32)


def _config(
    settings: TrainingSettings, hidden_size: int, vocab_size: int, stats: TextStats
) -> GPTConfig:
    if settings.heads:
        num_heads = settings.heads
        hidden_size = round_up(hidden_size, 2 * num_heads)
    else:
        wanted = max(2, hidden_size // (32 if hidden_size <= 192 else 64))
        num_heads = next(n for n in range(wanted, 0, -1) if hidden_size % (2 * n) == 0)
    min_layers = 3 if stats.has_short_items else 2
    return preset_config(
        settings.preset,
        vocab_size=vocab_size,
        num_layers=settings.layers or max(min_layers, round(hidden_size**0.7 / 10.5)),
        num_heads=num_heads,
        hidden_size=hidden_size,
        context_length=settings.context or _context_length(settings.preset, hidden_size, stats),
        bias=settings.bias,
    )


def _context_length(preset: str, hidden_size: int, stats: TextStats) -> int:
    if preset == "auto":
        wanted = min(max(4 * hidden_size, 128), max(256, 1.5 * hidden_size))
    else:  # Learned positions are slow to learn, so there are fewer.
        wanted = hidden_size * 0.7
    if stats.item_bytes:
        wanted = min(wanted, 5 * stats.item_bytes)
    return max(32, 2 ** int(math.log2(wanted)))


def _training_bytes(config: GPTConfig) -> int:
    """Count the weights, their EMA, best and gradients, the optimisers, and a snapshot."""
    return 4 * 12 * config.num_parameters + config.context_length * _activation_bytes(config)


def _activation_bytes(config: GPTConfig) -> int:
    """Estimate what is held for each token of a micro-batch."""
    attention = 2 * config.num_heads * config.context_length
    layer = 12 * config.hidden_size + 4 * config.intermediate_size + attention
    return 4 * (config.num_layers * layer + 2 * config.vocab_size)


@torch.no_grad()
def init_weights(model: GPT, seed: int) -> None:
    generator = torch.Generator().manual_seed(seed)
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):
            parameter.zero_()
        elif parameter.dim() == 1:
            parameter.fill_(1)
        else:
            parameter.normal_(0, _init_std(model.config, name), generator=generator)
    if model.config.position_type == "rope":
        for module in model.modules():
            if isinstance(module, Attention):
                _init_previous_token_heads(module)


def _init_std(config: GPTConfig, name: str) -> float:
    if config.architecture == "gpt2":
        return 0.02
    if name == "tokens.weight":
        return 1.0
    if name.endswith(("qkv.weight", "up.weight")):
        return (3 * config.hidden_size) ** -0.5
    return 0.0  # Every block starts as the identity, and every token as equally likely.


def _init_previous_token_heads(attention: Attention) -> None:
    """Aim each head at a recent token, which it would otherwise spend many steps discovering.

    RoPE turns a query against a key by their distance. A constant key, and a constant query
    turned back by some distance, therefore agree best at exactly that distance.
    """
    config = attention.config
    frequencies = rope_frequencies(config)
    is_fast = (frequencies > 0.05).float()  # The slow pairs stay free to match content.
    queries, keys, _ = attention.qkv.bias.view(torch.complex64).view(3, config.num_heads, -1)
    for head in range(config.num_heads):
        distance, sharpness = _HEAD_OFFSETS[head % len(_HEAD_OFFSETS)]
        magnitude = is_fast * sharpness * (0.6 if attention.layer else 1.0)
        queries[head] = torch.polar(magnitude, -distance * frequencies)
        keys[head] = magnitude
