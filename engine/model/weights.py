"""Puts weights into a GPT, and takes them out."""

from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from engine.model.architectures import StateDict
from engine.model.config import GPTConfig
from engine.model.gpt import GPT, Linear


class _SkipInit(TorchFunctionMode):
    def __init__(self, device: str) -> None:
        super().__init__()
        self._device = device

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.empty:
            return func(*args, **kwargs | {"device": self._device})
        if getattr(func, "__module__", None) != "torch.nn.init":
            return func(*args, **kwargs or {})


def empty_model(config: GPTConfig, device: str = "cpu") -> GPT:
    """Make a model with uninitialised weights. Drawing a large model's would take seconds.

    On the "meta" device they take no memory either, and must be replaced before use.
    """
    with _SkipInit(device):
        return GPT(config).requires_grad_(False)


def random_model(config: GPTConfig) -> GPT:
    """Make a model to test or time a device with. It is the same at every call."""
    model = empty_model(config)
    generator = torch.Generator().manual_seed(0)
    for name, parameter in model.named_parameters():
        mean = 1 if name.endswith("norm.weight") else 0
        parameter.uniform_(mean - 0.05, mean + 0.05, generator=generator)
    return model


def from_state_dict(config: GPTConfig, weights: StateDict) -> GPT:
    """Make a model of these very tensors. ValueError means that they are not its weights."""
    if config.num_parameters != sum(tensor.numel() for tensor in weights.values()):
        raise ValueError("the sizes do not match the weights")
    model = empty_model(config, "meta")
    load_weights(model, weights)
    return model


def load_weights(model: GPT, weights: StateDict) -> None:
    expected = {name: tensor.shape for name, tensor in model.state_dict().items()}
    given = {name: tensor.shape for name, tensor in weights.items()}
    if given != expected or not all(tensor.is_floating_point() for tensor in weights.values()):
        raise ValueError("the weights are not this model's")
    model.load_state_dict(weights, assign=True)


def with_scaled_logits(model: GPT, scale: float) -> StateDict:
    """Copy the weights, for a model whose logits are this one's times `scale`."""
    scaled = "final_norm.weight", "final_norm.bias", "head.bias"
    return {
        name: tensor * (scale if name in scaled else 1.0)
        for name, tensor in model.state_dict().items()
    }


@torch.no_grad()
def resize_embeddings(model: GPT, num_tokens: int) -> GPT:
    """Make room for more tokens. Each new one starts as token 0, the unknown."""
    if num_tokens <= model.config.vocab_size:
        return model
    larger = GPT(model.config.with_vocab_size(num_tokens))
    for new, old in zip(larger.parameters(), model.parameters(), strict=True):
        new[: len(old)] = old
        new[len(old) :] = old[0]
    return larger


def untied_head(model: GPT) -> Linear:
    """Return the head or, if it is tied to the embedding, a new one that equals it."""
    if model.head:
        return model.head
    head = Linear(1, 1, bias=False)
    head.weight = nn.Parameter(model.tokens.weight.clone(), requires_grad=False)
    return head


def linear_layers(module: nn.Module) -> dict[str, Linear]:
    return {name: each for name, each in module.named_modules() if isinstance(each, Linear)}
