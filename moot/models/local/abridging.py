"""Cuts down what a small model reads of the discussion.

Reading takes most of its time, and shown several whole drafts, it copies one.
"""

import re
from dataclasses import replace

from moot.models.local.plans import OPENING
from moot.prompts.composing import Assignment, Quote

_PROPOSAL = "proposal "
_UNREAD = (_PROPOSAL, "critique ", "open questions")


def weighs_plans(assignment: Assignment) -> bool:
    """Whether it is shown several proposals, and each was written as a plan."""
    drafts = [_draft(it) for it in (*assignment.shared, *assignment.own) if _is_proposal(it)]
    return len(drafts) > 1 and all(it.startswith(OPENING) for it in drafts)


def for_the_critic(assignment: Assignment) -> Assignment:
    """Each plan by its position, which names its measures."""
    own = [Quote(it.title, it.text.partition("\n")[0]) for it in assignment.own]
    return replace(assignment, own=own)


def for_the_writer(assignment: Assignment, with_draft: bool) -> Assignment:
    """Everyone's findings, and perhaps the winning draft, with no id or label for it to copy."""
    labels = {*assignment.form.labels}
    notes = [it for it in assignment.notes if labels.isdisjoint(re.findall(r"\w+", it))]
    chosen = {_PROPOSAL + it for it in re.findall(r"\w+", " ".join(assignment.notes))}
    shown = []
    for it in assignment.shared:
        if with_draft and it.title in chosen:
            shown.append(Quote("the best answer so far", _draft(it)))
        elif it.title == "findings":
            shown.append(Quote("ideas", re.sub(r"(?m)^F\d+\.", "-", it.text)))
        elif not it.title.startswith(_UNREAD):
            shown.append(it)
    own = [Quote("the conclusion", it.text) for it in assignment.own]
    return replace(assignment, shared=shown, own=own, notes=notes)


def _is_proposal(quote: Quote) -> bool:
    return quote.title.startswith(_PROPOSAL)


def _draft(proposal: Quote) -> str:
    return proposal.text.partition("\n")[2]
