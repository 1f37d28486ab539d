"""Cuts down what a small model reads of the discussion.

Reading takes most of its time, and shown several whole drafts, it copies one.
"""

import re
from dataclasses import replace
from typing import Any

from moot.models.local.measures import merged, shared
from moot.models.local.plans import OPENING, is_plan
from moot.prompts.composing import Assignment, Quote

CRITIC_WORDS = 50
_PROPOSAL = "proposal "
_UNREAD = (_PROPOSAL, "critique ", "findings", "open questions")


def weighs_plans(assignment: Assignment) -> bool:
    """Whether it is shown several proposals, and each was written as a plan."""
    drafts = [_draft(it) for it in (*assignment.shared, *assignment.own) if _is_proposal(it)]
    return len(drafts) > 1 and all(it.startswith(OPENING) for it in drafts)


def for_the_critic(assignment: Assignment, of_plans: bool) -> Assignment:
    """A plan by its position, which names its measures. Any other, with the end of its working."""

    def abridged(proposal: Quote) -> Quote:
        position, words = proposal.text.partition("\n")[0], _draft(proposal).split()
        ending = " ".join(["...", *words[-CRITIC_WORDS:]] if len(words) > CRITIC_WORDS else words)
        return Quote(proposal.title, position if of_plans else f"{position}\n{ending}")

    return replace(
        assignment, own=[abridged(it) if _is_proposal(it) else it for it in assignment.own]
    )


def for_the_writer(assignment: Assignment, as_plan: bool) -> Assignment:
    """The winning draft and what the others add, with no id or label for it to copy."""
    drafts = _drafts(assignment)
    notes = [it for it in assignment.notes if drafts.keys().isdisjoint(re.findall(r"\w+", it))]
    named = (it for it in re.findall(r"\w+", " ".join(assignment.notes)) if it in drafts)
    winner = drafts.pop(next(named))
    shown = [it for it in assignment.shared if not it.title.startswith(_UNREAD)]
    if as_plan:
        steps = (f"{n}. {it}" for n, it in enumerate(merged(winner, drafts.values()), 1))
        shown.append(Quote("measures", "\n".join(steps)))
        return replace(assignment, shared=shown, own=[], notes=notes)
    ideas = "\n".join(f"- {it}" for it in _findings(assignment).values())
    shown += [Quote("the best answer so far", winner), Quote("ideas", ideas)]
    own = [Quote("the conclusion", it.text) for it in assignment.own]
    return replace(assignment, shared=shown, own=own, notes=notes)


def worked_out(assignment: Assignment) -> dict[str, Any]:
    """The fields of a reply that code fills in for a small model."""
    if assignment.phase != "write_up" or not is_plan(assignment.form):
        return {}
    return {"points": shared(_drafts(assignment), _findings(assignment), assignment.form.question)}


def _drafts(assignment: Assignment) -> dict[str, str]:
    proposals = filter(_is_proposal, assignment.shared)
    return {it.title.removeprefix(_PROPOSAL): _draft(it) for it in proposals}


def _findings(assignment: Assignment) -> dict[str, str]:
    listed = "\n".join(it.text for it in assignment.shared if it.title == "findings")
    return dict(re.findall(r"(?ms)^(F\d+)\. (.*?)(?=\nF\d+\. |\Z)", listed))


def _is_proposal(quote: Quote) -> bool:
    return quote.title.startswith(_PROPOSAL)


def _draft(proposal: Quote) -> str:
    return proposal.text.partition("\n")[2]
