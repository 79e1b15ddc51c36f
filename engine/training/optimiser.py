"""Muon for the blocks' matrices and AdamW for everything else, adapters included.

torch.optim is avoided: its first use imports the compiler, which takes longer than a short run.
"""

from collections import defaultdict

import torch
from torch import Tensor, nn

from engine.model.gpt import GPT

# Each round applies a*s + b*s^3 + c*s^5 to the singular values, pushing them towards 1.
_ROUND = (3.4445, -4.7750, 2.0315)
_ROUNDS = 3
_MOMENTUM = 0.88


def orthogonalise(x: Tensor) -> Tensor:
    """Newton-Schulz iteration on a stack of wide matrices."""
    a, b, c = _ROUND
    x = x / (torch.linalg.vector_norm(x, dim=(1, 2), keepdim=True) + 1e-20)
    gram = x @ x.mT
    # This bounds the largest singular value more tightly, which saves a round.
    bound = torch.linalg.vector_norm(gram, dim=(1, 2), keepdim=True) + 1e-20
    x, gram = x * bound.rsqrt(), gram / bound
    for round_number in range(_ROUNDS):
        if round_number:
            gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


def _wide(matrix: Tensor) -> Tensor:
    return matrix.T if matrix.shape[0] > matrix.shape[1] else matrix


def _gradients(parameters: list[Tensor]) -> list[Tensor]:
    return [parameter.grad for parameter in parameters if parameter.grad is not None]


class _Muon:
    """Matrices of one shape, updated together."""

    def __init__(self, matrices: list[Tensor], rate: float, dtype: torch.dtype) -> None:
        self._matrices, self._rate, self._dtype = matrices, rate, dtype
        self._momentum = matrices[0].new_zeros(len(matrices), *_wide(matrices[0]).shape)
        self.state = [self._momentum]

    def step(self, scale: float, decay: float) -> None:
        gradients = torch.stack([_wide(gradient) for gradient in _gradients(self._matrices)])
        self._momentum.lerp_(gradients, 1 - _MOMENTUM)
        updates = orthogonalise(gradients.lerp_(self._momentum, _MOMENTUM).to(self._dtype))
        rate = self._rate * scale
        torch._foreach_mul_(self._matrices, 1 - rate * decay)
        for matrix, update in zip(self._matrices, updates, strict=True):
            tallness = max(1.0, matrix.shape[0] / matrix.shape[1])
            _wide(matrix).add_(update, alpha=-rate * tallness**0.5)


class _AdamW:
    def __init__(self, parameters: list[Tensor], rate: float, decay_share: float) -> None:
        self._parameters, self._rate, self._decay_share = parameters, rate, decay_share
        self._means = [torch.zeros_like(parameter) for parameter in parameters]
        self._squares = [torch.zeros_like(parameter) for parameter in parameters]
        self._steps = parameters[0].new_zeros(())
        self.state = [*self._means, *self._squares, self._steps]

    def step(self, scale: float, decay: float) -> None:
        self._steps += 1
        torch._fused_adamw_(
            self._parameters,
            _gradients(self._parameters),
            self._means,
            self._squares,
            [],
            [self._steps] * len(self._parameters),
            lr=self._rate * scale,
            beta1=0.8,
            beta2=0.99,
            weight_decay=decay * self._decay_share,
            eps=1e-10,
            amsgrad=False,
            maximize=False,
        )


def _for_whole(model: GPT) -> list[_Muon | _AdamW]:
    shapes: dict[torch.Size, list[Tensor]] = defaultdict(list)
    for parameter in model.blocks.parameters():
        if parameter.dim() == 2:
            shapes[_wide(parameter).shape].append(parameter)
    vectors: list[Tensor] = [each for each in model.parameters() if each.dim() == 1]
    # The classic presets start from small embeddings, so theirs must move in small steps.
    modern = model.config.embedding_norm
    tables = [model.head, model.positions, None if modern else model.tokens]
    return [
        *(_Muon(matrices, 0.028, model.precision.dtype) for matrices in shapes.values()),
        _AdamW(vectors, rate=0.02 if modern else 0.005, decay_share=0),
        _AdamW([table.weight for table in tables if table], rate=0.006, decay_share=6),
        *([_AdamW([model.tokens.weight], rate=0.5, decay_share=0.1)] if modern else []),
    ]


def _for_adapters(model: GPT) -> list[_Muon | _AdamW]:
    named = list(model.blocks.named_parameters())
    return [
        _AdamW([each for name, each in named if name.endswith(ending)], rate, decay_share=0)
        for ending, rate in (("narrow", 0.001), ("widen", 0.003))
    ]


class Optimiser:
    def __init__(self, model: GPT) -> None:
        self._model = model
        is_whole = isinstance(model.tokens.weight, nn.Parameter)
        self._groups = _for_whole(model) if is_whole else _for_adapters(model)

    @property
    def state(self) -> list[Tensor]:
        return [tensor for group in self._groups for tensor in group.state]

    @torch.no_grad()
    def step(self, rate: float, weight_decay: float) -> None:
        for group in self._groups:
            group.step(rate, weight_decay)
        self._model.zero_grad()
