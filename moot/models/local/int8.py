"""Linear layers with int8 weights and inputs.

A few input channels are far larger than the rest, so plain rounding would wipe the rest out. The
input is centred, balanced against the weights and rotated first, and the weights undo all three.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor, nn

from moot.models.local import cpu

ROTATION = 64
"""Channels mixed together before rounding; a layer's input must be a multiple of it."""
# Past this many, oneDNN's faster product makes up for its slower start.
FEW_GROUPS = 768
RESCORED = 32


class Rounded(NamedTuple):
    """The layers that read one input, stacked and rounded. Plain tensors, which can be saved."""

    weight: Tensor
    steps: Tensor
    offset: Tensor
    gain: Tensor
    shift: Tensor


def rounded(sample: Tensor, layers: list[tuple[Tensor, Tensor | None]]) -> Rounded:
    """Round each layer's weight, given its bias and a sample of the input."""
    # Some tokens are thousands of times larger than others; each gets an equal say.
    size = sample.norm(dim=1, keepdim=True)
    sample = sample * (size.median() / size.clamp_min(1e-12)).clamp_max(1)
    centre = sample.mean(0)
    spread = (sample - centre).square().mean(0)
    reach = torch.stack([w[::8].float().square().mean(0) for w, _ in layers]).mean(0)
    gain = (_floored(reach) / _floored(spread)) ** 0.25

    offset = torch.cat([torch.zeros(len(w)) if bias is None else bias for w, bias in layers])
    weight = torch.empty(len(offset), len(gain), dtype=torch.int8)
    steps, end = torch.empty(len(offset)), 0
    # A few rows at a time stay in the CPU's cache.
    for exact in (rows.float() for matrix, _ in layers for rows in torch.split(matrix, 128)):
        rows = slice(end, end := end + len(exact))
        offset[rows] += exact @ centre
        mixed = _rotate(exact / gain)
        peak = mixed.abs().amax(1)
        if not cpu.has_vnni():
            # AVX2 adds each two neighbouring products in 16 bits. With inputs of up to 255, that
            # is exact if their weights add up to 128 at most, which costs half a bit.
            peak = peak.maximum((mixed[:, ::2] + mixed[:, 1::2]).abs_().amax(1))
        steps[rows] = peak.clamp_min_(1e-12) / 127
        weight[rows] = mixed.div_(steps[rows, None]).round_()
    return Rounded(weight, steps, offset, gain, -centre * gain)


class Int8Stack:
    """One product for all the layers that read one input, with weights packed for this CPU."""

    def __init__(self, source: Rounded, sizes: list[int]) -> None:
        # Copies, so that nothing keeps a saved file mapped.
        self._offset, self._gain = source.offset.clone(), source.gain.clone()
        self._shift = source.shift.clone()
        kernel = _onednn if cpu.has_vnni() else _fbgemm
        self._multiply = kernel(source.weight, source.steps / 127)
        self._sizes = sizes
        self._input: Tensor | None = None
        self._unread: dict[int, Tensor] = {}

    def output(self, x: Tensor, layer: int) -> Tensor:
        if x is not self._input or layer not in self._unread:
            mixed = _rotate(torch.addcmul(self._shift, x, self._gain))
            peak = mixed.abs().amax(-1, keepdim=True).clamp_min_(1e-12)
            y = self._multiply(mixed, peak)
            torch.addcmul(self._offset, y, peak, out=y)
            self._unread = dict(enumerate(y.split_with_sizes(self._sizes, -1)))
        output = self._unread.pop(layer)
        self._input = x if self._unread else None
        return output


class Int8Linear(nn.Module):
    def __init__(self, stack: Int8Stack, place: int) -> None:
        super().__init__()
        self.stack, self.place = stack, place

    def forward(self, x: Tensor) -> Tensor:
        return self.stack.output(x, self.place)


class Int8Head(nn.Module):
    """Rounding here would go straight into the choice of token, so the best are scored again."""

    def __init__(self, rough: nn.Module, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.rough, self.matrix, self.offset = rough, weight, bias

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.rough(x)
        best = logits.topk(min(RESCORED, len(self.matrix)), sorted=False).indices
        exact = (nn.functional.embedding(best, self.matrix).float() @ x[..., None])[..., 0]
        return logits.scatter_(
            -1, best, exact if self.offset is None else exact + self.offset[best]
        )


_Kernel = Callable[[Tensor, Tensor], Tensor]
"""Multiplies rows that it has scaled, by their peaks, to between -127 and 127."""


def _onednn(weight: Tensor, steps: Tensor) -> _Kernel:
    packed = torch.ops.onednn.qlinear_prepack(weight, [16, weight.shape[1]])
    zeros, half_up = torch.zeros(len(weight), dtype=torch.long), torch.tensor(128.5)

    def multiply(x: Tensor, peak: Tensor) -> Tensor:
        whole = torch.addcdiv(half_up, x, peak, value=127, out=x).to(torch.uint8)
        y: Tensor = torch.ops.onednn.qlinear_pointwise.default(
            whole, 1.0, 128, packed, steps, zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return y

    return multiply


def _fbgemm(weight: Tensor, steps: Tensor) -> _Kernel:
    """Without VNNI, oneDNN is several times slower than this for a few rows."""
    zeros = torch.zeros(len(weight), dtype=torch.long)
    scaled = torch._make_per_channel_quantized_tensor(weight, steps.double() * 127, zeros, 0)
    packed = torch.ops.quantized.linear_prepack(scaled, None)
    product = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default
    return lambda x, peak: product(x.div_(peak), 1 / 127, 128, packed)


def _rotate(x: Tensor) -> Tensor:
    """Spread each channel evenly over its group. Dot products are unchanged."""
    groups, (plain, packed) = x.reshape(-1, ROTATION), _hadamard()
    if len(groups) <= FEW_GROUPS:
        return groups.mm(plain).view(x.shape)
    mixed: Tensor = torch.ops.mkldnn._linear_pointwise.default(groups, packed, None, "none", [], "")
    return mixed.view(x.shape)


@cache
def _hadamard() -> tuple[Tensor, Tensor]:
    matrix = torch.ones(1, 1)
    while len(matrix) < ROTATION:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    matrix /= math.sqrt(ROTATION)
    return matrix, torch.ops.mkldnn._reorder_linear_weight(matrix, 16)


def _floored(energy: Tensor) -> Tensor:
    """A channel that is quiet in the sample may not be in other text."""
    return energy + 0.1 * energy.median() + 1e-12
