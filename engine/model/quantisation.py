"""Int8 weights, for decoding, where a token's cost is that of reading every weight from memory.

The tensors are streamed, so a model that would not fit in memory as float32 never has to.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn

from engine.model.config import GPTConfig
from engine.model.gpt import GPT, Linear, RMSNorm
from engine.model.weights import empty_model, linear_layers

NamedTensor = tuple[str, Tensor]

MATRIX = "matrix"  # A linear layer's int8 weights, as (inputs, outputs).
_INT8_MAX = 127


class Affine(NamedTuple):
    """A linear layer is `(x * input_scale + input_shift) @ matrix * weight_scale + bias`."""

    input_scale: Tensor
    input_shift: Tensor
    weight_scale: Tensor
    bias: Tensor


def quantise_weights(
    config: GPTConfig, read: Callable[[str], Tensor], calibration_tokens: Tensor
) -> Iterator[NamedTensor]:
    """Yield the tensors of a model's int8 form. Only a block at a time is read, and run."""
    model = skeleton(config)

    def load(prefix: str) -> Iterator[NamedTensor]:
        module = model.get_submodule(prefix)
        weights = {name: read(f"{prefix}.{name}") for name in module.state_dict()}
        module.load_state_dict(weights, assign=True)
        module.float()
        matrices = linear_layers(module)
        for name, tensor in weights.items():
            if name.rpartition(".")[0] not in matrices:
                yield f"{prefix}.{name}", tensor

    yield from load("tokens")
    if model.positions:
        yield from load("positions")
    x, ctx = model.embed(calibration_tokens[None])
    for index, block in enumerate(model.blocks):
        yield from load(f"blocks.{index}")
        with _recording_inputs(block) as inputs:
            x = block.forward(x, ctx)
        for name in inputs:
            yield from _quantise_layer(model, f"blocks.{index}.{name}", inputs[name])
        block.to("meta")
    yield from load("final_norm")
    if config.tie_embeddings:
        model.get_submodule("head").weight = model.tokens.weight
    else:
        yield from load("head")
    yield from _quantise_layer(model, "head", model.final_norm(x))


def quantised_names(model: GPT, prefixes: list[str]) -> set[str]:
    """Name the tensors that `quantise_weights` gives for these modules."""
    names = set()
    for prefix in prefixes:
        for name, module in model.get_submodule(prefix).named_modules(prefix=prefix):
            own = [field for field, _ in module.named_parameters(recurse=False)]
            fields = [MATRIX, *Affine._fields] if isinstance(module, Linear) else own
            names |= {f"{name}.{field}" for field in fields}
    return names


def skeleton(config: GPTConfig) -> GPT:
    """Make a model with no weights yet. Its head is its own, because the embedding stays exact."""
    return empty_model(replace(config, tie_embeddings=False), "meta")


def foldable_norm(model: GPT, layer: str) -> str | None:
    """Name the RMSNorm whose output is this layer's input, if there is one."""
    for suffix, norm in (
        ("attention.qkv", "attention_norm"),
        ("mlp.up", "mlp_norm"),
        ("head", "final_norm"),
    ):
        if layer.endswith(suffix):
            name = layer.removesuffix(suffix) + norm
            return name if isinstance(model.get_submodule(name), RMSNorm) else None
    return None


@contextmanager
def _recording_inputs(module: nn.Module) -> Iterator[dict[str, Tensor]]:
    inputs: dict[str, Tensor] = {}
    hooks = [
        layer.register_forward_pre_hook(lambda _, args, name=name: inputs.update({name: args[0]}))
        for name, layer in linear_layers(module).items()
    ]
    yield inputs
    for hook in hooks:
        hook.remove()


def _quantise_layer(model: GPT, name: str, inputs: Tensor) -> Iterator[NamedTensor]:
    layer = model.get_submodule(name)
    assert isinstance(layer, Linear)
    gain = torch.ones(layer.weight.shape[1])
    if norm_name := foldable_norm(model, name):
        gain = len(gain) ** 0.5 * model.get_parameter(f"{norm_name}.weight")
        inputs = (inputs / gain).nan_to_num_(0)
    weight, affine = _smooth_quantise(layer.weight * gain, layer.bias, inputs)
    yield f"{name}.{MATRIX}", weight.T.contiguous()
    for field, tensor in affine._asdict().items():
        yield f"{name}.{field}", tensor


def _smooth_quantise(weight: Tensor, bias: Tensor | None, inputs: Tensor) -> tuple[Tensor, Affine]:
    """Quantise a matrix, which is overwritten, by a form of SmoothQuant (Xiao et al., 2023).

    A few channels of a trained model dwarf the rest, and would use up the eight bits. So each
    input channel is centred, and shares its size evenly with its column of weights.
    """
    mean = inputs[1:].mean(0)  # A first token's activations are huge.
    input_norms = (inputs - mean).norm(dim=0)
    input_norms = input_norms + input_norms.median() / 2 + 1e-9
    weight_norms = weight.square().sum(0).sqrt_()
    weight_norms = weight_norms + weight_norms.mean() / 100 + 1e-9
    smoothing = input_norms**0.45 / weight_norms**0.5
    offset = torch.mv(weight, mean)
    weight.mul_(smoothing)
    # Without VNNI, x86 adds the products of neighbouring weights in 16 bits, which must not fill.
    pair_sums = weight[:, ::2] + weight[:, 1::2]
    weight_scale = _row_max_abs(weight).maximum(_row_max_abs(pair_sums)) / _INT8_MAX + 1e-30
    affine = Affine(
        input_scale=1 / smoothing,
        input_shift=-mean / smoothing,
        weight_scale=weight_scale,
        bias=offset if bias is None else offset + bias,
    )
    return weight.div_(weight_scale[:, None]).round_().to(torch.int8), affine


def _row_max_abs(matrix: Tensor) -> Tensor:
    return matrix.amax(1).maximum(-matrix.amin(1))  # abs() would copy the whole matrix.
