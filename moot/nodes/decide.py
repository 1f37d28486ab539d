"""The decide node: a person, the decider or the tally's leader ends a run that has no winner."""

from moot.asking.member import Fields
from moot.asking.members import MemberTask, ask_members
from moot.asking.node_context import NodeContext
from moot.asking.person import UnfitAnswerError, after_keyword, ask_person, chosen
from moot.asking.reporting import announce
from moot.panel import Member
from moot.prompts.composing import Assignment, Quote
from moot.prompts.forms import Form
from moot.prompts.proposals import cases, label_prefix, labelled, quoted
from moot.protocol.deliberation import Deliberation
from moot.protocol.policy import may_go_on
from moot.protocol.replies import Pick
from moot.protocol.steps import Ask
from moot.protocol.transcript import Entry, GuidanceEntry, PickEntry
from moot.result import Choice, Pause
from moot.state import place, stage_keys


async def decide(context: NodeContext, step: Ask) -> list[Entry]:
    given, run = context.given, context.run
    if run.has_person:
        return announce(given, [await _ask_person(context, step)])
    tasks = [_task(run, run.panel.member(it), step) for it in step.members]
    entries = await ask_members(context, step.turn, tasks)
    if any(isinstance(it, PickEntry) for it in entries):
        return entries
    leader, tied = run.tally.leader(run.seed)
    common = place(given, "moot", "decide", step.turn)
    pick = PickEntry(**common, position=leader, tied=tied, stop_reason=step.stop_reason)
    return entries + announce(given, [pick])


def _task(run: Deliberation, decider: Member, step: Ask) -> MemberTask:
    shown = labelled(label_prefix(run), run.shuffled(run.holders, "decide"))
    advice = [
        quoted(f"advice from the {run.panel.member(name).role}", run.proposals[name])
        for name in decider.must_consult
        if name in run.proposals
    ]
    tally = "\n".join(
        f"{label}: held by {len(run.holders[it])} of {run.tally.seats}; "
        f"beats {run.tally.wins(it)} of the other proposals head to head"
        for label, it in shown.items()
    )

    def record(reply: Fields, common: Fields) -> list[Entry]:
        why = {"reason": reply["reason"], "stop_reason": step.stop_reason}
        return [PickEntry(**common, **why, position=shown[reply["choice"]])]

    form = Form(Pick, {"choice": [*shown]}, labels=[*shown])
    material = [*cases(run, shown), *advice, Quote("tally", tally)]
    return MemberTask(Assignment(decider, "decide", form, material), record)


async def _ask_person(context: NodeContext, step: Ask) -> Entry:
    given, run = context.given, context.run
    standings, has_room = run.tally.standings(), may_go_on(run, context.budget)
    again = ", or `again: your guidance` for another turn" if has_room else ""
    asks = "The panel needs your decision."
    if step.stop_reason == "unsure":
        asks = f"The jury is only {max(run.chances.values(), default=0):.1%} sure."
    elif step.stop_reason == "far_apart":
        asks = "The members' numbers are far apart."
    pause = Pause(
        kind="decision",
        question=f"{asks} Which proposal do you pick?",
        expected=f"Reply with a number from 1 to {len(standings)} or a position's text{again}.",
        problem=context.problem,
        choices=[
            Choice(
                number=number,
                position=it.position,
                answer=run.case_for(it.position).main_response,
                members=it.members,
            )
            for number, it in enumerate(standings, 1)
        ],
        tally=standings,
        open_questions=run.open_questions,
        stage=stage_keys(given).get("stage"),
    )
    reply = await ask_person(pause, given, run.panel.guard)
    common = place(given, "person", "decide", step.turn)
    if (guidance := after_keyword(reply, "again")) is None:
        position = chosen(reply, [it.position for it in standings])
        return PickEntry(**common, position=position, stop_reason=step.stop_reason)
    if not has_room:
        raise UnfitAnswerError("The limits leave no room for another turn.")
    return GuidanceEntry(**common, guidance=guidance)
