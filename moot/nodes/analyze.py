"""The analyze node: each member drafts alone."""

from moot.asking.members import MemberTask, ask_members
from moot.asking.node_context import NodeContext
from moot.prompts.composing import Assignment
from moot.prompts.proposals import answer_form
from moot.protocol.policy import Ask
from moot.protocol.replies import Draft
from moot.protocol.transcript import DraftEntry, Entry


async def analyze(context: NodeContext, step: Ask) -> list[Entry]:
    tasks = [
        MemberTask(
            Assignment(it, "analyze", answer_form(context.given, context.run, it, Draft)),
            lambda reply, common: [DraftEntry(**reply, **common)],
        )
        for it in map(context.run.panel.member, step.members)
    ]
    return await ask_members(context, step.turn, tasks)
