"""Reports a run's events, to the runs service or else to LangGraph's streams."""

from collections.abc import Iterable
from typing import Any

from langchain_core.messages import AIMessage
from langgraph.config import get_config, get_stream_writer
from langgraph.graph.message import push_message

from moot.protocol.transcript import Entry, ProposalEntry, from_wire
from moot.record.progress import gist
from moot.state import RunInput, stage_keys


def emit(given: RunInput, type: str, /, **fields: Any) -> None:
    # The runs service takes events directly: a nested graph's stream can lag its checkpoints.
    write = get_config()["configurable"].get("moot_record") or get_stream_writer()
    write({"type": type, **stage_keys(given), **fields})
    if type == "message" and not is_stored():
        _show_in_chat(given, from_wire(fields["message"]))


def is_stored() -> bool:
    """Whether the runs service is running the graph, and not someone's own code or Studio."""
    return "moot_record" in get_config()["configurable"]


def _show_in_chat(given: RunInput, entry: Entry) -> None:
    """In LangGraph's `messages` stream, under the member's name. The state doesn't keep it."""
    if said := gist(entry).lstrip(": "):
        text = f"{said}\n\n{entry.main_response}" if isinstance(entry, ProposalEntry) else said
        message = AIMessage(text, name=entry.sender, id=f"{given['run_id']}/{entry.id}")
        push_message(message, state_key=None)


def announce(given: RunInput, entries: Iterable[Entry]) -> list[Entry]:
    entries = list(entries)
    for entry in entries:
        emit(given, "message", message=entry.to_wire())
    return entries
