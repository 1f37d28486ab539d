"""Which of torch's kernels work on this CPU, and work fast."""

from functools import cache

import torch


def precisions() -> list[str]:
    """What this CPU can run, fastest first."""
    usable = {
        "int8": has_vnni() or (_has_fbgemm() and _has_onednn()),
        "bf16": has_bf16(),
        "fp16": _has_fbgemm(),
        "fp32": True,
    }
    return [name for name, works in usable.items() if works]


@cache
def has_vnni() -> bool:
    """Whether oneDNN sums int8 products in 32 bits. Its settings can hide what the CPU has."""
    if not (_has_onednn() and _has("avx512_vnni", "avx_vnni")):
        return False
    size = 64
    weights = torch.full((size, size), 127, dtype=torch.int8)
    sums = torch.ops.onednn.qlinear_pointwise.default(
        torch.full((size, size), 255, dtype=torch.uint8), 1.0, 0,
        torch.ops.onednn.qlinear_prepack(weights, [size, size]),
        torch.ones(size), torch.zeros(size, dtype=torch.long), None,
        1.0, 0, torch.float32, "none", [], "",
    )  # fmt: skip
    return bool((sums == 255 * 127 * size).all())


@cache
def has_bf16() -> bool:
    return (
        _has_onednn()
        and _has("avx512_bf16", "amx_bf16")
        and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )


def _has_fbgemm() -> bool:
    return _has("avx2") and torch.backends.quantized.engine in ("x86", "fbgemm")


def _has_onednn() -> bool:
    return bool(torch.backends.mkldnn.is_available())  # type: ignore[no-untyped-call]


def _has(*instructions: str) -> bool:
    return any(map(torch.cpu.get_capabilities().get, instructions))
