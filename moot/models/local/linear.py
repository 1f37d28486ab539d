"""Linear layers with their weights packed for this CPU's fastest kernels."""

import math
import warnings
from functools import cache

import torch
from torch import Tensor, nn

ROTATION = 64
"""Channels mixed together before rounding to int8; a layer's input must be a multiple of it."""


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


class Int8Input:
    """Rounds one input to int8, once for all the layers that read it.

    A few channels are far larger than the rest, so plain rounding wipes the rest out. The input
    is centred, balanced against the weights and rotated first, and the weights undo all three.
    """

    def __init__(self, sample: Tensor, weights: list[Tensor]) -> None:
        # Some tokens are thousands of times larger than others; each gets an equal say.
        size = sample.norm(dim=1, keepdim=True)
        sample = sample * (size.median() / size.clamp_min(1e-12)).clamp_max(1)
        self.centre = sample.mean(0)
        spread = (sample - self.centre).square().mean(0)
        reach = torch.stack([w[::8].float().square().mean(0) for w in weights]).mean(0)
        self.gain = (_floored(reach) / _floored(spread)) ** 0.25
        self._shift = -self.centre * self.gain
        self._readers = len(weights)
        self._reads = 0
        self._last: tuple[Tensor, Tensor, Tensor] | None = None

    def __call__(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The rounded input, offset by 128, and each token's step size."""
        if self._last is None or self._last[0] is not x:
            mixed = rotate(torch.addcmul(self._shift, x.reshape(-1, x.shape[-1]), self.gain))
            step = mixed.abs().amax(1, keepdim=True).clamp_min_(1e-12).div_(127)
            rounded = torch.addcdiv(_HALF_UP, mixed, step, out=mixed).to(torch.uint8)
            self._last, self._reads = (x, rounded, step), 0
        _, rounded, step = self._last
        self._reads += 1
        if self._reads == self._readers:
            self._last = None
        return rounded, step


class Int8Linear(nn.Module):
    """int8 weights and inputs, for CPUs with VNNI (without it the sums overflow)."""

    def __init__(self, weight: Tensor, bias: Tensor | None, source: Int8Input) -> None:
        super().__init__()
        self.source = source
        rounded = torch.empty(weight.shape, dtype=torch.int8)
        self.steps = torch.empty(len(weight))
        self.offset = torch.zeros(len(weight)) if bias is None else bias.clone()
        # A few rows at a time stay in the CPU's cache.
        for start in range(0, len(weight), 128):
            rows = slice(start, start + 128)
            exact = weight[rows].float()
            self.offset[rows] += exact @ source.centre
            mixed = rotate(exact / source.gain)
            step = mixed.abs().amax(1, keepdim=True).clamp_min_(1e-12).div_(127)
            rounded[rows] = mixed.div_(step).round_()
            self.steps[rows] = step[:, 0]
        self.packed = torch.ops.onednn.qlinear_prepack(rounded, [16, weight.shape[1]])
        self.zeros = torch.zeros(len(weight), dtype=torch.long)

    def forward(self, x: Tensor) -> Tensor:
        rounded, step = self.source(x)
        y = torch.ops.onednn.qlinear_pointwise.default(
            rounded, 1.0, 128, self.packed, self.steps, self.zeros, None,
            1.0, 0, torch.float32, "none", [], "",
        )  # fmt: skip
        return torch.addcmul(self.offset, y, step, out=y).view(*x.shape[:-1], -1)


_HALF_UP = torch.tensor(128.5)


def rotate(x: Tensor) -> Tensor:
    """Spread each channel evenly over its group. Dot products are unchanged."""
    # Over twice as fast as a plain product, which is slow for so narrow a matrix.
    mixed: Tensor = torch.ops.mkldnn._linear_pointwise(
        x.reshape(-1, ROTATION), _hadamard(), None, "none", [], ""
    )
    return mixed.view(x.shape)


@cache
def _hadamard() -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < ROTATION:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    packed: Tensor = torch.ops.mkldnn._reorder_linear_weight(matrix / math.sqrt(ROTATION), 16)
    return packed


def _floored(energy: Tensor) -> Tensor:
    """A channel that is quiet in the sample may not be in other text."""
    return energy + 0.1 * energy.median() + 1e-12
