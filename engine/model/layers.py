"""The layers that hold a GPT's weights."""

import torch
from torch import Tensor, nn

from engine.model import kernels
from engine.model.config import Config
from engine.model.kernels import Precision, cast


class Linear(nn.Linear):
    def forward(self, x: Tensor, precision: Precision) -> Tensor:  # type: ignore[override]
        return precision.linear(x, self.weight, self.bias)

    def for_loss(self) -> tuple[Tensor, Tensor | None]:
        return self.weight, self.bias


class LayerNorm(nn.LayerNorm):
    def forward(self, x: Tensor) -> Tensor:
        gain, bias = cast(self.weight, x), cast(self.bias, x)
        return torch.layer_norm(x, self.normalized_shape, gain, bias, self.eps)


class RMSNorm(nn.Module):
    """Torch's own takes twice as many passes over memory on a CPU."""

    def __init__(self, width: int, epsilon: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))
        self.root, self.floor = width**0.5, width * epsilon

    def forward(self, x: Tensor) -> Tensor:
        return kernels.Normalise.apply(x, self.floor) * cast(self.root * self.weight, x)


def make_norm(config: Config, final: bool = False) -> nn.Module:
    if not config.centred:
        return RMSNorm(config.width, config.epsilon)
    return LayerNorm(config.width, config.epsilon, config.norm_gain or final, config.norm_bias)
