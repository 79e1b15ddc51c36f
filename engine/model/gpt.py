"""The one GPT. Every preset and every base is a Config of it.

Activations are kept flat, as (rows * length, width), except inside attention.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from engine.model import attention, kernels
from engine.model.cache import Cache, Slot
from engine.model.config import Config
from engine.model.dropout import Dropout
from engine.model.kernels import Precision
from engine.model.layers import Linear, make_norm


@dataclass(frozen=True)
class _Pass:
    """What every layer needs to know about the current forward pass."""

    heads: tuple[int, int, int]  # Of queries, keys and values.
    shape: tuple[int, int, int, int]  # Rows, length, all heads, head width.
    precision: Precision
    turns: Tensor | None
    mask: Tensor | None
    slots: list[Slot] | None
    dropout: Dropout | None


class Attention(nn.Module):
    def __init__(self, config: Config, layer: int) -> None:
        super().__init__()
        self.config, self.layer = config, layer
        self.qkv = Linear(config.width, config.qkv_width, config.qkv_bias)
        self.out = Linear(config.width, config.width, config.out_bias)

    def forward(self, x: Tensor, now: _Pass) -> Tensor:
        qkv = self.qkv(x, now.precision).view(now.shape)
        if now.slots:
            place, keys, values = now.slots[self.layer]
            sizes = now.heads[0], 2 * now.heads[1]
            queries, new = attention.rotate(qkv, now.turns).split_with_sizes(sizes, 2)
            place.copy_(new)
        else:
            queries, keys, values = attention.SplitHeads.apply(qkv, now.turns, now.heads)
        dropout = now.dropout if self.config.drops_attention_weights else None
        return self.out(attention.attend(queries, keys, values, now.mask, dropout), now.precision)


class MLP(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.gated, self.gelu = config.gated, "tanh" if config.tanh_gelu else "none"
        self.up = Linear(config.width, config.up_width, config.mlp_bias)
        self.down = Linear(config.hidden, config.width, config.mlp_bias)

    def forward(self, x: Tensor, now: _Pass) -> Tensor:
        x = self.up(x, now.precision)
        x = kernels.swiglu(x) if self.gated else functional.gelu(x, approximate=self.gelu)
        return self.down(x, now.precision)


def _add(stream: Tensor, update: Tensor, dropout: Dropout | None) -> Tensor:
    return stream.addcmul(update, dropout.mask(update)) if dropout else stream + update


class Block(nn.Module):
    def __init__(self, config: Config, layer: int) -> None:
        super().__init__()
        self.drops_attention = config.drops_attention_output
        self.attention_norm = make_norm(config)
        self.attention = Attention(config, layer)
        self.mlp_norm = make_norm(config)
        self.mlp = MLP(config)

    def forward(self, x: Tensor, now: _Pass) -> Tensor:
        attended = self.attention.forward(self.attention_norm(x), now)
        x = _add(x, attended, now.dropout if self.drops_attention else None)
        return _add(x, self.mlp.forward(self.mlp_norm(x), now), now.dropout)


class GPT(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.precision = Precision()
        self.tokens = nn.Embedding(config.vocabulary, config.width)
        self.positions = None if config.rotary else nn.Embedding(config.context, config.width)
        self.blocks = nn.ModuleList(Block(config, layer) for layer in range(config.layers))
        self.final_norm = make_norm(config, final=True)
        self.head: Linear | None = None
        if not config.tied:
            self.head = Linear(config.width, config.vocabulary, config.head_bias)
        self.turns: Tensor | None
        turns = attention.turns(config) if config.rotary else None
        self.register_buffer("turns", turns, persistent=False)

    @property
    def device(self) -> torch.device:
        return self.tokens.weight.device

    def forward(self, ids: Tensor) -> Tensor:
        """Logits (rows, length, vocabulary) for ids (rows, length)."""
        return self._logits(self.features(ids)).unflatten(0, ids.shape)

    def next_logits(self, ids: Tensor, cache: Cache) -> Tensor:
        """Logits (rows, vocabulary) for what follows the cached tokens and then `ids`."""
        return self._logits(self.features(ids, cache).view(*ids.shape, -1)[:, -1])

    def read(self, ids: Tensor, cache: Cache) -> None:
        self.features(ids, cache)

    def loss(
        self,
        ids: Tensor,
        targets: Tensor,
        dropout: Dropout | None = None,
        visible: Tensor | None = None,
    ) -> Tensor:
        """Mean cross-entropy. Input tokens where `visible` is 0 are blanked."""
        features = self.features(ids, None, dropout, visible)
        head = self.head.for_loss() if self.head else (self.tokens.weight, None)
        return kernels.HeadLoss.apply(features, *head, targets, self.precision)

    def scaled_weights(self, scale: float) -> dict[str, Tensor]:
        """A copy of the weights, for a model whose logits are this one's times `scale`."""
        scaled = "final_norm.weight", "final_norm.bias", "head.bias"
        return {
            name: tensor * (scale if name in scaled else 1.0)
            for name, tensor in self.state_dict().items()
        }

    def own_head(self) -> Linear:
        """The head or, if it is tied to the embedding, a new one that equals it."""
        if self.head:
            return self.head
        head = Linear(1, 1, bias=False)
        head.weight = nn.Parameter(self.tokens.weight.clone(), requires_grad=False)
        return head

    def _logits(self, features: Tensor) -> Tensor:
        if self.head:
            return self.head(features, self.precision)
        return self.precision.linear(features, self.tokens.weight, None)

    def features(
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
        mask = None if end is None else attention.item_mask(ids == end, x)
        heads = self.config.qkv_heads
        shape = rows, length, sum(heads), self.config.head_width
        slots = cache.extend(length) if cache else None
        now = _Pass(heads, shape, self.precision, turns, mask, slots, dropout)
        for block in self.blocks:
            x = block.forward(x, now)  # Calling a module costs as much as a small operation.
        x = self.final_norm(x)
        return dropout(x) if dropout and self.config.drops_features else x


class _Blank(TorchFunctionMode):
    """Leaves new weights as they lie in memory. Drawing a large model's would take seconds."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__module__", None) != "torch.nn.init":
            return func(*args, **kwargs or {})


def blank(config: Config) -> GPT:
    with _Blank():
        return GPT(config).requires_grad_(False)


def assemble(config: Config, weights: dict[str, Tensor]) -> GPT:
    """A model made of these very tensors. ValueError means that they are not its weights."""
    if config.parameters != sum(tensor.numel() for tensor in weights.values()):
        raise ValueError("the sizes do not match the weights")
    fill(model := blank(config), weights)
    return model


def fill(model: GPT, weights: dict[str, Tensor]) -> None:
    shapes = {name: tensor.shape for name, tensor in model.state_dict().items()}
    given = {name: each.shape for name, each in weights.items() if each.is_floating_point()}
    if given != shapes or len(weights) != len(shapes):
        raise ValueError("the weights are not this model's")
    model.load_state_dict(weights, assign=True)
