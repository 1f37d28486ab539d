"""What `make bench` runs. Peers import this from their own environments: standard library only."""

import os
import platform
import sys
from collections.abc import Iterable, Sequence
from typing import NoReturn

SKIPPED = 77
# Makes torch's libraries, and so moot, choose the kernels of a CPU that has nothing past AVX2.
AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


def skip(reason: str) -> NoReturn:
    """End a benchmark whose prerequisites are missing, without failing the others."""
    print(f"Skipped: {reason}", file=sys.stderr)
    raise SystemExit(SKIPPED)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header)):
        print("|", " | ".join(row), "|")
    for cells in rows:
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def machine() -> str:
    load = os.getloadavg()[0]
    return f"{os.cpu_count()} cores, Python {platform.python_version()}, load average {load:.1f}"
