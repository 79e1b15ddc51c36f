"""The plan for a text, a machine and a time. Its rule is explained in docs/training.md."""

import math
from dataclasses import dataclass, replace

from engine.model.config import Config, preset_config, round_up
from engine.settings import TrainingSettings

WIDTHS = (32, 48, 64, 96, 128, 160, 192, 256, 320, 384, 512, 640, 768, 1024)
MOST_PASSES = 80  # By then a text has nothing more to teach.
MICRO_BATCH_SECONDS = 0.15  # How long Stop may have to wait.


@dataclass(frozen=True)
class Speed:
    flops: float
    layer_seconds: float  # What a step spends on each layer however small the batch is.

    def step_seconds(self, config: Config, batch: int) -> float:
        """The optimiser costs about as much as a layer, plus its own arithmetic."""
        flops = batch * config.training_flops(config.context // 2)
        flops += 16 * config.width * config.layers * config.block_weights
        return flops / self.flops + (config.layers + 1) * self.layer_seconds


@dataclass(frozen=True)
class Budget:
    """A time on a machine of known speed, or a number of steps."""

    seconds: float | None = None
    speed: Speed | None = None
    steps: int | None = None

    def batch_and_tokens(self, config: Config) -> tuple[int, float]:
        """The smallest batch that is large enough for the run that it allows."""
        batch = 256
        while batch < _batch_for(tokens := batch * self._steps(config, batch)):
            batch += max(128, batch // 8)
        return batch, tokens

    def _steps(self, config: Config, batch: int) -> float:
        if self.seconds and self.speed:
            return self.seconds / self.speed.step_seconds(config, batch)
        return self.steps or 1


def _batch_for(tokens: float) -> int:
    return round(min(max(256, math.sqrt(tokens)), 1 << 17))


@dataclass(frozen=True)
class Text:
    """What the plan knows of a text."""

    size: int  # In bytes, with repeats counted once.
    alphabet: int  # How many different characters make up 99% of it.
    bytes_per_character: float
    item_size: float | None  # For a list, the mean bytes of an item.

    @property
    def has_short_items(self) -> bool:
        """Names and the like, which are best spelled out a letter at a time."""
        return self.item_size is not None and self.item_size < 16


@dataclass(frozen=True)
class Plan:
    seconds: float | None
    steps: int | None
    tokens: int  # What the run is expected to train on.
    most_tokens: int  # It ends here even if it has time left.
    span: int  # The length of a row.
    grows: bool  # Whether rows start shorter.
    batch: int  # Tokens a step.
    micro_batch: int
    rate: float  # Scales every learning rate.
    dropout: float
    weight_decay: float
    splitting: float  # The chance that a token is broken into its halves.
    blanking: float  # The chance that an input token is hidden.
    averaging: float  # The share of the run so far that the average of the weights covers.
    seed: int

    def rate_at(self, fraction: float) -> float:
        """Flat for the first fifth of the run, and then straight down to zero."""
        return self.rate * min(1.0, max(0.0, 1 - fraction) / 0.8)

    def length_at(self, fraction: float) -> int:
        """Short rows are cheaper and more varied, and a young model cannot use long ones."""
        shrinking = 8 if fraction < 0.45 else 4 if fraction < 0.75 else 1
        length = max(self.span // shrinking, min(self.span, 32))
        return length if self.grows and self.span % length == 0 else self.span


def choose_config(
    settings: TrainingSettings, text: Text, budget: Budget, characters: int
) -> Config:
    """The largest model that the time can train and the text can fill."""

    def config_at(width: int) -> Config:
        vocabulary = characters if settings.preset == "char-gpt" else _vocabulary(text, width)
        return _shape(settings, width, vocabulary, text)

    def suits(config: Config) -> bool:
        weights = config.active_weights
        tokens_a_weight = min(1.1 * math.sqrt(max(1.0, weights / 300_000)), 20)
        if _spells(config):  # Single letters teach less than pieces of words do.
            tokens_a_weight *= 5
        enough_time = budget.batch_and_tokens(config)[1] >= tokens_a_weight * weights
        return enough_time and config.layers * config.block_weights <= 10 * text.size**0.9

    configs = [config_at(width) for width in ([settings.width] if settings.width else WIDTHS)]
    return next((config for config in reversed(configs) if suits(config)), configs[0])


def _spells(config: Config) -> bool:
    return config.vocabulary < 288


def _vocabulary(text: Text, width: int) -> int:
    """Longer tokens cover more text a step, until they are too rare or cost too much."""
    if text.has_short_items:
        return 256 + round(text.alphabet * (text.bytes_per_character - 1))
    affordable = 9 * width + text.alphabet
    learnable = 256 + math.sqrt(text.size) + text.alphabet * (text.bytes_per_character - 1)
    return round_up(round(min(affordable, learnable, 50_240)), 32)


def _shape(settings: TrainingSettings, width: int, vocabulary: int, text: Text) -> Config:
    if settings.heads:
        heads, width = settings.heads, round_up(width, 2 * settings.heads)
    else:
        wanted = max(2, width // (32 if width <= 192 else 64))
        heads = next(count for count in range(wanted, 0, -1) if width % (2 * count) == 0)
    return preset_config(
        settings.preset,
        vocabulary=vocabulary,
        layers=settings.layers or max(3 if text.has_short_items else 2, round(width**0.7 / 10.5)),
        heads=heads,
        width=width,
        context=settings.context or _context(settings.preset, width, text),
        bias=settings.bias,
    )


def _context(preset: str, width: int, text: Text) -> int:
    # Learned positions are slow to learn, so the classic presets get fewer.
    wanted = min(max(4 * width, 128), max(256, 1.5 * width)) if preset == "auto" else width * 0.7
    if text.item_size:
        wanted = min(wanted, 5 * text.item_size)
    return max(32, 2 ** int(math.log2(wanted)))


def make_plan(
    config: Config,
    supply: float,
    budget: Budget,
    dropout: float | None,
    seed: int,
    trained_tokens: int = 0,
) -> Plan:
    """`supply` is how many distinct tokens the text has."""
    batch, tokens = budget.batch_and_tokens(config)
    most_tokens = max(MOST_PASSES * supply, 20_000)
    if budget.steps is None and tokens > most_tokens:
        batch, tokens = _batch_for(most_tokens), most_tokens
    batch = round_up(batch, config.context)
    # Each doubling of the passes over the text calls for one more dose of regularisation.
    passes = (tokens + trained_tokens) / supply
    doses = min(max(0.0, math.log2(passes / 1.5)), 6.0)
    plan = Plan(
        seconds=budget.seconds,
        steps=budget.steps,
        tokens=round(tokens),
        most_tokens=round(most_tokens),
        span=config.context,
        grows=config.rotary,  # The later of the learned positions would go untrained.
        batch=batch,
        micro_batch=_micro_batch(config, batch, budget.speed),
        rate=math.sqrt(min(1.0, 128 / config.width) * tokens / (tokens + trained_tokens)),
        dropout=0.018 * doses,
        weight_decay=0.025 * (doses + 0.3) * min(1.0, 450 * batch / tokens) ** 0.5,
        splitting=0.008 * doses**1.5,
        blanking=(0.004 if _spells(config) else 0.018) * doses**1.5,
        averaging=0.02 * (1 + doses),
        seed=seed,
    )
    return plan if dropout is None else replace(plan, dropout=dropout)


def _micro_batch(config: Config, batch: int, speed: Speed | None) -> int:
    """Small enough to answer Stop soon, and for its activations to fit in about a gigabyte."""
    tokens = 1e9 / activation_bytes(config)
    if speed:
        tokens = min(4 * tokens, MICRO_BATCH_SECONDS * speed.flops / config.training_flops(0))
    pieces = math.ceil(batch / tokens)
    return round_up(math.ceil(batch / pieces), config.context)


def activation_bytes(config: Config) -> int:
    """Held for each token of a micro-batch."""
    layer = 12 * config.width + 4 * config.hidden + 2 * config.heads * config.context
    return 4 * (config.layers * layer + 2 * config.vocabulary)


def training_bytes(config: Config) -> int:
    """Weights, their average, best and gradients, the optimiser, and a copy to roll back to."""
    return 4 * 12 * config.parameters + config.context * activation_bytes(config)
