"""The vote node: counts positions, takes ballots where they can matter, and finds the exit."""

from moot.guards import budget
from moot.guards.loops import is_looping
from moot.minutes import Minutes
from moot.nodes.consult import consult, emit
from moot.nodes.errand import Errand, Fields
from moot.nodes.proposals import agreed, labelled, quoted
from moot.nodes.quorum import too_few_reachable
from moot.panel import Member, Panel
from moot.prompts.composing import Assignment
from moot.prompts.forms import Ballot, Form
from moot.result import StopReason
from moot.state import Deliberation, Update

# With fewer, each pair of proposals would be settled by one member.
FEWEST_FOR_BALLOTS = 4


async def vote(panel: Panel, state: Deliberation) -> Update:
    minutes = Minutes(panel, state)
    ballots = await consult(minutes, _ballots(minutes), minutes.turn)
    minutes = minutes.after(ballots)
    winner = minutes.tally.winner()
    if not winner and (failure := too_few_reachable(minutes, "vote", minutes.turn)):
        return {"transcript": ballots, "ending": failure}
    tally = [standing.model_dump() for standing in minutes.tally.standings()]
    emit(state["brief"], "tally", turn=minutes.turn, tally=tally)
    if winner and (panel.authority == "tally" or minutes.is_unanimous):
        return {"transcript": ballots, "ending": agreed(minutes, winner), "must_decide": None}
    stop = "decision_required" if winner else _stop_reason(minutes)
    return {"transcript": ballots, "must_decide": stop}


def _ballots(minutes: Minutes) -> list[Errand]:
    present = minutes.present(minutes.panel.drafters)
    if minutes.state["brief"]["options"] or len(present) < FEWEST_FOR_BALLOTS:
        return []
    if minutes.tally.winner():
        return []
    errands = [errand for voter in present if (errand := _ballot(minutes, voter))]
    return errands if budget.affords(minutes, len(errands)) else []


def _ballot(minutes: Minutes, voter: Member) -> Errand | None:
    others = [position for position, names in minutes.holders.items() if voter.name not in names]
    if len(others) < 2:
        return None
    shown = labelled(minutes, others, "vote", voter.name)

    def resolve(reply: Fields) -> Fields:
        return reply | {"ranking": [shown[label] for label in reply["ranking"]], "labels": shown}

    own = [quoted(f"proposal {label}", minutes.write_up(it)) for label, it in shown.items()]
    form = Form(Ballot, {"ranking": list(shown)})
    return Errand(Assignment(voter, "vote", form, own=own), resolve=resolve)


def _stop_reason(minutes: Minutes) -> StopReason | None:
    """Why there will be no further turn, if there won't."""
    limits = minutes.panel.limits
    someone_decides = minutes.panel.decider or minutes.state["brief"]["ask_me"]
    was_cut_short = not minutes.replies("synthesize", minutes.turn)
    if was_cut_short or not budget.affords_turn(minutes):
        return "budget"
    if is_looping(minutes):
        return "loop"
    if someone_decides and minutes.turn >= limits.decision_required_after:
        return "decision_required"
    return "max_turns" if minutes.turn >= limits.max_turns else None
