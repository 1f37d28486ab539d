"""Attention for many calls packed into one sequence. A shared block is read once for them all."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from moot.models.local.memory import CacheBlock, Context

NAME = "moot_packed"


@dataclass
class _Read:
    """A block and the run of packed tokens that attend to it."""

    block: CacheBlock
    first: int
    start: int  # The position in the text of the block's first token.
    column: int
    visible: list[int] = field(default_factory=list)  # For each token, how much of the block.


class Packing:
    """Where each token of one forward pass is stored, and what it may see.

    Each context comes with the number of its tokens that are new. Contexts that share a block must
    be next to each other, which sorting by `order` gives.
    """

    def __init__(self, feeds: list[tuple[Context, int]], dtype: torch.dtype) -> None:
        self.dtype = dtype
        self.positions: list[int] = []
        self.layers: set[int] = set()
        self._writes: list[tuple[CacheBlock, int, int, int]] = []
        self._layouts: dict[tuple[int, ...], tuple[Tensor, list[tuple[Tensor, Tensor]]]] = {}
        reads: dict[CacheBlock, _Read] = {}
        for context, new in feeds:
            first, old = len(self.positions), len(context.tokens) - new
            self.positions += range(old, old + new)
            start = column = 0
            for span in context.spans:
                read = reads.setdefault(span.block, _Read(span.block, first, start, column))
                read.visible += [span.length] * new
                at = max(old - start, 0)
                if at < span.length:
                    self._writes.append(
                        (span.block, at, first + start + at - old, span.length - at)
                    )
                start += span.length
                column += span.block.capacity
        self._reads = list(reads.values())

    @staticmethod
    def order(context: Context) -> list[int]:
        return [span.block.serial for span in context.spans]

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, window: int) -> Tensor:
        """Store the new keys and values, then attend. Inputs are (heads, tokens, width)."""
        if layer in self.layers:
            raise NotImplementedError("A layer attends twice in one pass.")
        self.layers.add(layer)
        key, value = key.to(self.dtype), value.to(self.dtype)
        for block, at, first, length in self._writes:
            block.store(layer, at, key.narrow(1, first, length), value.narrow(1, first, length))

        heads, tokens, _ = key.shape
        group = len(query) // heads
        # Query heads that share a key head become extra rows of one product.
        rows = query.to(self.dtype).reshape(heads, group, tokens, -1).transpose(1, 2).flatten(1, 2)
        scores, parts = self._layout(heads, group, window, key.device)
        for read, (part, mask) in zip(self._reads, parts, strict=True):
            readers = rows.narrow(1, read.first * group, len(mask))
            torch.add(torch.bmm(readers, read.block.layers[layer][0].mT), mask, out=part)
        weights = scores.softmax(-1)
        out = query.new_zeros(heads, tokens * group, value.shape[-1])
        for read, (part, mask) in zip(self._reads, parts, strict=True):
            share = weights.as_strided(part.shape, part.stride(), part.storage_offset())
            mixed = torch.bmm(share, read.block.layers[layer][1])
            out.narrow(1, read.first * group, len(mask)).add_(mixed)
        return out.view(heads, tokens, group, -1).transpose(0, 1).flatten(1, 2)

    def _layout(
        self, heads: int, group: int, window: int, device: torch.device
    ) -> tuple[Tensor, list[tuple[Tensor, Tensor]]]:
        """A table of scores, with each block's part of it and mask. Layers reuse them."""
        if (heads, group, window) not in self._layouts:
            width = max(read.column + read.block.capacity for read in self._reads)
            shape = (heads, len(self.positions) * group, width)
            scores = torch.full(shape, -torch.inf, dtype=self.dtype, device=device)
            positions = torch.tensor(self.positions)[:, None]
            parts = []
            for read in self._reads:
                slots = torch.arange(read.block.capacity)
                age = positions[read.first : read.first + len(read.visible)] - read.start - slots
                hidden = (age < 0) | (slots >= torch.tensor(read.visible)[:, None])
                if window:
                    hidden |= age >= window
                mask = torch.where(hidden, -torch.inf, 0).repeat_interleave(group, 0)
                part = scores.narrow(1, read.first * group, len(mask))
                parts.append((part.narrow(2, read.column, len(slots)), mask.to(scores)))
            self._layouts[heads, group, window] = scores, parts
        return self._layouts[heads, group, window]


def _attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    packing: Packing,
    scaling: float | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    extras = ("softcap", "s_aux", "position_bias", "alibi")
    if attention_mask is not None or any(options.get(name) is not None for name in extras):
        raise NotImplementedError("This model changes its attention scores.")
    window = options.get("sliding_window")
    if "sliding_window" not in options and getattr(module.config, "sliding_window", None):
        raise NotImplementedError("This model keeps its window in a mask of its own.")
    scaled = query[0] * (query.shape[-1] ** -0.5 if scaling is None else scaling)
    return packing.attend(id(module), scaled, key[0], value[0], window or 0)[None], None


AttentionInterface.register(NAME, _attention)
