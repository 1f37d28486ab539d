"""The critique node: each member checks and ranks every proposal, or the reviewer rates one."""

from moot.asking.member import Fields
from moot.asking.members import MemberTask, ask_members
from moot.asking.node_context import NodeContext
from moot.guards import roles
from moot.panel import Member
from moot.prompts.composing import Assignment, Quote
from moot.prompts.forms import Form
from moot.prompts.proposals import blocking_quote, cases, guidance, label_prefix, labelled
from moot.protocol.deliberation import Deliberation
from moot.protocol.replies import Critique, Rating
from moot.protocol.requirement import blocking_findings
from moot.protocol.steps import Ask
from moot.protocol.summary import answer_of
from moot.protocol.transcript import BallotEntry, CritiqueEntry, Entry, RatingEntry


async def critique(context: NodeContext, step: Ask) -> list[Entry]:
    run = context.run.at(step.turn).before(step.phase)
    members, prefix = map(run.panel.member, step.members), label_prefix(run)
    if step.phase == "review":
        tasks = [_review(run, it, step.position) for it in members]
    else:
        tasks = [_critique(run, it, labelled(prefix, run.shown_to(it))) for it in members]
    return await ask_members(context, step.turn, tasks)


def _critique(run: Deliberation, critic: Member, shown: dict[str, str]) -> MemberTask:
    authors = {label: run.panel.member(run.holders[it][0]) for label, it in shown.items()}
    bound = {label: it for label, it in authors.items() if roles.is_restricted(it)}
    blocking = labelled("B", run.shuffled(blocking_findings(run.entries), "blocking"))
    held = [label for label, (member, _) in blocking.items() if member == critic.name]
    choices = {
        "withdrawn": held,
        "same_conclusion": [*shown] if len(shown) > 1 and run.is_in_prose else [],
        "out_of_role": [*bound],
        "ranking": [*shown] if len(shown) > 1 and not critic.advisor else [],
    }
    unused = frozenset(name for name in choices if not choices[name])
    form = Form(Critique, {name: it for name, it in choices.items() if it}, unused, labels=[*shown])

    def record(reply: Fields, common: Fields) -> list[Entry]:
        said = CritiqueEntry(
            **common,
            critique=reply["critique"],
            labels=shown,
            key_insights=reply["key_insights"],
            withdrawn=[blocking[label][1] for label in reply.get("withdrawn", ())],
            same_conclusion=[
                [shown[label] for label in same] for same in reply.get("same_conclusion", ())
            ],
            flagged={
                bound[
                    label
                ].name: f"A critic found it out of role: it {roles.bounds(bound[label])}."
                for label in reply.get("out_of_role", ())
            },
        )
        if "ranking" not in reply:
            return [said]
        same_place = said.model_dump(include={"sender", "phase", "turn", "stage", "attempt"})
        ranking = [shown[label] for label in reply["ranking"]]
        return [said, BallotEntry(**same_place, id=f"{said.id}/1", ranking=ranking, labels=shown)]

    notes = [f"The author of {label} {roles.bounds(it)}." for label, it in bound.items()]
    notes += [f"Of the blocking findings, yours are: {', '.join(held)}."] if held else []
    shared = [*blocking_quote(run, blocking), *guidance(run)]
    assignment = Assignment(critic, "critique", form, shared, cases(run, shown), notes)
    return MemberTask(assignment, record)


def _review(run: Deliberation, reviewer: Member, position: str | None) -> MemberTask:
    author = run.holders[position][0] if position else run.panel.drafters[0].name
    answer = Quote("the answer", answer_of(run, position))
    return MemberTask(
        Assignment(reviewer, "review", Form(Rating), own=[answer]),
        lambda reply, common: [RatingEntry(**reply, **common, receiver=author)],
    )
