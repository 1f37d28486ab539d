"""Puts one phase's assignments to the members, each as a checkpointed task of its own."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial

from langgraph.config import get_config

from moot.asking.member import Fields
from moot.asking.node_context import NodeContext
from moot.asking.overflow import overflowed
from moot.asking.quoting import CheckedCall
from moot.asking.reporting import emit
from moot.bridge import checkpointed
from moot.errors import (
    BudgetError,
    CallError,
    DocumentsTooLongError,
    MaxCostError,
    SetupError,
    UnusableReplyError,
)
from moot.models.call import Allowance
from moot.prompts.composing import Assignment
from moot.protocol.late_replies import is_settled, late_after
from moot.protocol.planned_calls import reserved
from moot.protocol.steps import Calls
from moot.protocol.transcript import (
    AbsenceEntry,
    Entry,
    Message,
    SkipEntry,
    read,
    usage_of,
    write,
)
from moot.state import place


@dataclass(frozen=True)
class MemberTask:
    assignment: Assignment
    record: Callable[[Fields, Fields], Sequence[Entry]]
    """Takes the reply and the fields common to all entries, and gives the entries."""
    research: Callable[[Allowance, float], Awaitable[list[Entry]]] | None = None
    """Comes first, and spends from the same dollars. It announces its own entries."""


async def ask_members(context: NodeContext, turn: int, tasks: Sequence[MemberTask]) -> list[Entry]:
    """Every member's entries, in the order of `tasks`, however they arrive."""
    if not tasks:
        return []
    phase, members = tasks[0].assignment.phase, [it.assignment.member for it in tasks]
    names = list(dict.fromkeys(it.name for it in members))
    emit(context.given, "phase", phase=phase, turn=turn, members=names)
    calls: Calls = [(phase, it) for it in members]
    spare, shares = context.budget.shares(calls, reserved(context.run, phase))
    if flush := get_config()["configurable"].get("moot_flush"):
        await flush()  # A run that can't be stored, or is no longer ours, buys nothing more.
    allowance, give_up = Allowance(spare), asyncio.Event()

    async def announced(started: Awaitable[list[Message]]) -> list[Entry]:
        entries = read(messages := await started)
        for entry, message in zip(entries, messages, strict=True):
            if entry.phase != "research":
                emit(context.given, "message", message=message)
        return entries

    replies = {}
    for task, member, share in zip(tasks, members, shares, strict=True):
        work = partial(_work, context, task, turn, allowance, share, give_up)
        started = checkpointed(f"{phase}:{member.name}", work)
        replies[asyncio.create_task(announced(started))] = member
    try:
        began, waiting, patience = time.monotonic(), set(replies), None
        while waiting:
            done, waiting = await asyncio.wait(
                waiting, timeout=patience, return_when=asyncio.FIRST_COMPLETED
            )
            if any(isinstance(it.exception(), MaxCostError) for it in done):
                await asyncio.wait(replies)  # The others are paid for, and a resume reuses them.
            heard = [entry for it in replies if it.done() for entry in it.result()]
            late = [replies[it] for it in waiting]
            left = late_after(context.run, heard, late) - (time.monotonic() - began)
            patience = left if left > 0 else None
            if waiting and (left <= 0 or not done):
                patience = None
                if is_settled(context.run.after(heard), phase, late):
                    give_up.set()
        return [entry for it in replies for entry in it.result()]
    finally:
        for reply in replies:
            if not (reply.cancel() or reply.cancelled()):
                reply.exception()  # Only the first is raised, and asyncio would log the others.


async def _work(
    context: NodeContext,
    task: MemberTask,
    turn: int,
    allowance: Allowance,
    max_cost: float,
    give_up: asyncio.Event,
) -> list[Message]:
    if not task.research:
        return await _hear(context, task, turn, allowance, max_cost, give_up)
    found = await task.research(allowance, max_cost)
    context, left = context.knowing(found), max_cost - usage_of(found).cost
    return write(found) + await _hear(context, task, turn, allowance, left, give_up)


async def _hear(
    context: NodeContext,
    task: MemberTask,
    turn: int,
    allowance: Allowance,
    max_cost: float,
    give_up: asyncio.Event,
) -> list[Message]:
    given, panel, assignment = context.given, context.run.panel, task.assignment
    common = place(given, assignment.member.name, assignment.phase, turn)
    common["id"] = secrets.token_hex(8)  # A member may be asked again, after a failure or a crash.
    options = call_options(context, common, max_cost)
    if get_config()["configurable"].get("live_text") and not assignment.part:
        about = {"member": assignment.member.name, "phase": assignment.phase, "turn": turn}
        options["on_text"] = lambda at, text: emit(given, "text", **about, offset=at, text=text)
    call = CheckedCall(given, panel, assignment, allowance, options, context=context, turn=turn)
    replying, giving_up = asyncio.create_task(call.reply()), asyncio.create_task(give_up.wait())
    try:
        await asyncio.wait([replying, giving_up], return_when=asyncio.FIRST_COMPLETED)
    finally:
        giving_up.cancel()
        if replying.cancel():
            await asyncio.wait([replying])
    if replying.cancelled():
        return write([SkipEntry(**common, **call.account)])
    try:
        reply = replying.result()
    except DocumentsTooLongError as error:
        return write([overflowed(given, error, common | call.account)])
    except (CallError, SetupError) as error:
        if isinstance(error, BudgetError) and panel.limits.stop_at_max_cost:
            options["on_usage"](call.account["usage"])  # No entry will hold its final cost.
            raise MaxCostError from None
        # A part that can't be read is no reason to go without the rest, or without the draft.
        lasting = getattr(error, "lasting", True) and not assignment.part
        absence = {"absent": str(error), "lasting": lasting}
        absence["answered"] = isinstance(error, UnusableReplyError | BudgetError)
        return write([AbsenceEntry(**common, **call.account, **absence)])
    return write(task.record(reply, common | call.account))


def call_options(context: NodeContext, common: Fields, max_cost: float) -> Fields:
    """How the call behind the entry with these `common` fields is traced, bounded and reported."""
    about: Fields = {"member": common["sender"], "phase": common["phase"], "turn": common["turn"]}
    labels = about | {"moot_run_id": context.given["run_id"], "panel": context.run.panel.name}
    # Raw JSON is of no use in LangGraph's `messages` stream; text goes out as `text` events.
    tags = [*(f"{name}:{value}" for name, value in labels.items()), "nostream"]
    report = partial(emit, context.given, **about)
    return {
        "config": {"run_name": about["member"], "metadata": labels, "tags": tags},
        "max_cost": max_cost,
        "on_wait": lambda why, seconds: report("wait", reason=why, seconds=round(seconds, 1)),
        "on_usage": lambda usage: report("request", id=common["id"], usage=usage.model_dump()),
    }
