"""Int8 weights, for decoding, where a token's cost is that of reading every weight from memory."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from engine import backend
from engine.model.gpt import GPT, Linear, RMSNorm
from engine.model.kernels import Precision
from engine.model.weights import linear_layers, untied_head

Kernel = Callable[[Tensor], backend.Matmul]

KERNELS: dict[str, Kernel] = {
    "int8": backend.fbgemm_int8_matmul,
    "int8 by bfloat16": backend.bfloat16_int8_matmul,
}
_INT8_MAX = 127


class QuantisedWeights(NamedTuple):
    """A linear layer as `(x * input_scale + input_shift) @ weight.T * weight_scale + bias`."""

    weight: Tensor  # int8
    weight_scale: Tensor
    bias: Tensor
    input_scale: Tensor
    input_shift: Tensor


class QuantisedLinear(nn.Module):
    """Its state dict is its QuantisedWeights, which suit any kernel."""

    def __init__(self, weights: QuantisedWeights, kernel: Kernel) -> None:
        super().__init__()
        for name, tensor in weights._asdict().items():
            self.register_buffer(name, tensor)
        self._weights = weights  # A buffer takes several times as long to look up.
        self._matmul = kernel(weights.weight)

    def forward(self, x: Tensor, _: Precision) -> Tensor:
        weights = self._weights
        x = torch.addcmul(weights.input_shift, x, weights.input_scale)
        return torch.addcmul(weights.bias, self._matmul(x), weights.weight_scale)

    __call__ = forward  # Looking for hooks costs as much as a small operation.


class _FoldedRMSNorm(nn.Module):
    """An RMSNorm whose weight is in the next layer. Its epsilon would be lost in the rounding."""

    def forward(self, x: Tensor) -> Tensor:
        return backend.l2_normalise(x)

    __call__ = forward


@torch.no_grad()
def quantise(model: GPT, calibration_tokens: Tensor, kernel: Kernel) -> None:
    """Turn a float32 model into one that can only decode."""
    model.head = untied_head(model)
    for block in model.blocks:
        _fold_norm(block, "attention_norm", block.get_parameter("attention.qkv.weight"))
        _fold_norm(block, "mlp_norm", block.get_parameter("mlp.up.weight"))
    _fold_norm(model, "final_norm", model.head.weight)
    inputs: dict[nn.Module, Tensor] = {}
    places = linear_layers(model)
    for parent, name in places:
        layer = getattr(parent, name)
        layer.register_forward_pre_hook(lambda layer, args: inputs.update({layer: args[0]}))
    model(calibration_tokens[None])
    for parent, name in places:
        layer = getattr(parent, name)
        weights = _smooth_quantise(layer, inputs.pop(layer))
        setattr(parent, name, QuantisedLinear(weights, kernel))


def _fold_norm(parent: nn.Module, name: str, next_weight: Tensor) -> None:
    norm = getattr(parent, name)
    if isinstance(norm, RMSNorm):
        next_weight.mul_(norm.sqrt_size * norm.weight)
        setattr(parent, name, _FoldedRMSNorm())


def _smooth_quantise(layer: Linear, inputs: Tensor) -> QuantisedWeights:
    """Quantise a layer in place, by a form of SmoothQuant (Xiao et al., 2023).

    A few channels of a trained model dwarf the rest, and would use up the eight bits. So each
    input channel is centred, and shares its size evenly with its column of weights.
    """
    weight = layer.weight
    mean = inputs[1:].mean(0)  # A first token's activations are huge.
    input_norms = (inputs - mean).norm(dim=0)
    input_norms = input_norms + input_norms.median() / 2 + 1e-9
    weight_norms = weight.square().sum(0).sqrt_()
    weight_norms = weight_norms + weight_norms.mean() / 100 + 1e-9
    smoothing = input_norms**0.45 / weight_norms**0.5
    bias = torch.mv(weight, mean)
    if layer.bias is not None:
        bias += layer.bias
    weight.mul_(smoothing)
    # Without VNNI, x86 adds the products of neighbouring weights in 16 bits, which must not fill.
    pair_sums = weight[:, ::2] + weight[:, 1::2]
    weight_scale = _row_max_abs(weight).maximum(_row_max_abs(pair_sums)) / _INT8_MAX + 1e-30
    return QuantisedWeights(
        weight=weight.div_(weight_scale[:, None]).round_().to(torch.int8),
        weight_scale=weight_scale,
        bias=bias,
        input_scale=1 / smoothing,
        input_shift=-mean / smoothing,
    )


def _row_max_abs(matrix: Tensor) -> Tensor:
    return matrix.amax(1).maximum(-matrix.amin(1))  # abs() would copy the whole matrix.
