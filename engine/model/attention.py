"""The arithmetic of attention: rotary positions, masks and the mixing itself."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from engine.model.config import Config
from engine.model.dropout import Dropout


def rotary_frequencies(config: Config) -> Tensor:
    pairs = config.head_width // 2
    return config.rotary_base ** (-torch.arange(pairs) / pairs)


def turns(config: Config) -> Tensor:
    """Unit complex numbers (context, all heads, pairs). Those for the values are 1."""
    angles = torch.outer(torch.arange(config.context), rotary_frequencies(config))
    turned = torch.arange(sum(config.qkv_heads)) < config.heads + config.key_heads
    return torch.where(turned[:, None], torch.polar(torch.ones(()), angles)[:, None], 1)


def rotate(x: Tensor, turns: Tensor | None) -> Tensor:
    """Turn each pair of neighbouring channels as one complex number."""
    if turns is None:
        return x
    if x.dtype != torch.float32:
        return rotate(x.float(), turns).to(x.dtype)
    x.view(torch.complex64).mul_(turns)
    return x


class SplitHeads(torch.autograd.Function):
    """(rows, length, all heads, head width) -> rotated queries, rotated keys and values.

    It turns its input in place. Nothing else reads that, and a rotation's gradient needs only
    the angle. `turns` leaves the values as they are.
    """

    @staticmethod
    def forward(ctx: Any, qkv: Tensor, turns: Tensor | None, heads: Sequence[int]) -> Any:
        ctx.turns = turns
        queries, keys, values = rotate(qkv.data, turns).split_with_sizes(heads, 2)
        return queries, keys.transpose(1, 2), values.transpose(1, 2)

    @staticmethod
    def backward(ctx: Any, queries: Tensor, keys: Tensor, values: Tensor) -> Any:
        joined = torch.cat([queries, keys.transpose(1, 2), values.transpose(1, 2)], 2)
        return rotate(joined, None if ctx.turns is None else ctx.turns.conj_physical()), None, None


def _future(length: int, past: int, like: Tensor) -> Tensor:
    return like.new_full((length, past + length), -torch.inf).triu_(past + 1)


def item_mask(ends: Tensor, like: Tensor) -> Tensor:
    """Scores (rows, 1, length, length) to add, that hide the future and every other item."""
    items = ends.cumsum(1)[:, None]
    return torch.where(
        items[..., None] == items[:, None], _future(ends.shape[1], 0, like), -torch.inf
    )


def attend(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, dropout: Dropout | None
) -> Tensor:
    """Causal attention, giving (rows * length, width). The queries are those of the last keys.

    Queries are (rows, length, heads, head width), and the others have their heads first.
    """
    rows, length, heads, width = queries.shape
    _, key_heads, end, _ = keys.shape
    if length == 1 and dropout is None:  # Heads that share keys then read them only once.
        together = queries.view(rows, key_heads, -1, width)
        return functional.scaled_dot_product_attention(together, keys, values).reshape(rows, -1)
    queries = queries.transpose(1, 2)
    # Fused attention is slow in bfloat16 on a CPU, and only CUDA's has a fast dropout.
    fused = queries.is_cuda or (dropout is None and queries.dtype != torch.bfloat16)
    if mask is None and (not fused or end > length):
        mask = _future(length, end - length, queries)
    if fused:
        rate = dropout.rate if dropout else 0
        mixed = functional.scaled_dot_product_attention(
            queries, keys, values, mask, rate, mask is None, enable_gqa=heads > key_heads
        )
    else:
        assert mask is not None
        mixed = _attend_by_steps(queries, keys, values, mask, dropout)
    return mixed.transpose(1, 2).reshape(rows * length, -1)


def _attend_by_steps(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, dropout: Dropout | None
) -> Tensor:
    rows, heads, _, width = queries.shape
    key_heads = keys.shape[1]
    if heads > key_heads:
        mask = mask.tile(heads // key_heads, 1)
    if mask.dim() > 2:
        mask = mask.expand(rows, key_heads, -1, -1).flatten(0, 1)
    together = queries.reshape(rows * key_heads, -1, width)
    scores = torch.baddbmm(mask, together, keys.flatten(0, 1).mT, alpha=width**-0.5)
    weights = dropout(scores.softmax(-1)) if dropout else scores.softmax(-1)
    return torch.bmm(weights, values.flatten(0, 1)).view(queries.shape)
