"""Every private or deprecated torch call. Each is here because it was measured to be faster.

When torch is upgraded, this is the one module that can break. Its tests compare each function
with the plain calls that it stands for.
"""

import warnings
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

Matmul = Callable[[Tensor], Tensor]  # x @ weight.T, for a weight that it holds.

_ROWS_SHARING_A_SCALE = 4  # So few are alike in size, unless one is a text's first token.
_ROWS_WORTH_DEQUANTISING = 16
_DEQUANTISED_ROWS = 1024  # Of a matrix at once, so that they stay in the processor's cache.


def onednn_linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Compute a linear layer through oneDNN. It has no backward pass."""
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


def l2_normalise(x: Tensor) -> Tensor:
    """Scale each row to length 1, in one operation."""
    return torch._weight_norm_interface(x, _ones(x.shape[0]), 0)[0]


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


def fbgemm_int8_matmul(weight: Tensor) -> Matmul:
    """Pack an int8 matrix for FBGEMM, on x86. It rounds the activations to eight bits too."""
    # Torch means to drop FBGEMM, and says so once. Its successor costs 20 µs more a call.
    warnings.filterwarnings("ignore", "fbgemm")
    linear = torch.fbgemm_linear_int8_weight_fp32_activation
    packed = torch.fbgemm_pack_quantized_matrix(weight)
    weight = weight.new_empty(()).expand(weight.shape)  # From here on, only its shape is read.
    bias = torch.zeros(len(weight))
    # Positive inputs have no offset to correct, so these need no sums. `sum` takes far longer.
    ones = torch.ones(1, weight.shape[1])
    row_sums = linear(ones, weight, packed, bias.int(), 1.0, 0, bias)[0].round_().int()

    def matmul(x: Tensor) -> Tensor:
        if x.shape[0] <= _ROWS_SHARING_A_SCALE:
            return linear(x, weight, packed, row_sums, 1.0, 0, bias)
        # It rounds all rows to one scale, at which a large row would drown the others.
        scales = x.abs().amax(1, keepdim=True).add_(1e-20)
        return linear(x.div_(scales), weight, packed, row_sums, 1.0, 0, bias).mul_(scales)

    return matmul


def bfloat16_int8_matmul(weight: Tensor) -> Matmul:
    """Multiply by an int8 matrix with torch's own kernel, on any CPU. Each row costs as much."""
    scales = torch.ones(len(weight), dtype=torch.bfloat16)

    def matmul(x: Tensor) -> Tensor:
        if x.shape[0] < _ROWS_WORTH_DEQUANTISING:
            return torch._weight_int8pack_mm(x.bfloat16(), weight, scales)
        return torch.cat([x @ part.float().T for part in weight.split(_DEQUANTISED_ROWS)], 1)

    return matmul


@cache
def _ones(rows: int) -> Tensor:
    return torch.ones(rows, 1)
