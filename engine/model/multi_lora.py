"""One base with several sets of LoRA adapters, each for its own share of a batch, as in S-LoRA.

The base's weights are read once for all of them.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from engine.model.architectures import StateDict
from engine.model.config import GPTConfig
from engine.model.gpt import GPT, Linear
from engine.model.kernels import Precision
from engine.model.weights import empty_model, linear_layers


class MultiLoRALinear(nn.Module):
    """Splits its rows into equal runs, one for each adapter. A missing adapter is all zeros."""

    def __init__(self, layer: Linear, lora_a: Tensor, lora_b: Tensor) -> None:
        super().__init__()
        self._layer = layer.forward
        self._lora_a = lora_a.mT.contiguous()  # (adapters, inputs, rank)
        self._lora_b = lora_b  # (adapters, rank, outputs)

    def forward(self, x: Tensor, precision: Precision) -> Tensor:
        adapters, inputs, _ = self._lora_a.shape
        low_rank = torch.bmm(x.reshape(adapters, -1, inputs), self._lora_a)
        y = self._layer(x, precision)
        y.view(adapters, -1, y.shape[1]).baddbmm_(low_rank, self._lora_b)
        return y

    __call__ = forward


def check_adapters(config: GPTConfig, adapters: StateDict) -> None:
    """Raise ValueError or KeyError unless these are adapters for such a base."""
    layers = linear_layers(empty_model(replace(config, tie_embeddings=False), "meta"))
    for name in _adapted_layers([adapters]):
        rank, inputs = adapters[f"{name}.lora_a"].shape
        outputs, other_rank = adapters[f"{name}.lora_b"].shape
        if (outputs, inputs) != layers[name].weight.shape or rank != other_rank:
            raise ValueError("the adapters do not fit the base")


def with_adapters(base: GPT, adapters: Sequence[StateDict]) -> GPT:
    """Make a model that shares the weights of an untied base. An empty set is the base itself."""
    leaves = [module for module in base.modules() if not any(module.children())]
    model = copy.deepcopy(base, {id(shared): shared for shared in [*leaves, *base.buffers()]})
    model.batch_copies = len(adapters)
    for name in _adapted_layers(adapters):
        layer = model.get_submodule(name)
        assert isinstance(layer, Linear)
        lora_a = _stacked([each.get(f"{name}.lora_a") for each in adapters])
        lora_b = _stacked([_transposed(each.get(f"{name}.lora_b")) for each in adapters])
        matrices = (each.to(base.device, base.precision.dtype) for each in (lora_a, lora_b))
        model.set_submodule(name, MultiLoRALinear(layer, *matrices))
    return model


def _adapted_layers(adapters: Sequence[StateDict]) -> set[str]:
    return {key.rpartition(".")[0] for each in adapters for key in each}


def _transposed(matrix: Tensor | None) -> Tensor | None:
    return None if matrix is None else matrix.T


def _stacked(matrices: list[Tensor | None]) -> Tensor:
    """Stack matrices (rank, size), padding their ranks with zeros."""
    empty = next(matrix for matrix in matrices if matrix is not None)[:0]
    given = [empty if matrix is None else matrix for matrix in matrices]
    return pad_sequence(given, batch_first=True)
