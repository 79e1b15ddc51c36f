"""LoRA (Hu et al., 2021): a base's weights stay frozen, and matrices get a low-rank update."""

import copy
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.model.architectures import StateDict
from engine.model.gpt import GPT, Linear
from engine.model.kernels import Precision, cast
from engine.model.weights import linear_layers, load_weights, untied_head


class LoRALinear(Linear):
    """A linear layer whose matrix is `weight + lora_b @ lora_a`."""

    def __init__(self, layer: Linear, rank: int, generator: torch.Generator) -> None:
        nn.Module.__init__(self)
        self.weight = layer.weight
        self.bias = layer.bias
        out_features, in_features = layer.weight.shape
        noise = torch.randn(rank, in_features, generator=generator)
        self.lora_a = nn.Parameter(noise * in_features**-0.5)
        self.lora_b = nn.Parameter(torch.zeros(out_features, rank))

    def forward(self, x: Tensor, precision: Precision) -> Tensor:  # type: ignore[override]
        low_rank = functional.linear(x, cast(self.lora_a, x))
        return super().forward(x, precision).addmm_(low_rank, cast(self.lora_b, x).T)

    def weight_and_bias(self) -> tuple[Tensor, Tensor | None]:
        """Treat the head's adapter as the fixed bias that it is: its `lora_a @ x` is about 1."""
        return self.weight, self.lora_b.detach()[:, 0]


def add_lora(model: GPT, *, rank: int, num_layers: int, seed: int) -> None:
    """Give the last layers and the head adapters, which become the only parameters."""
    generator = torch.Generator().manual_seed(seed)
    for block in model.blocks[len(model.blocks) - num_layers :]:
        for name, layer in linear_layers(block).items():
            block.set_submodule(name, LoRALinear(layer, rank, generator))
    model.head = LoRALinear(untied_head(model), 1, generator)
    for module in model.modules():
        for name in "weight", "bias":
            parameter = getattr(module, name, None)
            if parameter is not None:
                delattr(module, name)
                module.register_buffer(name, parameter.detach(), persistent=False)


def load_lora(model: GPT, adapters: StateDict) -> None:
    """Add saved adapters to a base, to go on training them."""
    ranks = [len(tensor) for name, tensor in adapters.items() if name.endswith("qkv.lora_a")]
    add_lora(model, rank=ranks[0], num_layers=len(ranks), seed=0)
    load_weights(model, adapters)


def merge_lora(model: GPT, adapters: StateDict) -> None:
    """Add saved adapters into a float32 base's own matrices."""
    model.head = untied_head(model)
    model.config = replace(model.config, tie_embeddings=False)
    weights = model.state_dict()
    try:
        for layer in {name.rpartition(".")[0] for name in adapters}:
            lora_a = adapters[f"{layer}.lora_a"]
            lora_b = adapters[f"{layer}.lora_b"]
            weights[f"{layer}.weight"].addmm_(lora_b, lora_a)
    except RuntimeError as error:
        raise ValueError("the adapters do not fit the base") from error


def set_precision(model: GPT, precision: Precision) -> None:
    """Set a model's precision, and cast any frozen weights once rather than at every use."""
    model.precision = precision
    for module in model.modules():
        for name, buffer in module.named_buffers(recurse=False):
            if buffer.is_floating_point():
                setattr(module, name, buffer.to(precision.dtype))


def copy_sharing_frozen(model: GPT) -> GPT:
    return copy.deepcopy(model, {id(buffer): buffer for buffer in model.buffers()})
