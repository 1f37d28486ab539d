"""Products with cached keys or values, each by the kernel that is fastest for its size."""

from functools import lru_cache

import torch
from torch import Tensor

# Up to this many rows, a CPU's kernel for weighted sums of embeddings beats its matrix product.
FEW_ROWS = {torch.bfloat16: 12, torch.float16: 24}


def arithmetic(stored: torch.dtype, device: torch.device) -> torch.dtype:
    """A CPU can read fp16 quickly, but not compute in it."""
    return torch.float32 if stored == torch.float16 and device.type == "cpu" else stored


def product(rows: Tensor, cached: Tensor) -> Tensor:
    """(heads, rows, depth) times (heads, depth, width)."""
    heads, count, depth = rows.shape
    if cached.is_cpu and count <= FEW_ROWS.get(cached.dtype, 0):
        indices, offsets = _bags(heads, count, depth)
        weights = rows.to(cached.dtype, memory_format=torch.contiguous_format).reshape(-1)
        sums, *_ = torch.embedding_bag(
            cached.flatten(0, 1), indices, offsets, False, 0, False, weights, True
        )
        return sums.view(heads, count, -1)
    dtype = arithmetic(cached.dtype, cached.device)
    return torch.bmm(rows.to(dtype), cached.to(dtype))


@lru_cache(64)
def _bags(heads: int, count: int, depth: int) -> tuple[Tensor, Tensor]:
    """For each row of each head, all of that head's cached rows."""
    own = torch.arange(heads * depth, dtype=torch.int32).view(heads, 1, depth)
    indices = own.expand(heads, count, depth).flatten()
    return indices, torch.arange(0, len(indices) + 1, depth, dtype=torch.int32)
