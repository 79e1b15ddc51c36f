"""The weights that a new model starts from."""

import torch
from torch import Tensor, nn

from engine.model.attention import rotary_frequencies
from engine.model.gpt import GPT, Attention

# For each head in turn: how many tokens back it starts out looking, and how sharply.
_GAZES = ((1, 2.0), (1, 1.2), (2, 1.2), (3, 0.6))


@torch.no_grad()
def initialise(model: GPT, seed: int) -> None:
    generator = torch.Generator().manual_seed(seed)
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):
            parameter.zero_()
        elif parameter.dim() == 1:
            parameter.fill_(1)
        else:
            parameter.normal_(0, _spread(model, name), generator=generator)
    if model.config.rotary:
        for module in model.modules():
            if isinstance(module, Attention):
                _look_back(module)


@torch.no_grad()
def grown(model: GPT, tokens: int) -> GPT:
    """The same model with room for more tokens. Each new one starts as token 0, the unknown."""
    if tokens <= model.config.vocabulary:
        return model
    larger = GPT(model.config.with_vocabulary(tokens))
    for new, old in zip(larger.parameters(), model.parameters(), strict=True):
        new[: len(old)], new[len(old) :] = old, old[0]
    return larger


def _spread(model: GPT, name: str) -> float:
    if not model.config.rotary:
        return 0.02
    if name == "tokens.weight":
        return 1.0
    # Every block starts as the identity and every token as equally likely.
    return (3 * model.config.width) ** -0.5 if name.endswith(("qkv.weight", "up.weight")) else 0.0


def _look_back(attention: Attention) -> None:
    """Aim each head at a recent token, which it would otherwise spend many steps discovering.

    Rotary positions turn a query against a key by their distance. A constant key, and a constant
    query turned back by some distance, therefore agree best at exactly that distance.
    """
    config = attention.config
    frequencies = rotary_frequencies(config)
    fast = (frequencies > 0.05).float()  # The slow pairs stay free to match content.
    bias: nn.Parameter = attention.qkv.bias
    queries, keys, _ = bias.view(torch.complex64).view(3, config.heads, -1)
    for head in range(config.heads):
        distance, sharpness = _GAZES[head % len(_GAZES)]
        size: Tensor = fast * sharpness * (0.6 if attention.layer else 1.0)
        queries[head] = torch.polar(size, -distance * frequencies)
        keys[head] = size
