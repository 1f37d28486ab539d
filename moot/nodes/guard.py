"""The guard node: checks the limits, screens the input and opens the record."""

import time
import uuid
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

from langchain_core.messages import HumanMessage
from langgraph.types import Overwrite

from moot.asking.node_context import NodeContext
from moot.asking.reporting import announce, emit
from moot.guards.callers import refuse_circle
from moot.guards.request import Request
from moot.guards.screening import first_block
from moot.panel import Panel, Roster, model_name
from moot.protocol.policy import End, first_step
from moot.protocol.transcript import (
    AbsenceEntry,
    Entry,
    QuestionEntry,
    SeatEntry,
    read,
    reopened,
    write,
)
from moot.result import Block
from moot.state import Handover, PanelState, RunInput, RunState, Update, deliberation_of, place


async def guard(panel: Panel, state: PanelState) -> Update:
    began, resume = time.monotonic(), handover_of(state).get("resume", {})
    earlier, point = reopened(read(resume.get("transcript", ())))
    given, entries, block = await admit(panel, state, earlier)
    seconds = resume.get("seconds", 0) + time.monotonic() - began
    context = NodeContext(given, deliberation_of(panel, given, write(entries)), seconds)
    if block:
        step = End(status="blocked", stop_reason="blocked", blocked=block).model_dump()
    else:
        step = first_step(context.run, context.budget, point).model_dump()
    return opening(given, entries, seconds) | {"step": step, "problem": None}


async def admit(
    roster: Roster, state: RunState, earlier: list[Entry]
) -> tuple[RunInput, list[Entry], Block | None]:
    """The checked input, the entries that the run begins with, and what the guard refused."""
    given, handover, block = input_of(state), handover_of(state), None
    refuse_circle(roster, given["callers"])
    # A stage's input was screened by its workflow, or written by the members.
    if not (given["trust_input"] or given["stage"]):
        emit(given, "phase", phase="guard", turn=0, members=[])
        note = handover.get("resume", {}).get("note", "")
        unscreened = [("reply", note)] if earlier else outside_text(given)
        block = await first_block(unscreened, roster.guard, roster.limits)
    given["background"] = f"{handover.get('history', '')}\n\n{given['background']}".strip()
    announce(given, (it for it in earlier if isinstance(it, AbsenceEntry) and it.retried))
    return given, earlier or announce(given, _first_entries(roster, given)), block


def opening(given: RunInput, entries: list[Entry], seconds: float) -> Update:
    """The state in which a run begins, with nothing left from a run before it on the thread."""
    transcript = Overwrite(write(entries))
    return {"input": given, "transcript": transcript, "seconds": seconds, "result": None}


def handover_of(state: Mapping[str, Any]) -> Handover:
    return state.get("moot_handover") or Handover()


def input_of(state: Mapping[str, Any]) -> RunInput:
    fields: dict[str, Any] = {name: state.get(name) for name in Request.model_fields}
    asked = (it for it in reversed(state.get("messages", [])) if isinstance(it, HumanMessage))
    fields["question"] = fields["question"] or next((str(it.text) for it in asked), "")
    request = Request.checked(**fields)
    return {
        "run_id": str(state.get("run_id") or uuid.uuid4().hex[:12]),
        "date": date.today().isoformat(),
        "question": request.question,
        "options": request.options,
        "attachments": request.attachments,
        "background": request.background,
        "ask_me": request.ask_me,
        "trust_input": request.trust_input,
        "callers": request.moot_handover.get("callers", []),
        "stage": handover_of(state).get("stage"),
    }


def outside_text(given: RunInput) -> Iterator[tuple[str, str]]:
    yield "question", given["question"]
    yield from (("option", option) for option in given["options"])
    yield "follow-up", given["background"]
    for attachment in given["attachments"]:
        yield f"name of {attachment['name']}", attachment["name"]
        yield attachment["name"], attachment["text"]


def _first_entries(roster: Roster, given: RunInput) -> Iterator[Entry]:
    for member in roster.members:
        seat = member.model_dump(include={"role", "can_decide", "reviewer", "advisor"})
        yield SeatEntry(
            **place(given, member.name, "guard"), **seat, model=model_name(member.model)
        )
    yield QuestionEntry(
        **place(given, "user", "guard"),
        question=given["question"],
        options=given["options"],
        attachments=[attachment["name"] for attachment in given["attachments"]],
    )
