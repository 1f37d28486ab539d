"""Products with cached keys or values, each by the kernel that is fastest for its size."""

from functools import lru_cache

import torch
from torch import Tensor

# Up to this many rows, a CPU's kernel for weighted sums of embeddings beats its matrix product.
FEW_ROWS = {torch.bfloat16: 12, torch.float16: 24}


def operands(stored: torch.dtype, device: torch.device, rows: int) -> torch.dtype:
    """What `product` takes and gives without converting. A CPU has no fast fp16 matrix product."""
    slow = stored == torch.float16 and device.type == "cpu" and rows > FEW_ROWS[stored]
    return torch.float32 if slow else stored


def product(rows: Tensor, cached: Tensor) -> Tensor:
    """(heads, rows, depth) times (heads, depth, width)."""
    heads, count, depth = rows.shape
    if cached.is_cpu and count <= FEW_ROWS.get(cached.dtype, 0):
        indices, offsets = _bags(heads, count, depth)
        weights = (rows if rows.dtype == cached.dtype else rows.to(cached.dtype)).reshape(-1)
        sums, *_ = torch.embedding_bag(
            cached.flatten(0, 1), indices, offsets, False, 0, False, weights, True
        )
        return sums.view(heads, count, -1)
    dtype = operands(cached.dtype, cached.device, count)
    return torch.bmm(rows.to(dtype), cached.to(dtype))


@lru_cache(64)
def _bags(heads: int, count: int, depth: int) -> tuple[Tensor, Tensor]:
    """For each row of each head, all of that head's cached rows."""
    own = torch.arange(heads * depth, dtype=torch.int32).view(heads, 1, depth)
    indices = own.expand(heads, count, depth).flatten()
    return indices, torch.arange(0, len(indices) + 1, depth, dtype=torch.int32)
