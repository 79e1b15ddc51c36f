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
    def __init__(self, width: int, epsilon: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))
        self.root, self.epsilon = width**0.5, epsilon

    def forward(self, x: Tensor) -> Tensor:
        if not x.is_cpu:  # Only there is torch's own fused.
            return torch.rms_norm(x, self.weight.shape, cast(self.weight, x), self.epsilon)
        unit = kernels.Normalise.apply(x, self.root**2 * self.epsilon)
        return unit * cast(self.root * self.weight, x)


def make_norm(config: Config, final: bool = False) -> nn.Module:
    if not config.centred:
        return RMSNorm(config.width, config.epsilon)
    return LayerNorm(config.width, config.epsilon, config.norm_gain or final, config.norm_bias)
