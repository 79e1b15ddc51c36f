"""Muon (Jordan et al., 2024) and AdamW, with their state keyed by the parameters' names."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from engine import backend

# Each step applies a*s + b*s^3 + c*s^5 to the singular values, pushing them towards 1.
_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)
_NEWTON_SCHULZ_STEPS = 3
_MUON_MOMENTUM = 0.88
_ADAM_BETAS = (0.8, 0.99)
_ADAM_EPS = 1e-10


class Optimiser(Protocol):
    def step(self, lr_scale: float | Tensor, weight_decay: float) -> None: ...

    def state_dict(self) -> dict[str, Tensor]:
        """Return the live tensors, so that copying into them restores the state."""


def orthogonalise(x: Tensor) -> Tensor:
    """Run the Newton-Schulz iteration on a stack of wide matrices."""
    a, b, c = _NEWTON_SCHULZ_COEFFICIENTS
    x = x / (torch.linalg.vector_norm(x, dim=(1, 2), keepdim=True) + 1e-20)
    gram = x @ x.mT
    # This bounds the largest singular value more tightly, which saves a step.
    bound = torch.linalg.vector_norm(gram, dim=(1, 2), keepdim=True) + 1e-20
    x = x * bound.rsqrt()
    gram = gram / bound
    for step in range(_NEWTON_SCHULZ_STEPS):
        if step:
            gram = x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        x = torch.baddbmm(x, polynomial, x, beta=a)
    return x


class Muon:
    """Nesterov momentum, orthogonalised. Matrices of one shape are updated as one stack."""

    def __init__(self, matrices: dict[str, Tensor], *, lr: float, dtype: torch.dtype) -> None:
        self._lr = lr
        self._dtype = dtype
        by_shape: dict[torch.Size, dict[str, Tensor]] = defaultdict(dict)
        for name, matrix in matrices.items():
            by_shape[_wide(matrix).shape][name] = matrix
        self._stacks = [
            (stack, next(iter(stack.values())).new_zeros(len(stack), *shape))
            for shape, stack in by_shape.items()
        ]

    def state_dict(self) -> dict[str, Tensor]:
        return {
            f"{name}.momentum": momentum
            for stack, momenta in self._stacks
            for name, momentum in zip(stack, momenta, strict=True)
        }

    @torch.no_grad()
    def step(self, lr_scale: float | Tensor, weight_decay: float) -> None:
        lr = self._lr * lr_scale
        for stack, momenta in self._stacks:
            matrices = list(stack.values())
            grads = torch.stack([_wide(grad) for grad in _grads(matrices)])
            momenta.lerp_(grads, 1 - _MUON_MOMENTUM)
            updates = orthogonalise(grads.lerp_(momenta, _MUON_MOMENTUM).to(self._dtype))
            updates.mul_(lr)
            backend.scale_all(matrices, 1 - lr * weight_decay)
            for matrix, update in zip(matrices, updates, strict=True):
                aspect_ratio = max(1.0, matrix.shape[0] / matrix.shape[1])
                _wide(matrix).add_(update, alpha=-(aspect_ratio**0.5))


@dataclass(frozen=True)
class ParamGroup:
    parameters: dict[str, Tensor]
    lr: float
    weight_decay_scale: float = 0.0


class AdamW:
    def __init__(self, *groups: ParamGroup) -> None:
        self._groups = groups
        parameters = {name: each for group in groups for name, each in group.parameters.items()}
        self._exp_avgs = {name: torch.zeros_like(each) for name, each in parameters.items()}
        self._exp_avg_sqs = {name: torch.zeros_like(each) for name, each in parameters.items()}
        self._step = next(iter(parameters.values())).new_zeros(())

    def state_dict(self) -> dict[str, Tensor]:
        return {
            **{f"{name}.exp_avg": each for name, each in self._exp_avgs.items()},
            **{f"{name}.exp_avg_sq": each for name, each in self._exp_avg_sqs.items()},
            "step": self._step,
        }

    @torch.no_grad()
    def step(self, lr_scale: float | Tensor, weight_decay: float) -> None:
        self._step += 1
        for group in self._groups:
            parameters = list(group.parameters.values())
            backend.fused_adamw(
                parameters,
                _grads(parameters),
                [self._exp_avgs[name] for name in group.parameters],
                [self._exp_avg_sqs[name] for name in group.parameters],
                self._step,
                lr=group.lr * lr_scale,
                betas=_ADAM_BETAS,
                eps=_ADAM_EPS,
                weight_decay=weight_decay * group.weight_decay_scale,
            )


def _wide(matrix: Tensor) -> Tensor:
    return matrix.T if matrix.shape[0] > matrix.shape[1] else matrix


def _grads(parameters: list[Tensor]) -> list[Tensor]:
    return [parameter.grad for parameter in parameters if parameter.grad is not None]
