"""Attention for many calls packed into one sequence. A shared block is read once for them all."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from moot.models.local.memory import CacheBlock, Context
from moot.models.local.products import operands, product

NAME = "moot_packed"
# Heads take turns if their scores would be more than this, so that the scores stay in cache.
CPU_SCORES = 1 << 20


@dataclass
class _Read:
    """A block and the run of packed tokens that attend to it."""

    block: CacheBlock
    first: int
    start: int  # The position in the text of the block's first token.
    column: int
    visible: list[int] = field(default_factory=list)  # For each token, how much of the block.


class _BlockScores(NamedTuple):
    """Where one block's scores go in the table, and what hides those that may not be seen."""

    first: int
    scores: Tensor
    mask: Tensor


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
        self._layouts: dict[tuple[int, ...], tuple[Tensor, list[_BlockScores]]] = {}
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
        heads, tokens, _ = key.shape
        key, value = key.to(self.dtype).mT, value.to(self.dtype)
        for block, at, first, length in self._writes:
            block.store(layer, at, key.narrow(2, first, length), value.narrow(1, first, length))

        group = len(query) // heads
        scores, parts = self._layout(heads, group, window, key.device)
        # Query heads that share a key head become extra rows of one product.
        rows = query.to(scores).reshape(heads, group, tokens, -1).transpose(1, 2).flatten(1, 2)
        out = scores.new_zeros(heads, tokens * group, value.shape[-1])
        cached = [read.block.layers[layer] for read in self._reads]
        if len(scores) == heads:
            _attend(rows, cached, scores, parts, out)
        else:
            for start in range(0, heads, len(scores)):
                some = slice(start, start + len(scores))
                _attend(
                    rows[some], [(k[some], v[some]) for k, v in cached], scores, parts, out[some]
                )
        return out.to(query).view(heads, tokens, group, -1).transpose(0, 1).flatten(1, 2)

    def _layout(
        self, heads: int, group: int, window: int, device: torch.device
    ) -> tuple[Tensor, list[_BlockScores]]:
        """A table of scores, with each block's part of it and mask. Layers reuse them."""
        if (heads, group, window) not in self._layouts:
            width = max(read.column + read.block.capacity for read in self._reads)
            rows = len(self.positions) * group
            most = max(CPU_SCORES // (rows * width), 1) if device.type == "cpu" else heads
            shape = (max(n for n in range(1, min(most, heads) + 1) if heads % n == 0), rows, width)
            dtype = operands(self.dtype, device, rows)
            scores = torch.full(shape, -torch.inf, dtype=dtype, device=device)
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
                part = part.narrow(2, read.column, len(slots))
                parts.append(_BlockScores(read.first * group, part, mask.to(scores)))
            self._layouts[heads, group, window] = scores, parts
        return self._layouts[heads, group, window]


def _attend(
    rows: Tensor,
    cached: list[tuple[Tensor, Tensor]],
    table: Tensor,
    parts: list[_BlockScores],
    out: Tensor,
) -> None:
    for (keys, _), (first, scores, mask) in zip(cached, parts, strict=True):
        torch.add(product(rows.narrow(1, first, scores.shape[1]), keys), mask, out=scores)
    weights = table.softmax(-1)
    for (_, values), (first, scores, _) in zip(cached, parts, strict=True):
        share = weights.as_strided(scores.shape, scores.stride(), scores.storage_offset())
        out.narrow(1, first, scores.shape[1]).add_(product(share, values))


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
