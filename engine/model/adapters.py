"""Tuning a base: its matrices stay fixed, and a low-rank correction to each is learned."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.model.gpt import GPT
from engine.model.kernels import Precision, cast
from engine.model.layers import Linear

_NARROW, _WIDEN = ".narrow", ".widen"


class Adapted(nn.Module):
    def __init__(self, layer: Linear, rank: int, generator: torch.Generator) -> None:
        super().__init__()
        self.weight: Tensor
        self.register_buffer("weight", layer.weight.detach(), persistent=False)
        self.bias = layer.bias
        outputs, inputs = layer.weight.shape
        self.narrow = nn.Parameter(torch.randn(rank, inputs, generator=generator) * inputs**-0.5)
        self.widen = nn.Parameter(torch.zeros(outputs, rank))

    def forward(self, x: Tensor, precision: Precision) -> Tensor:
        narrowed = functional.linear(x, cast(self.narrow, x))
        fixed = precision.linear(x, self.weight, self.bias)
        return fixed.addmm_(narrowed, cast(self.widen, x).T)


def adapt(model: GPT, rank: int, layers: int, seed: int) -> None:
    """Leave as parameters only the last layers' new adapters, their vectors and the final norm."""
    generator = torch.Generator().manual_seed(seed)
    upper = model.blocks[len(model.blocks) - layers :]
    for parent in list(upper.modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, Linear):
                setattr(parent, name, Adapted(layer, rank, generator))
    learning = {*upper.parameters(), *model.final_norm.parameters()}
    for module in model.modules():
        for name, parameter in list(module.named_parameters(recurse=False)):
            if parameter in learning:
                parameter.data = parameter.data.float()
            else:
                delattr(module, name)
                module.register_buffer(name, parameter.detach(), persistent=False)


def adapter_sizes(learned: dict[str, Tensor]) -> tuple[int, int]:
    """The rank and the number of layers that `adapt` was given."""
    narrows = [tensor for name, tensor in learned.items() if name.endswith("qkv" + _NARROW)]
    return len(narrows[0]), len(narrows)


def settle(model: GPT, precision: Precision) -> None:
    """Convert what is fixed once, rather than at every use."""
    model.precision = precision
    for module in model.modules():
        for name, buffer in module.named_buffers(recurse=False):
            if buffer.is_floating_point():
                setattr(module, name, buffer.to(precision.dtype))


def twin(model: GPT) -> GPT:
    """A copy that shares whatever is fixed."""
    return copy.deepcopy(model, {id(buffer): buffer for buffer in model.buffers()})


def merge(model: GPT, learned: dict[str, Tensor]) -> None:
    """Put what tuning learned into the float32 base itself."""
    weights = model.state_dict()
    try:
        for name, tensor in learned.items():
            if name.endswith(_WIDEN):
                layer = name.removesuffix(_WIDEN)
                weights[f"{layer}.weight"].addmm_(tensor, learned[layer + _NARROW])
            elif not name.endswith(_NARROW):
                weights[name].copy_(tensor)
    except RuntimeError as error:
        raise ValueError("the adapters do not fit the base") from error
