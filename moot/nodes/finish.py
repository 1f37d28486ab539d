"""The finish node: builds the result. It calls no model."""

from statistics import fmean
from typing import Any

from langchain_core.messages import AIMessage
from langgraph.config import get_config
from langgraph.types import Overwrite

from moot.minutes import Minutes, accounts, distinct
from moot.nodes.consult import announce
from moot.nodes.quorum import adjournment
from moot.panel import Panel, Roster
from moot.result import Dissent, Result
from moot.state import Deliberation, Proceedings, Update, message


async def finish(panel: Panel, state: Deliberation) -> Update:
    minutes, ending = Minutes(panel, state), state["ending"] or {}
    fields: dict[str, Any] = {"turns": minutes.turn, **ending}
    if ending["status"] in ("decided", "undecided"):
        fields |= _findings(minutes)
    if position := ending.get("position"):
        fields |= _decision(minutes, position)
    if ending.get("decided_by") in ("decider", "forced") and panel.decider:
        spoke = {entry["sender"] for entry in minutes.transcript if entry["type"] != "handshake"}
        heard = spoke - {seat.name for seat in panel.drafters} | minutes.history[-1].keys()
        fields["not_consulted"] = [it for it in panel.decider.must_consult if it not in heard]
    return conclude(panel, state, fields)


def conclude(roster: Roster, state: Proceedings, fields: dict[str, Any]) -> Update:
    """Close the record, and give the result both as data and as a chat message."""
    brief, closing = state["brief"], []
    if fields["status"] in ("decided", "undecided"):
        outcome = {it: fields.get(it) for it in ("status", "position", "decided_by", "stop_reason")}
        turn = fields["turns"]
        last = message(brief, "consensus", "moot", "user", phase="finish", turn=turn, **outcome)
        closing = announce(brief, last)
    elif point := fields.pop("resume_at", None):
        closing = [adjournment(brief, point)]
    result = Result(
        run_id=brief["run_id"],
        question=brief["question"],
        panel=roster.name,
        trusted_input=brief["trust_input"],
        **accounts([*state["transcript"], *closing], state["seconds"]),
        **fields,
    )
    reply = [AIMessage(result.as_text(), name="moot")]
    # A parent gets only the new message, or one that appends would hold its own twice.
    is_embedded = "|" in get_config()["configurable"].get("checkpoint_ns", "")
    return {
        "transcript": closing,
        "result": result.model_dump(),
        "messages": Overwrite(reply) if is_embedded else reply,
    }


def _findings(minutes: Minutes) -> dict[str, Any]:
    latest = list(minutes.history[-1].values())
    unsure = [it for it in latest if it["cannot_decide"]]
    return {
        "tally": minutes.tally.standings(),
        "insights": distinct(insight for it in latest for insight in it["key_insights"]),
        "confidence": round(fmean(it["confidence"] for it in latest), 3),
        "missing": distinct(
            need
            for it in unsure
            for need in it["questions_for_others"] or [it["would_change_if"] or it["main_response"]]
        ),
    }


def _decision(minutes: Minutes, position: str) -> dict[str, Any]:
    write_up = minutes.write_up(position)
    return {
        "answer": write_up["main_response"],
        "would_change_if": write_up["would_change_if"],
        "dissent": [
            Dissent(
                member=member,
                position="Cannot decide" if it["cannot_decide"] else it["position"],
                reason=it["main_response"],
            )
            for member, it in minutes.history[-1].items()
            if member not in minutes.holders[position]
        ],
    }
