"""Shares the machine: fewer threads while other processes hold cores."""

import os
import time
from pathlib import Path

import torch

WINDOW = 0.3


class Cores:
    """Keeps torch to as many threads as can really run.

    Its threads meet after every operation, so one that is waiting for a core stalls them all.
    """

    def __init__(self) -> None:
        self._most = self._threads = torch.get_num_threads()
        self._last = _reading()

    def adjust(self) -> None:
        if self._last is None or time.monotonic() - self._last[0] < WINDOW:
            return
        before, self._last = self._last, _reading()
        if self._last is None:
            return
        elapsed, waited, idle = (new - old for new, old in zip(self._last, before, strict=True))
        threads = threads_for(self._threads, self._most, waited / elapsed, idle / elapsed)
        if threads != self._threads:
            self._threads = threads
            torch.set_num_threads(threads)


def threads_for(threads: int, most: int, waiting: float, idle: float) -> int:
    """`waiting` is how many of our threads lacked a core, and `idle` how many cores lacked work."""
    if waiting > 0.25:
        return max(1, threads - max(1, round(waiting)))
    return min(most, threads + int(idle + 0.4))


def _reading() -> tuple[float, float, float] | None:
    """Seconds so far: on the clock, of our threads' waits for a core, and of idle cores."""
    try:
        ours = {f"cpu{core}" for core in os.sched_getaffinity(0)}
        lines = [line.split() for line in Path("/proc/stat").read_text().splitlines()]
    except (OSError, AttributeError):  # Only Linux tells.
        return None
    idle = sum(int(line[4]) for line in lines if line[0] in ours) / os.sysconf("SC_CLK_TCK")
    waited = 0
    for task in Path("/proc/self/task").iterdir():
        try:
            waited += int((task / "schedstat").read_text().split()[1])
        except (OSError, IndexError):  # The thread has ended.
            continue
    return time.monotonic(), waited / 1e9, idle
