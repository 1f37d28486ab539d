"""The vote node: takes new ballots between the contenders, once they have revised."""

from moot.asking.member import Fields
from moot.asking.members import MemberTask, ask_members
from moot.asking.node_context import NodeContext
from moot.panel import Member
from moot.prompts.composing import Assignment
from moot.prompts.forms import Form
from moot.prompts.proposals import cases, label_prefix, labelled
from moot.protocol.replies import Ballot
from moot.protocol.steps import Ask
from moot.protocol.transcript import BallotEntry, Entry


async def vote(context: NodeContext, step: Ask) -> list[Entry]:
    run = context.run.before("vote")
    prefix = label_prefix(run)

    def task(voter: Member) -> MemberTask:
        shown = labelled(prefix, run.shuffled(run.finalists, "vote", voter.name))

        def record(reply: Fields, common: Fields) -> list[Entry]:
            ranking = [shown[label] for label in reply.pop("ranking")]
            return [BallotEntry(**reply, **common, ranking=ranking, labels=shown)]

        form = Form(Ballot, {"ranking": [*shown]}, labels=[*shown])
        return MemberTask(Assignment(voter, "vote", form, own=cases(run, shown)), record)

    return await ask_members(
        context, step.turn, [task(run.panel.member(it)) for it in step.members]
    )
