"""The one GPT. Every preset is a Config of it.

Activations are kept flat, as (rows * length, width), except inside attention.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.model import kernels
from engine.model.cache import Cache
from engine.model.config import Config
from engine.model.dropout import Dropout
from engine.model.kernels import Precision, cast

ROTARY_BASE = 10_000.0


@dataclass(frozen=True)
class _Pass:
    """What every layer needs to know about the current forward pass."""

    rows: int
    precision: Precision
    turns: Tensor | None
    mask: Tensor | None
    cache: Cache | None
    dropout: Dropout | None

    def linear(self, layer: nn.Linear, x: Tensor) -> Tensor:
        return self.precision.linear(x, layer.weight, layer.bias)


class Norm(nn.LayerNorm):
    def __init__(self, config: Config, final: bool = False) -> None:
        super().__init__(config.width, config.epsilon, config.norm_gain or final, config.norm_bias)

    def forward(self, x: Tensor) -> Tensor:
        gain, bias = cast(self.weight, x), cast(self.bias, x)
        return torch.layer_norm(x, self.normalized_shape, gain, bias, self.eps)


class Attention(nn.Module):
    def __init__(self, config: Config, layer: int) -> None:
        super().__init__()
        self.config, self.layer = config, layer
        self.qkv = nn.Linear(config.width, 3 * config.width, config.qkv_bias)
        self.out = nn.Linear(config.width, config.width, config.out_bias)

    def forward(self, x: Tensor, now: _Pass) -> Tensor:
        config = self.config
        qkv = now.linear(self.qkv, x).view(now.rows, -1, 3, config.heads, config.head_width)
        rotates_gradient = config.rotary and qkv.requires_grad
        split = kernels.SplitHeads.apply if rotates_gradient else kernels.split_heads
        queries, keys, values = split(qkv, now.turns)  # Each (rows, heads, length, head width).
        if now.cache:
            keys, values = now.cache.extend(self.layer, keys, values)
        dropout = now.dropout if config.drops_attention_weights else None
        mixed = kernels.attend(queries, keys, values, now.mask, dropout)
        return now.linear(self.out, mixed.transpose(1, 2).reshape(x.shape))


class MLP(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.activation = kernels.SwiGLU.apply if config.gated else functional.gelu
        self.up = nn.Linear(config.width, config.up_width, config.mlp_bias)
        self.down = nn.Linear(config.hidden, config.width, config.mlp_bias)

    def forward(self, x: Tensor, now: _Pass) -> Tensor:
        return now.linear(self.down, self.activation(now.linear(self.up, x)))


def _add(stream: Tensor, update: Tensor, dropout: Dropout | None) -> Tensor:
    return stream.addcmul(update, dropout.mask(update)) if dropout else stream + update


class Block(nn.Module):
    def __init__(self, config: Config, layer: int) -> None:
        super().__init__()
        self.drops_attention = config.drops_attention_output
        self.attention_norm = Norm(config)
        self.attention = Attention(config, layer)
        self.mlp_norm = Norm(config)
        self.mlp = MLP(config)

    def forward(self, x: Tensor, now: _Pass) -> Tensor:
        attended = self.attention(self.attention_norm(x), now)
        x = _add(x, attended, now.dropout if self.drops_attention else None)
        return _add(x, self.mlp(self.mlp_norm(x), now), now.dropout)


class GPT(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.precision = Precision()
        self.tokens = nn.Embedding(config.vocabulary, config.width)
        self.positions = None if config.rotary else nn.Embedding(config.context, config.width)
        self.blocks = nn.ModuleList(Block(config, layer) for layer in range(config.layers))
        self.final_norm = Norm(config, final=True)
        self.head = None
        if not config.tied:
            self.head = nn.Linear(config.width, config.vocabulary, config.head_bias)
        self.turns: Tensor | None
        self.register_buffer("turns", _turns(config) if config.rotary else None, persistent=False)

    @property
    def device(self) -> torch.device:
        return self.tokens.weight.device

    def forward(self, ids: Tensor) -> Tensor:
        """Logits (rows, length, vocabulary) for ids (rows, length)."""
        return self.precision.linear(self._features(ids), *self._head()).unflatten(0, ids.shape)

    def next_logits(self, ids: Tensor, cache: Cache) -> Tensor:
        """Logits (rows, vocabulary) for what follows the cached tokens and then `ids`."""
        last = self._features(ids, cache).view(*ids.shape, -1)[:, -1]
        return self.precision.linear(last, *self._head())

    def loss(
        self,
        ids: Tensor,
        targets: Tensor,
        dropout: Dropout | None = None,
        visible: Tensor | None = None,
    ) -> Tensor:
        """Mean cross-entropy. Input tokens where `visible` is 0 are blanked."""
        features = self._features(ids, None, dropout, visible)
        return kernels.HeadLoss.apply(features, *self._head(), targets, self.precision)

    def scaled_weights(self, scale: float) -> dict[str, Tensor]:
        """A copy of the weights, for a model whose logits are this one's times `scale`."""
        scaled = "final_norm.weight", "final_norm.bias", "head.bias"
        return {
            name: tensor * (scale if name in scaled else 1.0)
            for name, tensor in self.state_dict().items()
        }

    def _head(self) -> tuple[Tensor, Tensor | None]:
        return (self.head.weight, self.head.bias) if self.head else (self.tokens.weight, None)

    def _features(
        self,
        ids: Tensor,
        cache: Cache | None = None,
        dropout: Dropout | None = None,
        visible: Tensor | None = None,
    ) -> Tensor:
        rows, length = ids.shape
        start = cache.length if cache else 0
        x = self.tokens(ids)
        if self.config.embedding_norm:
            x = torch.layer_norm(x, x.shape[-1:])
        if visible is not None:
            x = x * visible.unsqueeze(-1)
        if self.positions:
            x = x + self.positions.weight[start : start + length]
        x = x.flatten(0, 1).to(self.precision.dtype)
        if dropout:
            x = dropout(x)
        turns = None if self.turns is None else self.turns[start : start + length]
        end = None if cache else self.config.item_end  # Writing makes one item at a time.
        mask = None if end is None else kernels.item_mask(ids == end, x)
        now = _Pass(rows, self.precision, turns, mask, cache, dropout)
        for block in self.blocks:
            x = block(x, now)
        if cache:
            cache.length += length
        x = self.final_norm(x)
        return dropout(x) if dropout and self.config.drops_features else x


def rotary_frequencies(config: Config) -> Tensor:
    pairs = config.head_width // 2
    return ROTARY_BASE ** (-torch.arange(pairs) / pairs)


def _turns(config: Config) -> Tensor:
    """Unit complex numbers (context, 3, 1, pairs) for queries, keys and, unturned, values."""
    angles = torch.outer(torch.arange(config.context), rotary_frequencies(config))
    angles = torch.stack([angles, angles, torch.zeros_like(angles)], 1).unsqueeze(2)
    return torch.polar(torch.ones_like(angles), angles)
