"""Tells glibc's allocator when to keep freed memory and when to give it back."""

import ctypes
import platform
import time

SECONDS_BETWEEN_TRIMS = 1


class Heap:
    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
        self._trimmed_at = time.monotonic()
        if self._libc:  # Or each layer's scratch space is handed back, only to fault in again.
            trim_threshold, top_pad, mmap_threshold = -1, -2, -3
            self._libc.mallopt(mmap_threshold, 32 << 20)
            self._libc.mallopt(trim_threshold, 128 << 20)
            self._libc.mallopt(top_pad, 64 << 20)

    def trim(self) -> None:
        """Growing caches leave holes, which under load would add up to more than the caches."""
        if self._libc and time.monotonic() - self._trimmed_at > SECONDS_BETWEEN_TRIMS:
            self._libc.malloc_trim(0)
            self._trimmed_at = time.monotonic()
