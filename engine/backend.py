"""Every private or deprecated torch call. Each is here because it was measured to be faster.

When torch is upgraded, this is the one module that can break. Its tests compare each function
with the plain calls that it stands for.
"""

import torch
from torch import Tensor


def onednn_linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Compute a linear layer through oneDNN. It has no backward pass."""
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


def l2_normalise_backward(gradient: Tensor, x: Tensor, norms: Tensor) -> Tensor:
    """Return the gradient of `x / norms`. Weight normalisation has a fused kernel for it."""
    gains = x.new_ones(norms.shape)
    backward = torch.ops.aten._weight_norm_interface_backward
    return backward(gradient.contiguous(), x, gains, norms, 0)[0]


def silu_backward(gradient: Tensor, x: Tensor, *, out: Tensor) -> None:
    torch.ops.aten.silu_backward(gradient, x, grad_input=out)


def scale_all(tensors: list[Tensor], factor: float | Tensor) -> None:
    torch._foreach_mul_(tensors, factor)


def lerp_all(tensors: list[Tensor], ends: list[Tensor], weight: float) -> None:
    torch._foreach_lerp_(tensors, ends, weight)


def fused_adamw(
    parameters: list[Tensor],
    gradients: list[Tensor],
    exp_avgs: list[Tensor],
    exp_avg_sqs: list[Tensor],
    step: Tensor,
    *,
    lr: float | Tensor,
    betas: tuple[float, float],
    eps: float,
    weight_decay: float,
) -> None:
    """Take one AdamW step in place. torch.optim would first import the compiler, for seconds."""
    torch._fused_adamw_(
        parameters,
        gradients,
        exp_avgs,
        exp_avg_sqs,
        [],
        [step] * len(parameters),
        lr=lr,
        beta1=betas[0],
        beta2=betas[1],
        weight_decay=weight_decay,
        eps=eps,
        amsgrad=False,
        maximize=False,
    )
