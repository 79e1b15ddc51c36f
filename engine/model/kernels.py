"""The model's arithmetic, arranged to pass over memory as few times as eager torch allows."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from engine.model.dropout import Dropout


@dataclass(frozen=True)
class Precision:
    """How activations are held and multiplied. Weights are always stored as float32."""

    dtype: torch.dtype = torch.float32
    onednn: bool = False  # Torch's default for float32 is MKL, which is slow on many AMD CPUs.

    def product(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        """x @ weight.T + bias, for operands that already have the right type."""
        if self.onednn:
            return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
        return functional.linear(x, weight, bias)

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if self.onednn:
            return _Linear.apply(x, weight, bias, self)
        return functional.linear(x, cast(weight, x), cast(bias, x))


def cast(parameter: Tensor | None, like: Tensor) -> Any:
    if parameter is None or parameter.dtype == like.dtype:
        return parameter
    return parameter.to(like.dtype)


def _linear_gradients(ctx: Any, gradient: Tensor, x: Tensor, weight: Tensor) -> tuple[Any, ...]:
    product = ctx.precision.product
    bias_gradient = gradient.sum(0) if ctx.needs_input_grad[2] else None
    # oneDNN copies a transposed first operand, so the narrower one goes there.
    if gradient.shape[1] > x.shape[1] and ctx.precision.onednn:
        weight_gradient = product(x.T, gradient.T).T
    else:
        weight_gradient = product(gradient.T, x.T)
    return product(gradient, weight.T), weight_gradient, bias_gradient


class _Linear(torch.autograd.Function):
    """oneDNN's linear has no backward pass of its own."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, precision: Precision
    ) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.precision = precision
        return precision.product(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
        return *_linear_gradients(ctx, gradient, *ctx.saved_tensors), None


class HeadLoss(torch.autograd.Function):
    """The head and the mean cross-entropy in one: the softmax is already nearly the gradient."""

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        targets: Tensor,
        precision: Precision,
    ) -> Tensor:
        weight, targets = cast(weight, x), targets.reshape(-1, 1)
        errors = precision.product(x, weight, cast(bias, x)).softmax(-1)
        right = errors.gather(1, targets)
        errors.scatter_(1, targets, right - 1)
        ctx.save_for_backward(errors, x, weight)
        ctx.precision = precision
        return -right.float().clamp_min(1e-30).log().mean()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
        errors, x, weight = ctx.saved_tensors
        gradients = _linear_gradients(ctx, errors, x, weight)
        scale = gradient / len(x)
        return *(None if each is None else each.mul_(scale) for each in gradients), None, None


class SwiGLU(torch.autograd.Function):
    """Writes both halves of its gradient in place, where autograd would concatenate them."""

    @staticmethod
    def forward(ctx: Any, both: Tensor) -> Tensor:
        gate, value = both.chunk(2, -1)
        opened = functional.silu(gate)
        ctx.save_for_backward(gate, value, opened)
        return opened * value

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        gate, value, opened = ctx.saved_tensors
        both = gate.new_empty(len(gate), 2 * gate.shape[1])
        for_gate, for_value = both.chunk(2, -1)
        torch.mul(gradient, opened, out=for_value)
        torch.ops.aten.silu_backward(gradient * value, gate, grad_input=for_gate)
        return both


def _rotate(x: Tensor, turns: Tensor) -> Tensor:
    """Turn each pair of neighbouring channels as one complex number."""
    pairs = x.float().view(torch.complex64)
    return pairs.mul_(turns).view(torch.float32).to(x.dtype)


class SplitHeads(torch.autograd.Function):
    """(rows, length, 3, heads, head width) -> rotated queries, rotated keys and values.

    It turns its input in place. Nothing else reads that, and a rotation's gradient needs only
    the angle. `turns` leaves the values as they are.
    """

    @staticmethod
    def forward(ctx: Any, qkv: Tensor, turns: Tensor) -> tuple[Tensor, ...]:
        ctx.turns = turns
        return split_heads(qkv.data, turns)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        joined = torch.stack([gradient.transpose(1, 2) for gradient in gradients], 2)
        return _rotate(joined, ctx.turns.conj_physical()), None


def split_heads(qkv: Tensor, turns: Tensor | None) -> tuple[Tensor, ...]:
    return (qkv if turns is None else _rotate(qkv, turns)).permute(2, 0, 3, 1, 4).unbind()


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
    """Causal attention over (rows, heads, length, head width). The queries are the last keys'."""
    rows, heads, length, width = queries.shape
    past = keys.shape[2] - length
    # Fused attention is slow in bfloat16 on a CPU, and only CUDA's has a fast dropout.
    fused = queries.is_cuda or (dropout is None and queries.dtype != torch.bfloat16)
    if mask is None and (not fused or (past and length > 1)):
        mask = _future(length, past, queries)
    if fused:
        rate, causal = dropout.rate if dropout else 0, mask is None and past == 0
        return functional.scaled_dot_product_attention(queries, keys, values, mask, rate, causal)
    assert mask is not None
    if mask.dim() > 2:
        mask = mask.expand(rows, heads, -1, -1).flatten(0, 1)
    scores = torch.baddbmm(mask, queries.flatten(0, 1), keys.flatten(0, 1).mT, alpha=width**-0.5)
    weights = dropout(scores.softmax(-1)) if dropout else scores.softmax(-1)
    return torch.bmm(weights, values.flatten(0, 1)).view(rows, heads, length, width)
