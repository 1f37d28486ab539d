"""The finish node: builds the result. It calls no model."""

from typing import Any

from langchain_core.messages import AIMessage
from langgraph.types import Overwrite

from moot.asking.graph_input import is_embedded
from moot.asking.reporting import announce
from moot.panel import Panel, Roster
from moot.protocol.requirement import judged
from moot.protocol.steps import End
from moot.protocol.summary import accounts, conclusions
from moot.protocol.transcript import Entry, OutcomeEntry, StopEntry, read, write
from moot.result import Result
from moot.state import PanelState, RunState, Update, deliberation_of, place


async def finish(panel: Panel, state: PanelState) -> Update:
    run, end = deliberation_of(panel, state["input"], state["transcript"]), End(**state["step"])
    return conclude(panel, state, conclusions(run, end) | {"resume_at": end.resume_at})


def conclude(roster: Roster, state: RunState, fields: dict[str, Any]) -> Update:
    """Close the record, and give the result both as data and as a chat message."""
    given, closing = state["input"], list[Entry]()
    common = place(given, "moot", "finish", fields["turns"])
    if fields["status"] in ("decided", "undecided"):
        outcome = {it: fields.get(it) for it in ("status", "position", "decided_by", "stop_reason")}
        closing = announce(given, [OutcomeEntry(**common, **outcome, receiver="user")])
    elif point := fields.get("resume_at"):
        closing = [StopEntry(**common, resume_at=point)]
    result = Result(
        run_id=given["run_id"],
        question=given["question"],
        panel=roster.name,
        trusted_input=given["trust_input"],
        transcript=[*state["transcript"], *write(closing)],
        **accounts(entries := read(state["transcript"]), state["seconds"]) | fields,
    )
    if given["require"]:
        result.requirement = judged(given["require"], result, entries)
    reply = [AIMessage(result.as_text(), name="moot")]
    # A parent gets only the new message, or one that appends would hold its own twice.
    return {
        "transcript": write(closing),
        "result": result.model_dump(),
        "messages": Overwrite(reply) if is_embedded() else reply,
    }
