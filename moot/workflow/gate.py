"""A stage's gate: the validators and the approver must both pass the deliverable."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Any

from moot.asking.members import MemberTask, ask_members
from moot.asking.node_context import NodeContext
from moot.asking.person import after_keyword, ask_person, unfit
from moot.asking.reporting import announce
from moot.errors import MootError
from moot.panel import Member
from moot.prompts.composing import Assignment, Quote
from moot.prompts.forms import Form
from moot.protocol.replies import Approval
from moot.protocol.transcript import ApprovalEntry, CritiqueEntry, Entry
from moot.result import Pause
from moot.state import RunInput, place, stage_keys
from moot.text import one_line, redact, storable
from moot.workflow.definition import PERSON, Gate


async def call_users(function: Callable[[Any], Any], argument: Any, what: str) -> Any:
    """Call a validator or callback, sync or async, without holding up other runs."""
    try:
        outcome = await asyncio.to_thread(function, argument)
        return await outcome if inspect.isawaitable(outcome) else outcome
    except Exception as error:
        raise MootError(f"{what} raised {one_line(redact(repr(error)), 200)}") from error


async def faults(gate: Gate, deliverable: str) -> list[str]:
    """What code can find wrong, before an approver is paid or disturbed."""
    found = [
        f"It must contain the exact text `{text}`."
        for text in gate.required_text
        if text not in deliverable
    ]
    verdict = gate.validator and await call_users(gate.validator, deliverable, "Its validator")
    if verdict is None or verdict is True:
        return found
    if verdict is False or isinstance(verdict, str):
        return [*found, storable(verdict or "It failed the gate's validator.")]
    raise MootError(
        f"Its validator returned a {type(verdict).__name__}. "
        "It must return True or None to pass, and False or a reason to fail."
    )


async def ask_approver(
    context: NodeContext, gate: Gate, approver: Member, deliverable: str
) -> list[Entry]:
    critiques = [
        Quote("a remark on an earlier draft, which has since been revised", it.critique)
        for it in context.run.said(CritiqueEntry)
        if it.sender != approver.name
    ]
    assignment = Assignment(
        approver,
        "gate",
        Form(Approval),
        shared=critiques,
        own=[Quote("the deliverable", deliverable)],
        variables={"requirement": gate.requirement},
    )
    task = MemberTask(assignment, lambda reply, common: [ApprovalEntry(**reply, **common)])
    return await ask_members(context, context.run.turn, [task])


async def ask_for_approval(
    given: RunInput,
    gate: Gate,
    deliverable: str,
    guard: str | None,
    problem: str | None,
    is_last: bool,
) -> list[Entry]:
    stage = stage_keys(given)["stage"]
    warning = " This is the last attempt: rejecting it fails the run." if is_last else ""
    pause = Pause(
        kind="gate",
        question=f"Does the {stage} deliverable meet its requirement? {gate.requirement}",
        expected=f"Reply `approve`, or `reject: your reasons`.{warning}",
        is_last_attempt=is_last,
        problem=problem,
        stage=stage,
        deliverable=deliverable,
    )
    reply = await ask_person(pause, given, guard)
    approval, rejection = after_keyword(reply, "approve"), after_keyword(reply, "reject")
    if approval is None and not rejection:
        raise unfit(reply)
    reasons, common = [*filter(None, [approval, rejection])], place(given, PERSON, "gate")
    return announce(
        given, [ApprovalEntry(**common, approved=approval is not None, reasons=reasons)]
    )
