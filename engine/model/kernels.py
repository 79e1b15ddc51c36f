"""Fused forms of the model's arithmetic, which pass over memory as few times as eager torch can."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from engine import backend

_DROPOUT_MASKS = 1 << 18


@dataclass(frozen=True)
class Precision:
    """How activations are held and multiplied. Weights that learn are always float32."""

    dtype: torch.dtype = torch.float32
    onednn: bool = False  # Torch's default for float32 is MKL, which is slow on many AMD CPUs.

    def matmul(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        """Return x @ weight.T + bias, outside autograd, for operands of the right type."""
        if self.onednn:
            return backend.onednn_linear(x, weight, bias)
        return functional.linear(x, weight, bias)

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if self.onednn:
            return _OneDNNLinear.apply(x, weight, bias, self)
        return functional.linear(x, cast(weight, x), cast(bias, x))


def cast(parameter: Tensor | None, like: Tensor) -> Any:
    if parameter is None or parameter.dtype == like.dtype:
        return parameter
    return parameter.to(like.dtype)


class Dropout:
    """Dropout that slices each mask out of one pool. Drawing masks on a CPU costs far more.

    CUDA draws them, because a graph would replay the same slices.
    """

    def __init__(self, rate: float) -> None:
        self.rate = rate
        self._offsets = random.Random(0)
        noise = torch.rand(_DROPOUT_MASKS, generator=torch.Generator().manual_seed(0))
        self._pattern = (noise >= rate) / (1 - rate)
        self._pool = torch.empty(0)

    def reseed(self, seed: int) -> None:
        self._offsets.seed(seed)
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed(seed)

    def __call__(self, x: Tensor) -> Tensor:
        return x * self.mask(x)

    def mask(self, x: Tensor) -> Tensor:
        if x.is_cuda:
            return functional.dropout(x.new_ones(()).expand(x.shape), self.rate)
        if len(self._pool) < x.numel() + _DROPOUT_MASKS:
            self._pool = self._pattern.to(x).repeat(x.numel() // _DROPOUT_MASKS + 2)
        start = self._offsets.randrange(_DROPOUT_MASKS)
        return self._pool[start : start + x.numel()].view(x.shape)


def apply_rope(x: Tensor, freqs_cis: Tensor | None) -> Tensor:
    """Rotate each pair of neighbouring channels as one complex number. In float32, in place."""
    if freqs_cis is None:
        return x
    if x.dtype != torch.float32:
        return apply_rope(x.float(), freqs_cis).to(x.dtype)
    x.view(torch.complex64).mul_(freqs_cis)
    return x


def apply_rope_and_split(
    qkv: Tensor, freqs_cis: Tensor | None, heads: Sequence[int]
) -> tuple[Tensor, Tensor, Tensor]:
    """Turn (B, T, all heads, D) into q (B, T, H, D), and k and v with their heads first."""
    return _RopeAndSplit.apply(qkv, freqs_cis, heads)


class _RopeAndSplit(torch.autograd.Function):
    """Rotating in place is safe: nothing else reads the input, nor does the gradient need it."""

    @staticmethod
    def forward(ctx: Any, qkv: Tensor, freqs_cis: Tensor | None, heads: Sequence[int]) -> Any:
        ctx.freqs_cis = freqs_cis
        q, k, v = apply_rope(qkv.data, freqs_cis).split_with_sizes(heads, 2)
        return q, k.transpose(1, 2), v.transpose(1, 2)

    @staticmethod
    def backward(ctx: Any, grad_q: Tensor, grad_k: Tensor, grad_v: Tensor) -> Any:
        grad_qkv = torch.cat([grad_q, grad_k.transpose(1, 2), grad_v.transpose(1, 2)], 2)
        inverse = None if ctx.freqs_cis is None else ctx.freqs_cis.conj_physical()
        return apply_rope(grad_qkv, inverse), None, None


def unfused_attention(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor, dropout: Dropout | None
) -> Tensor:
    """Compute scaled dot-product attention with two batched products. All are (B, heads, T, D)."""
    batch_size, num_heads, _, head_dim = q.shape
    num_kv_heads = k.shape[1]
    if num_heads > num_kv_heads:
        mask = mask.tile(num_heads // num_kv_heads, 1)
    if mask.dim() > 2:
        mask = mask.expand(batch_size, num_kv_heads, -1, -1).flatten(0, 1)
    grouped = q.reshape(batch_size * num_kv_heads, -1, head_dim)
    scores = torch.baddbmm(mask, grouped, k.flatten(0, 1).mT, alpha=head_dim**-0.5)
    weights = scores.softmax(-1)
    if dropout:
        weights = dropout(weights)
    return torch.bmm(weights, v.flatten(0, 1)).view(q.shape)


def l2_normalise(x: Tensor, eps: float) -> Tensor:
    """Scale each row to length 1. `eps` is added to its squared length."""
    return _L2Normalise.apply(x, eps)


class _L2Normalise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, eps: float) -> Tensor:
        norms = torch.linalg.vector_norm(x, dim=-1, keepdim=True).float()
        norms.square_().add_(eps).sqrt_()
        ctx.save_for_backward(x, norms)
        return x / norms.to(x.dtype)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return backend.l2_normalise_backward(grad, *ctx.saved_tensors), None


def swiglu(gate_and_value: Tensor) -> Tensor:
    """Return silu(gate) * value (Shazeer, 2020)."""
    if gate_and_value.requires_grad:
        return _SwiGLU.apply(gate_and_value)
    gate, value = gate_and_value.chunk(2, -1)
    return functional.silu(gate).mul_(value)


class _SwiGLU(torch.autograd.Function):
    """Writes both halves of its gradient in place, where autograd would concatenate them."""

    @staticmethod
    def forward(ctx: Any, gate_and_value: Tensor) -> Tensor:
        gate, value = gate_and_value.chunk(2, -1)
        activation = functional.silu(gate)
        ctx.save_for_backward(gate, value, activation)
        return activation * value

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        gate, value, activation = ctx.saved_tensors
        grad_input = gate.new_empty(len(gate), 2 * gate.shape[1])
        grad_gate, grad_value = grad_input.chunk(2, -1)
        torch.mul(grad, activation, out=grad_value)
        backend.silu_backward(grad * value, gate, out=grad_gate)
        return grad_input


def linear_cross_entropy(
    x: Tensor, weight: Tensor, bias: Tensor | None, targets: Tensor, precision: Precision
) -> Tensor:
    """Apply the head and take the mean cross-entropy, in one."""
    return _LinearCrossEntropy.apply(x, weight, bias, targets, precision)


class _LinearCrossEntropy(torch.autograd.Function):
    """The softmax, less 1 at each target, is already the gradient of the logits."""

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        targets: Tensor,
        precision: Precision,
    ) -> Tensor:
        weight = cast(weight, x)
        targets = targets.reshape(-1, 1)
        probabilities = precision.matmul(x, weight, cast(bias, x)).softmax(-1)
        of_targets = probabilities.gather(1, targets)
        grad_logits = probabilities.scatter_(1, targets, of_targets - 1)
        ctx.save_for_backward(grad_logits, x, weight)
        ctx.precision = precision
        return -of_targets.float().clamp_min(1e-30).log().mean()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Any, ...]:
        grad_logits, x, weight = ctx.saved_tensors
        scale = grad / len(x)
        grads = _linear_backward(ctx, grad_logits, x, weight)
        scaled = [None if each is None else each.mul_(scale) for each in grads]
        return *scaled, None, None


class _OneDNNLinear(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, precision: Precision
    ) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.precision = precision
        return precision.matmul(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Any, ...]:
        return *_linear_backward(ctx, grad, *ctx.saved_tensors), None


def _linear_backward(ctx: Any, grad: Tensor, x: Tensor, weight: Tensor) -> tuple[Any, ...]:
    """Return the gradients of a linear layer's input, weight and bias."""
    matmul = ctx.precision.matmul
    grad_bias = grad.sum(0) if ctx.needs_input_grad[2] else None
    if not ctx.needs_input_grad[1]:
        grad_weight = None
    elif grad.shape[1] > x.shape[1] and ctx.precision.onednn:
        # oneDNN copies a transposed first operand, so the narrower one goes there.
        grad_weight = matmul(x.T, grad.T).T
    else:
        grad_weight = matmul(grad.T, x.T)
    return matmul(grad, weight.T), grad_weight, grad_bias
