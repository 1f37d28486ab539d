"""The analyze node: each member drafts alone."""

from moot.minutes import Minutes
from moot.nodes.consult import consult
from moot.nodes.critique import first_critiques
from moot.nodes.errand import Errand
from moot.nodes.head_start import HeadStart
from moot.nodes.proposals import agreed, cannot_decide, proposal_form
from moot.nodes.quorum import too_few_replied
from moot.panel import Member, Panel
from moot.prompts.composing import Assignment
from moot.prompts.forms import Draft
from moot.state import Deliberation, Ending, Update


async def analyze(panel: Panel, state: Deliberation) -> Update:
    minutes = Minutes(panel, state)
    # Told how to write a plan, a small model adds measures and costs to any answer or deliverable.
    task = "analyze_checked" if panel.reviewer or "stage" in state["brief"]["handover"] else None
    errands = [
        Errand(Assignment(member, "analyze", proposal_form(minutes, member, Draft), task=task))
        for member in panel.drafters
    ]
    ahead = HeadStart("critique", 1, _certain_critiques)
    drafts = await consult(minutes, errands, 0, ahead)
    minutes = minutes.after(drafts)
    failure = too_few_replied(minutes, "analyze", 0, panel.quorum)
    ending = failure or cannot_decide(minutes) or _early_exit(minutes)
    return {"transcript": drafts, "ending": ending, "head_start": ahead.begun}


def _certain_critiques(minutes: Minutes, critics: list[Member]) -> list[Errand]:
    """None until the drafts so far rule out every way of ending here."""
    panel, drafts = minutes.panel, len(minutes.proposals)
    if len(minutes.holders) < 2 or drafts < panel.quorum or 2 * drafts < len(panel.drafters):
        return []
    return first_critiques(minutes, critics)


def _early_exit(minutes: Minutes) -> Ending | None:
    panel = minutes.panel
    is_alone = len(panel.drafters) == 1
    if panel.advisors or not (panel.limits.early_exit or is_alone):
        return None
    if panel.authority == "decider" and not minutes.is_unanimous:
        return None
    all_present_agree = len(minutes.holders) == 1 and minutes.proposals == minutes.history[-1]
    winner = minutes.tally.winner() if all_present_agree else None
    return agreed(minutes, winner) if winner else None
