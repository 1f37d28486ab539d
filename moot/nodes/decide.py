"""The decide node: a person, the decider or the tally's leader ends a run that has no winner."""

from moot.answers import after_keyword, ask_person, chosen
from moot.errors import InputError
from moot.guards import budget
from moot.minutes import Minutes
from moot.nodes.consult import announce, consult
from moot.nodes.errand import Errand, Fields
from moot.nodes.proposals import labelled, quoted
from moot.panel import Member, Panel
from moot.prompts.composing import Assignment, Quote
from moot.prompts.forms import Form, Pick
from moot.result import Choice, DecidedBy, Pause
from moot.state import Deliberation, Ending, Message, Update, message


async def decide(panel: Panel, state: Deliberation) -> Update:
    minutes = Minutes(panel, state)
    if state["brief"]["ask_me"]:
        return await _by_person(minutes)
    can_pay = budget.spare_calls(minutes, "decide") > 0
    deciders = minutes.present([panel.decider]) if can_pay else []
    messages = await consult(minutes, [_errand(minutes, it) for it in deciders], minutes.turn)
    if messages and "position" in (pick := messages[-1]["payload"]):
        by: DecidedBy = "decider" if panel.authority == "decider" else "forced"
        ending: Ending = {**_decided(state, pick["position"], by), "reason": pick["reason"]}
    else:
        leader, tied = minutes.tally.leader(seed=state["brief"]["run_id"])
        ending = {**_decided(state, leader, "rule"), "tied": tied}
    return {"transcript": messages, "ending": ending}


def _decided(state: Deliberation, position: str, by: DecidedBy) -> Ending:
    stop = state["must_decide"] or "decision_required"
    return {"status": "decided", "position": position, "decided_by": by, "stop_reason": stop}


def _errand(minutes: Minutes, decider: Member) -> Errand:
    shown = labelled(minutes, minutes.holders, "decide")
    shared = [quoted(f"proposal {label}", minutes.write_up(it)) for label, it in shown.items()]
    shared += [
        quoted(f"advice from the {minutes.panel.member(name).role}", minutes.proposals[name])
        for name in decider.must_consult
        if name in minutes.proposals
    ]
    tally = "\n".join(
        f"{label}: held by {len(minutes.holders[it])} of {minutes.tally.seats}; "
        f"beats {minutes.tally.strength(it)[0]} of the other proposals head to head"
        for label, it in shown.items()
    )

    def resolve(reply: Fields) -> Fields:
        return reply | {"position": shown[reply["choice"]], "labels": shown}

    form = Form(Pick, {"choice": list(shown)})
    assignment = Assignment(decider, "decide", form, [*shared, Quote("tally", tally)])
    return Errand(assignment, resolve=resolve)


async def _by_person(minutes: Minutes) -> Update:
    state, brief = minutes.state, minutes.state["brief"]
    try:
        said = await _hear(minutes)
    except InputError as problem:
        return {"problem": str(problem)}
    position = said["payload"].get("position")
    ending = _decided(state, position, "human") if position else None
    return {"transcript": announce(brief, said), "ending": ending, "problem": None}


async def _hear(minutes: Minutes) -> Message:
    brief, turn, standings = minutes.state["brief"], minutes.turn, minutes.tally.standings()
    may_go_on = turn < minutes.panel.limits.max_turns and budget.affords_turn(minutes)
    again = ", or `again: your guidance` for another turn" if may_go_on else ""
    pause = Pause(
        kind="decision",
        question="The panel needs your decision. Which proposal do you pick?",
        expected=f"Reply with a number from 1 to {len(standings)} or a position's text{again}.",
        problem=minutes.state["problem"],
        choices=[
            Choice(
                number=number,
                position=it.position,
                answer=minutes.write_up(it.position)["main_response"],
                members=it.members,
            )
            for number, it in enumerate(standings, 1)
        ],
        tally=standings,
        open_questions=minutes.open_questions,
        stage=brief["handover"].get("stage"),
    )
    reply = await ask_person(pause, brief, minutes.panel.guard)
    if (guidance := after_keyword(reply, "again")) is None:
        position = chosen(reply, [it.position for it in standings])
        return message(brief, "vote", "person", phase="decide", turn=turn, position=position)
    if not may_go_on:
        raise InputError("The limits leave no room for another turn.")
    return message(brief, "task_proposal", "person", phase="decide", turn=turn, guidance=guidance)
