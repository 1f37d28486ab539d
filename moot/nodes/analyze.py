"""The analyze node: each member drafts alone. A jury comes here once for each wave."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from moot.asking.members import MemberTask, ask_members
from moot.asking.node_context import NodeContext
from moot.asking.reading import cannot_draft_yet, read_parts
from moot.asking.reporting import announce
from moot.panel import Member
from moot.panel.tools import usable
from moot.prompts import instruction
from moot.prompts.composing import Assignment
from moot.prompts.proposals import answer_form
from moot.protocol.replies import Draft
from moot.protocol.steps import Ask
from moot.protocol.transcript import DraftEntry, Entry, SeatEntry
from moot.state import seat_entry

_NOT_FOR_JURORS = (
    "rationale",
    "key_insights",
    "would_change_if",
    "questions_for_others",
    "next_action",
)


async def analyze(context: NodeContext, step: Ask) -> list[Entry]:
    if step.phase == "read":
        return await read_parts(context, step.members)
    given, run = context.given, context.run
    members, seated = [*map(run.panel.member, step.members)], run.every(SeatEntry)
    jurors = [it for it in members if all(it.name != seat.sender for seat in seated)]
    seats = announce(given, (seat_entry(given, it) for it in jurors if run.panel.jury))
    tasks = [_task(context, it) for it in members]
    entries = await cannot_draft_yet(context, tasks) or await _drafts(context, step.turn, tasks)
    return seats + entries


async def _drafts(context: NodeContext, turn: int, tasks: Sequence[MemberTask]) -> list[Entry]:
    """A member with tools researches first."""
    members, attachments = [it.assignment.member for it in tasks], context.given["attachments"]
    if not any(usable(it.tools, bool(attachments)) for it in members):
        return await ask_members(context, turn, tasks)
    from moot.asking.research import Research
    from moot.tools.toolbox import Toolbox

    research = Research(context, members, toolbox := Toolbox(context.run.panel, attachments))
    tasks = [
        replace(task, research=partial(research.by, member))
        if usable(member.tools, bool(attachments))
        else task
        for task, member in zip(tasks, members, strict=True)
    ]
    try:
        return await ask_members(context, turn, tasks)
    finally:
        await toolbox.close()


def _task(context: NodeContext, member: Member) -> MemberTask:
    is_juror = context.run.panel.jury
    without: tuple[str, ...]
    without, notes = (_NOT_FOR_JURORS, [instruction("juror")]) if is_juror else ((), [])
    # Findings carry the quotes, which a debate and a requirement go by.
    if context.given["attachments"] and (context.run.require or context.run.panel.debate):
        without = tuple(it for it in without if it != "key_insights")
    form = answer_form(context.given, context.run, member, Draft, without=without)
    return MemberTask(
        Assignment(member, "analyze", form, notes=notes),
        lambda reply, common: [DraftEntry(**reply, **common)],
    )
