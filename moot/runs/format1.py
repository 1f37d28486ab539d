"""Takes up an unfinished run of store format 1. It starts again from its events."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from moot.asking.person import UnfitAnswerError, chosen
from moot.protocol.deliberation import Deliberation
from moot.protocol.steps import End
from moot.protocol.summary import conclusions
from moot.protocol.transcript import CallEntry, Entry, OutcomeEntry, StopEntry, read, write
from moot.result import Pause, Result, StageDecision, StageResult
from moot.runs.packing import StoredEvent
from moot.runs.plans import Plan
from moot.runs.snapshot import STAGE_EVENTS, snapshot
from moot.workflow.definition import Workflow


def upgraded(pending: dict[str, Any], events: Sequence[StoredEvent], plan: Plan) -> dict[str, Any]:
    """What the next execution must act on: where to resume, and a reply that awaits its pause."""
    latest = next((it for it in reversed(events) if it.type != "resumed"), events[0])
    stopped = Result(**latest.data["result"]) if latest.type == "result" else None
    result = stopped or snapshot(events, "running")
    entries, pause = read(result.transcript), result.pause
    if not any(isinstance(it, CallEntry) for it in entries):
        return {}  # Nothing was bought, and the input may not have been screened yet.
    last_events = {it.data["stage"]: it.type for it in events if it.type in STAGE_EVENTS}
    for stage in result.stages:
        if stage.status == "running" and last_events[stage.name] == "stage_started":
            assert isinstance(plan, Workflow)
            entries = _taken_up(plan, stage, entries, pause)
    if not result.stages:
        entries = [it for it in entries if not isinstance(it, OutcomeEntry)]
    if pause and pause.kind == "decision":
        entries.append(_awaiting_person(plan, [it for it in entries if it.stage == pause.stage]))
    resume = {
        "transcript": write(entries),
        "seconds": result.usage.seconds,
        "stages": [stage.model_dump() for stage in result.stages],
        "note": pending.get("note") or "",
    }
    if not (pause and pause.id == pending.get("pause_id")):
        return {"resume": resume}
    return {"resume": resume, "answered": {"pause": pause.model_dump(), "reply": pending["reply"]}}


def reply_to(answered: dict[str, Any], pauses: Sequence[Pause]) -> dict[str, Any]:
    """The reply, for the pause that stands in for its own, where the numbers may differ."""
    old, reply = Pause(**answered["pause"]), answered["reply"]
    for pause in (it for it in pauses if (it.kind, it.stage) == (old.kind, old.stage)):
        with suppress(UnfitAnswerError):
            position = chosen(reply, [it.position for it in old.choices])
            holder = next(it.members[0] for it in old.choices if it.position == position)
            reply = next(
                (f"#{it.number}" for it in pause.choices if holder in it.members), position
            )
        return {"pause_id": pause.id, "reply": reply}
    return {}


def _taken_up(
    workflow: Workflow, stage: StageResult, entries: list[Entry], pause: Pause | None
) -> list[Entry]:
    """Sets back a stage that was under way, unless a person has been shown its deliverable."""
    attempt = [it for it in entries if (it.stage, it.attempt) == (stage.name, stage.attempts)]
    outcomes = [it for it in attempt if isinstance(it, OutcomeEntry)]
    if not (pause and pause.deliverable and pause.stage == stage.name):
        stage.attempts -= 1
        return [it for it in entries if it not in outcomes]
    (outcome,) = outcomes
    panel = workflow.panel_for(next(it for it in workflow.stages if it.name == stage.name))
    run = Deliberation(panel, "", [], "", False, attempt, outcome.turn)
    end = End(
        **dict(outcome) | {"kind": "end", "position": run.position_of(outcome.position or "")}
    )
    fields = dict(Result(run_id="", **conclusions(run, end))) | {"position": outcome.position}
    stage.deliverable, stage.gate, stage.decision = pause.deliverable, None, StageDecision(**fields)
    return entries


def _awaiting_person(plan: Plan, entries: Sequence[Entry]) -> StopEntry:
    turn, limits = max(it.turn for it in entries), plan.limits
    # Format 1 kept the reason in its checkpoints alone, so the turn has to tell.
    caps = {"decision_required": limits.decision_required_after, "max_turns": limits.max_turns}
    why = next((name for name, cap in caps.items() if turn >= cap), "loop")
    where = entries[-1].model_dump(include={"stage", "attempt"}) | {"phase": "decide", "turn": turn}
    point = {"phase": "decide", "turn": turn, "stop_reason": why}
    return StopEntry(id="format 1", sender="moot", resume_at=point, **where)
