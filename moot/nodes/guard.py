"""The guard node: checks the limits, screens the input and opens the record."""

import uuid
from collections.abc import Iterator
from typing import Any

from langchain_core.messages import HumanMessage
from langgraph.types import Overwrite

from moot.guards.callers import refuse_circle
from moot.guards.request import Request
from moot.guards.screening import first_block
from moot.nodes.consult import announce, emit
from moot.nodes.quorum import reopen
from moot.panel import Panel, Roster, model_name
from moot.state import Brief, Deliberation, Ending, Handover, Message, Proceedings, Update, message


async def guard(panel: Panel, state: Deliberation) -> Update:
    earlier, point = reopen(_handover(state).get("earlier", []))
    update = await admit(panel, state, earlier)
    phase = point.get("phase", "analyze")
    return update | {
        "begin_at": "critique" if phase == "review" else phase,
        "turn": point.get("turn", 0) - (phase == "critique"),  # That node opens its own turn.
        "ending": update["ending"] or point.get("ending"),
        "must_decide": None,
        "problem": None,
    }


async def admit(roster: Roster, state: Proceedings, earlier: list[Message]) -> Update:
    """The state in which a run begins: `earlier`, and nothing else from a run before it."""
    brief = brief_of(state)
    handover = brief["handover"]
    refuse_circle(roster, handover.get("callers", []))
    ending: Ending | None = None
    # A stage's input was screened by its workflow, or written by the members.
    if not (brief["trust_input"] or "stage" in handover):
        emit(brief, "phase", phase="guard", turn=0, members=[])
        unscreened = [("reply", handover.get("note", ""))] if earlier else outside_text(brief)
        if block := await first_block(unscreened, roster.guard, roster.limits):
            ending = {"status": "blocked", "stop_reason": "blocked", "blocked": block.model_dump()}
    brief["background"] = f"{handover.get('history', '')}\n\n{brief['background']}".strip()
    announce(brief, *(entry for entry in earlier if entry["payload"].get("retried")))
    return {
        "brief": brief,
        "transcript": Overwrite(earlier or announce(brief, *_opening(roster, brief))),
        "seconds": handover.get("seconds", 0),
        "ending": ending,
        "result": None,
    }


def _handover(state: Proceedings) -> Handover:
    return state.get("moot_handover") or Handover()


def brief_of(state: Proceedings) -> Brief:
    given: dict[str, Any] = {name: state.get(name) for name in Request.model_fields}
    asked = (it for it in reversed(state.get("messages", [])) if isinstance(it, HumanMessage))
    given["question"] = given["question"] or next((str(it.text) for it in asked), "")
    request = Request.checked(**given)
    return {
        "run_id": str(state.get("run_id") or uuid.uuid4().hex[:12]),
        "question": request.question,
        "options": request.options,
        "attachments": request.attachments,
        "background": request.background,
        "ask_me": request.ask_me,
        "trust_input": request.trust_input,
        "handover": _handover(state),
    }


def outside_text(brief: Brief) -> Iterator[tuple[str, str]]:
    yield "question", brief["question"]
    yield from (("option", option) for option in brief["options"])
    yield "follow-up", brief["background"]
    for attachment in brief["attachments"]:
        yield f"name of {attachment['name']}", attachment["name"]
        yield attachment["name"], attachment["text"]


def _opening(roster: Roster, brief: Brief) -> list[Message]:
    seats = [
        message(
            brief,
            "handshake",
            member.name,
            phase="guard",
            model=model_name(member.model),
            **member.model_dump(include={"role", "can_decide", "reviewer", "advisor"}),
        )
        for member in roster.members
    ]
    task = message(
        brief,
        "task_proposal",
        "user",
        phase="guard",
        question=brief["question"],
        options=brief["options"],
        attachments=[attachment["name"] for attachment in brief["attachments"]],
    )
    return [*seats, task]
