"""Linear layers with 16-bit weights, for models and layers that int8 doesn't suit."""

import warnings

import torch
from torch import Tensor, nn


class Fp16Linear(nn.Module):
    """Half-precision weights and full-precision arithmetic, for any x86 CPU with AVX2."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        with warnings.catch_warnings(action="ignore"):
            self.packed = torch.ops.quantized.linear_prepack_fp16(weight.float(), bias)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = torch.ops.quantized.linear_dynamic_fp16(x, self.packed)
        return y


class Bf16Linear(nn.Module):
    """bf16 weights and inputs, for CPUs with bf16 instructions."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(weight.bfloat16(), 16)
        self.offset = None if bias is None else bias.bfloat16()

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = torch.ops.mkldnn._linear_pointwise(
            x.bfloat16(), self.packed, self.offset, "none", [], ""
        )
        return y.float()
