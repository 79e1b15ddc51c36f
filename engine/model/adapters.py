"""Tuning a base: its weights stay fixed, and some matrices get a correction of low rank."""

import copy
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.model.gpt import GPT
from engine.model.kernels import Precision, cast
from engine.model.layers import Linear

_NARROW, _WIDEN = ".narrow", ".widen"


class Adapted(Linear):
    """Its matrix is `weight + widen @ narrow`."""

    def __init__(self, layer: Linear, rank: int, generator: torch.Generator) -> None:
        nn.Module.__init__(self)
        self.weight, self.bias = layer.weight, layer.bias
        outputs, inputs = layer.weight.shape
        self.narrow = nn.Parameter(torch.randn(rank, inputs, generator=generator) * inputs**-0.5)
        self.widen = nn.Parameter(torch.zeros(outputs, rank))

    def forward(self, x: Tensor, precision: Precision) -> Tensor:  # type: ignore[override]
        narrowed = functional.linear(x, cast(self.narrow, x))
        return super().forward(x, precision).addmm_(narrowed, cast(self.widen, x).T)

    def for_loss(self) -> tuple[Tensor, Tensor | None]:
        """The head's adapter is not trained. It is a bias, for `narrow @ x` is always about 1."""
        return self.weight, self.widen.detach()[:, 0]


def adapt(model: GPT, rank: int, layers: int, seed: int) -> None:
    """Give the last layers and the head adapters, which become the only parameters."""
    generator = torch.Generator().manual_seed(seed)
    for parent in list(model.blocks[len(model.blocks) - layers :].modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, Linear):
                setattr(parent, name, Adapted(layer, rank, generator))
    model.head = Adapted(model.own_head(), 1, generator)
    for module in model.modules():
        for name in "weight", "bias":
            if (parameter := getattr(module, name, None)) is not None:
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
    """Put the adapters into the float32 base itself."""
    model.head, model.config = model.own_head(), replace(model.config, tied=False)
    weights = model.state_dict()
    layers = {name.rpartition(".")[0] for name in learned}
    try:
        for layer in layers:
            weights[f"{layer}.weight"].addmm_(learned[layer + _WIDEN], learned[layer + _NARROW])
    except RuntimeError as error:
        raise ValueError("the adapters do not fit the base") from error
