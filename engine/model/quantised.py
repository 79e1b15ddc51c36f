"""Eight-bit weights, for writing. A token's cost is that of reading every weight from memory."""

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from engine.model.gpt import GPT
from engine.model.kernels import Precision
from engine.model.layers import Linear, RMSNorm

Product = Callable[[Tensor], Tensor]
Kernel = Callable[[Tensor], Product]  # Packs a matrix of whole numbers in int8.

_LARGEST = 127
_ALIKE_ROWS = 4  # So few can share a scale, unless one is a text's first token.


def integer_kernel(weight: Tensor) -> Product:
    """FBGEMM, on x86. It rounds the activations to eight bits too."""
    bias, sums = torch.zeros(len(weight)), weight.sum(1, dtype=torch.int32)
    packed = torch.fbgemm_pack_quantized_matrix(weight)
    multiply = torch.fbgemm_linear_int8_weight_fp32_activation
    shape = weight.new_empty(()).expand(weight.shape)  # All that it reads of the unpacked matrix.

    def product(x: Tensor) -> Tensor:
        if x.shape[0] <= _ALIKE_ROWS:
            return multiply(x, shape, packed, sums, 1.0, 0, bias)
        # It rounds all rows to one scale, at which a large row would drown the others.
        sizes = x.abs().amax(1, keepdim=True).add_(1e-20)
        return multiply(x.div_(sizes), shape, packed, sums, 1.0, 0, bias).mul_(sizes)

    return product


def bfloat16_kernel(weight: Tensor) -> Product:
    """Torch's own, on any CPU. Its cost grows with every row."""
    ones = torch.ones(len(weight), dtype=torch.bfloat16)
    return lambda x: torch._weight_int8pack_mm(x.bfloat16(), weight, ones)


KERNELS: dict[str, Kernel] = {"int8": integer_kernel, "int8 by bfloat16": bfloat16_kernel}


def _quantised(layer: Linear, seen: Tensor, kernel: Kernel) -> Callable[..., Tensor]:
    """A few channels of a trained model dwarf the rest, and would use up the eight bits.

    So each input channel is centred, and shares its size evenly with its column of weights.
    """
    weight, middle = layer.weight, seen[1:].mean(0)  # A first token's activations are huge.
    spread, strength = (seen - middle).norm(dim=0), weight.square().sum(0).sqrt_()
    spread, strength = spread + spread.median() / 2 + 1e-9, strength + strength.mean() / 100 + 1e-9
    scale = spread**0.45 / strength**0.5
    bias = torch.mv(weight, middle) + (0 if layer.bias is None else layer.bias)
    weight = weight.mul_(scale)
    # Without VNNI, x86 adds the products of neighbouring weights in 16 bits, which must not fill.
    pairs = weight[:, ::2] + weight[:, 1::2]
    bounds = torch.stack([each.amax(1).maximum(-each.amin(1)) for each in (weight, pairs)])
    step = bounds.amax(0) / _LARGEST + 1e-30
    product = kernel(weight.div_(step[:, None]).round_().to(torch.int8))
    shrink, shift = 1 / scale, -middle / scale

    def forward(x: Tensor, _: Precision) -> Tensor:
        return torch.addcmul(bias, product(torch.addcmul(shift, x, shrink)), step)

    return forward


def _replace(parent: nn.Module, name: str, function: Callable[..., Tensor]) -> None:
    """A plain function, because calling a module costs as much as a small operation."""
    delattr(parent, name)
    setattr(parent, name, function)


@cache
def _ones(rows: int) -> Tensor:
    return torch.ones(rows, 1)


def _fold_gain(parent: nn.Module, name: str, reader: Linear) -> None:
    if isinstance(norm := getattr(parent, name), RMSNorm):
        reader.weight.mul_(norm.root * norm.weight)
        # One operation rather than three. The epsilon that it lacks is lost in the rounding.
        _replace(parent, name, lambda x: torch._weight_norm_interface(x, _ones(x.shape[0]), 0)[0])


@torch.no_grad()
def quantise(model: GPT, typical: Tensor, kernel: Kernel) -> None:
    """Turn a float32 model into one that can only write. `typical` is a row of tokens."""
    model.head = model.own_head()
    block: Any
    for block in model.blocks:
        _fold_gain(block, "attention_norm", block.attention.qkv)
        _fold_gain(block, "mlp_norm", block.mlp.up)
    _fold_gain(model, "final_norm", model.head)
    seen: dict[nn.Module, Tensor] = {}
    layers = [
        (parent, name)
        for parent in model.modules()
        for name, layer in parent.named_children()
        if isinstance(layer, Linear)
    ]
    for parent, name in layers:
        getattr(parent, name).register_forward_pre_hook(
            lambda layer, inputs: seen.update({layer: inputs[0]})
        )
    model(typical[None])
    with warnings.catch_warnings():
        # Torch means to drop FBGEMM, and says so once. Its successor costs 20 µs more a call.
        warnings.filterwarnings("ignore", "fbgemm")
        for parent, name in layers:
            inputs = seen.pop(layer := getattr(parent, name))
            _replace(parent, name, _quantised(layer, inputs, kernel))
        model(typical[None, :1])
