"""Reports a run's events, to the runs service or else to LangGraph's `custom` stream."""

from collections.abc import Iterable
from typing import Any

from langgraph.config import get_config, get_stream_writer

from moot.protocol.transcript import Entry
from moot.state import RunInput, stage_keys


def emit(given: RunInput, type: str, /, **fields: Any) -> None:
    # The runs service takes events directly: a nested graph's stream can lag its checkpoints.
    write = get_config()["configurable"].get("moot_record") or get_stream_writer()
    write({"type": type, **stage_keys(given), **fields})


def announce(given: RunInput, entries: Iterable[Entry]) -> list[Entry]:
    entries = list(entries)
    for entry in entries:
        emit(given, "message", message=entry.to_wire())
    return entries
