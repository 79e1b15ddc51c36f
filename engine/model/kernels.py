"""The model's arithmetic, arranged to pass over memory as few times as eager torch allows."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Precision:
    """How activations are held and multiplied. Weights that learn are always float32."""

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
    if not ctx.needs_input_grad[1]:
        weight_gradient = None
    elif gradient.shape[1] > x.shape[1] and ctx.precision.onednn:
        # oneDNN copies a transposed first operand, so the narrower one goes there.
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


class Normalise(torch.autograd.Function):
    """Rows of length 1. Weight normalisation has the same gradient, and a fused kernel for it."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, floor: float) -> Tensor:
        length = torch.linalg.vector_norm(x, dim=-1, keepdim=True).float().square_()
        ctx.save_for_backward(x, length.add_(floor).sqrt_())
        return x / length.to(x.dtype)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        x, length = ctx.saved_tensors
        backward = torch.ops.aten._weight_norm_interface_backward
        return backward(gradient.contiguous(), x, x.new_ones(length.shape), length, 0)[0], None


def swiglu(both: Tensor) -> Tensor:
    if both.requires_grad:
        return _SwiGLU.apply(both)
    gate, value = both.chunk(2, -1)
    return functional.silu(gate).mul_(value)


class _SwiGLU(torch.autograd.Function):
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
