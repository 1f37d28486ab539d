"""The result so far of a run that has none of its own yet, read from its events."""

from collections.abc import Iterable, Sequence
from typing import Any

from moot.errors import RunNotFoundError
from moot.protocol.summary import accounts
from moot.protocol.transcript import Entry, from_wire, read
from moot.result import Result, StageResult, Status, Usage
from moot.runs.packing import StoredEvent

STAGE_EVENTS = ("stage_started", "stage_complete", "gate_failure")


def snapshot(events: Sequence[StoredEvent], status: Status, **fields: Any) -> Result:
    if not events:
        raise RunNotFoundError("The run has just been erased.")
    started = events[0].data
    stages = {name: StageResult(name=name) for name in started["stages"]}
    transcript: dict[str, Any] = {}
    found: dict[str, Any] = {"trusted_input": started.get("trusted_input", False)}
    found["follows"] = started.get("follows")
    for event in events:
        if event.type == "message":
            # A resumed run repeats an absence, marked as retried; the later one stands.
            message = event.data["message"]
            transcript[from_wire(message).id] = message
        elif event.type == "tally":
            found |= {"tally": event.data["tally"], "turns": event.data["turn"]}
        elif event.type in STAGE_EVENTS:
            stage = StageResult(**event.data["result"])
            stages[stage.name] = stage
    entries = read(transcript.values())
    found |= accounts(entries, fields.pop("seconds", 0))
    found["usage"] += unanswered(events, entries)
    return Result(
        run_id=started["run_id"],
        status=status,
        question=started["question"],
        panel=started["panel"],
        stages=list(stages.values()),
        transcript=list(transcript.values()),
        **found | fields,
    )


def unanswered(events: Iterable[StoredEvent], entries: Iterable[Entry]) -> Usage:
    """The requests that are in flight, or were when a run was stopped. They are billed too."""
    sent = {it["id"]: it["usage"] for it in (it.data for it in events if it.type == "request")}
    lost = sent.keys() - {entry.id for entry in entries}
    return Usage.total(Usage(**sent[id] | {"seconds": 0}) for id in lost)
