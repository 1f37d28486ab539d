"""The guard node: checks the limits, screens the input and opens the record."""

import time
from collections.abc import Iterator

from langgraph.types import Overwrite

from moot.asking.graph_input import handover_of, input_of, request_in
from moot.asking.node_context import NodeContext
from moot.asking.reporting import announce, emit
from moot.guards.callers import refuse_circle
from moot.guards.history import screened_history, screened_system_text
from moot.guards.pairing import check_pairing
from moot.guards.screening import full_block
from moot.panel import Panel, Roster
from moot.protocol.conversation import oldest
from moot.protocol.policy import first_step
from moot.protocol.schemas import texts_in
from moot.protocol.steps import End
from moot.protocol.transcript import (
    AbsenceEntry,
    Entry,
    QuestionEntry,
    read,
    reopened,
    write,
)
from moot.result import Block
from moot.state import PanelState, RunInput, RunState, Update, deliberation_of, place, seat_entry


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
    request, handover, block = request_in(state), handover_of(state), None
    given, carried = input_of(request, state.get("run_id"), handover), request.moot_handover
    dropped = carried.get("dropped")
    omitted = [f"{oldest(dropped)} left out, to bound its cost."] if dropped else []
    refuse_circle(roster, given["callers"])
    if not earlier:
        check_pairing(roster, bool(request.answer_type))
    # A stage's input was screened by its workflow, or written by the members.
    if not (given["trust_input"] or given["stage"]):
        emit(given, "phase", phase="guard", turn=0, members=[])
        if carried.get("has_system_text"):
            given["background"], withheld = await screened_system_text(given["background"], roster)
            omitted += withheld
        note = handover.get("resume", {}).get("note", "")
        unscreened = [("reply", note)] if earlier else outside_text(given)
        block = await full_block(unscreened, roster.guard, roster.limits)
        exempt = carried.get("screened", 0)
        given["history"], withheld = await screened_history(given["history"], roster, exempt)
        omitted += withheld
    announce(given, (it for it in earlier if isinstance(it, AbsenceEntry) and it.retried))
    first = _first_entries(roster, given, carried.get("follows"), omitted)
    return given, earlier or announce(given, first), block


def opening(given: RunInput, entries: list[Entry], seconds: float) -> Update:
    """The state in which a run begins, with nothing left from a run before it on the thread."""
    transcript = Overwrite(write(entries))
    return {"input": given, "transcript": transcript, "seconds": seconds, "result": None}


def outside_text(given: RunInput) -> Iterator[tuple[str, str]]:
    yield "question", given["question"]
    yield from (("option", option) for option in given["options"])
    if schema := given.get("answer_type"):
        yield "answer type", "\n".join(dict.fromkeys(texts_in(schema)))
    yield "background", given["background"]
    yield "required text", "\n".join(given["required_text"])
    for attachment in given["attachments"]:
        yield f"name of {attachment['name']}", attachment["name"]
        yield attachment["name"], attachment["text"]


def _first_entries(
    roster: Roster, given: RunInput, follows: str | None, omitted: list[str]
) -> Iterator[Entry]:
    # A juror takes its seat when it is asked, which most never are.
    jurors = roster.drafters if isinstance(roster, Panel) and roster.jury else []
    yield from (seat_entry(given, it) for it in roster.members if it not in jurors)
    yield QuestionEntry(
        **place(given, "user", "guard"),
        question=given["question"],
        require=given["require"],
        options=given["options"],
        attachments=[attachment["name"] for attachment in given["attachments"]],
        follows=follows,
        omitted=omitted,
    )
