"""Saves each model's latencies between processes, so that a short one can send second copies."""

import atexit
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from moot.models.hedge import MOST_SAVED_COPIES, SavedLatency, latencies

FILE = "latencies-1.json"
_FORMAT = TypeAdapter(dict[str, SavedLatency])


@cache
def remember_latencies(home: Path) -> None:
    """It is only a cache, so a file that can't be read or written costs nothing but speed."""
    atexit.register(put_back, home)
    take_out(home)


def take_out(home: Path) -> None:
    """Saved copies are taken, not read, so that two processes can't both spend them."""
    if not (home / FILE).exists():
        return
    with suppress(OSError), _stored(home) as memories:
        for model, memory in memories.items():
            latencies[model].recall(memory)
            memory["credit"] = 0


def put_back(home: Path) -> None:
    if not (latencies and home.is_dir()):
        return
    with suppress(OSError), _stored(home) as memories:
        for model, latency in latencies.items():
            memory, left = latency.forget(), memories.get(model)
            credit = memory["credit"] + (left["credit"] if left else 0)
            memories[model] = memory | {"credit": min(credit, MOST_SAVED_COPIES)}


@contextmanager
def _stored(home: Path) -> Iterator[dict[str, SavedLatency]]:
    with FileLock(home / "locks" / FILE, timeout=0.2, mode=0o600):
        descriptor = os.open(home / FILE, os.O_RDWR | os.O_CREAT, 0o600)
        with open(descriptor, "r+b") as file:
            memories: dict[str, SavedLatency] = {}
            with suppress(ValidationError):
                memories = _FORMAT.validate_json(file.read())
            yield memories
            file.seek(0)
            file.write(_FORMAT.dump_json(memories))
            file.truncate()
