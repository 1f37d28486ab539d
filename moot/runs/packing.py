"""A stored event, and the one compressed row that holds all of a run's once it has ended."""

import json
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from moot.errors import StoreError
from moot.runs.database import Row
from moot.text import storable


@dataclass(frozen=True)
class StoredEvent:
    id: int
    type: str
    json: str

    @property
    def data(self) -> Any:
        return json.loads(self.json)


def encode(event: Mapping[str, Any]) -> str:
    return storable(json.dumps(event, ensure_ascii=False, separators=(",", ":"), sort_keys=True))


def pack(events: Iterable[StoredEvent]) -> bytes:
    """A line each, from the first. Compression also removes what the result repeats."""
    return zlib.compress("\n".join(f"{it.type} {it.json}" for it in events).encode())


def unpack(rows: Iterable[Row]) -> list[StoredEvent]:
    """The events in these rows of `run_events`."""
    events = []
    for row in rows:
        if row["packed"] is None:
            events.append(StoredEvent(row["seq"], row["type"], row["data"]))
        else:
            lines = _lines(row["packed"])
            events += [StoredEvent(n, *line.split(" ", 1)) for n, line in enumerate(lines, 1)]
    return events


def _lines(packed: bytes) -> list[str]:
    try:
        return zlib.decompress(packed).decode().split("\n")
    except zlib.error:
        raise StoreError("A run's events are damaged. Restore a backup, or erase it.") from None
