"""The synthesize node: each member revises, having read its critique and the other proposals."""

import re
from collections.abc import Iterator
from itertools import count

from moot.guards import roles
from moot.minutes import Minutes
from moot.nodes.consult import consult
from moot.nodes.errand import Errand, Fields
from moot.nodes.proposals import (
    agreed,
    cannot_decide,
    labelled,
    proposal_form,
    quoted,
)
from moot.nodes.quorum import too_few_replied
from moot.panel import Member, Panel
from moot.prompts.composing import Assignment, Quote
from moot.prompts.forms import Revision
from moot.state import Deliberation, Update


async def synthesize(panel: Panel, state: Deliberation) -> Update:
    minutes = Minutes(panel, state)
    before = minutes.before("synthesize")
    errands = revision_errands(before, before.present(panel.drafters))
    revisions = await consult(minutes, errands, minutes.turn)
    minutes = minutes.after(revisions)
    failure = too_few_replied(minutes, "synthesize", minutes.turn, panel.quorum)
    ending = failure or cannot_decide(minutes)
    if not ending and panel.reviewer and len(panel.drafters) == 1:
        ending = agreed(minutes, next(iter(minutes.holders)))
    return {"transcript": revisions, "ending": ending}


def revision_errands(minutes: Minutes, members: list[Member]) -> list[Errand]:
    shuffled, prefix = labelled(minutes, minutes.proposals, "synthesize"), _label_prefix(minutes)
    authors = {f"{prefix}{number}": it for number, it in enumerate(shuffled.values(), 1)}
    shared = [quoted(f"proposal {label}", minutes.proposals[it]) for label, it in authors.items()]
    if minutes.open_questions and len(minutes.panel.drafters) > 1:
        shared.append(Quote("open questions", "\n".join(minutes.open_questions)))
    shared += _guidance(minutes)
    return [_errand(minutes, member, authors, shared) for member in members]


def _label_prefix(minutes: Minutes) -> str:
    """Letters that make no label the subject already uses, so that no answer is taken for one."""
    positions = (it["position"] for proposals in minutes.history for it in proposals.values())
    subject = " ".join([minutes.state["brief"]["question"], *positions])
    taken = {found.upper() for found in re.findall(r"([A-Za-z]+)\d", subject)}
    return next(it for it in ("X" * length for length in count(1)) if it not in taken)


def _guidance(minutes: Minutes) -> Iterator[Quote]:
    for entry in minutes.replies("review", minutes.turn - 1):
        rating, explanation = entry["payload"]["rating"], entry["payload"]["explanation"]
        yield Quote("the reviewer's verdict", f"Rated {rating} of 5. {explanation}")
    said = [it["payload"]["guidance"] for it in minutes.transcript if "guidance" in it["payload"]]
    if any(said):
        yield Quote("guidance from the person who asked", "\n".join(filter(None, said)))


def _errand(
    minutes: Minutes, member: Member, authors: dict[str, str], shared: list[Quote]
) -> Errand:
    received = [
        entry["payload"]
        for entry in minutes.replies("critique", minutes.turn)
        if entry["receiver"] == member.name
    ]
    own = [Quote("a critique of your answer", it["critique"]) for it in received]
    flags = [
        Quote("a flag on your role", it["violation"]) for it in received if it.get("violation")
    ]
    notes = [f"Your own proposal is {label}." for label, it in authors.items() if it == member.name]
    notes += [
        f"Proposal {label} is from the {minutes.panel.member(it).role}, whom you must consult."
        for label, it in authors.items()
        if it in member.must_consult
    ]
    if flags:
        notes.append("Your proposal was flagged as out of role. If it was, correct that.")
    has_asked = member.asks_once and any(
        proposals[member.name]["questions_for_others"]
        for proposals in minutes.history
        if member.name in proposals
    )
    if has_asked:
        notes.append("You have asked your questions. Ask no more: state your assumptions.")

    def resolve(reply: Fields) -> Fields:
        if has_asked:
            reply["questions_for_others"] = []
        # Small models give the label of the proposal they mean in place of its position.
        label = reply["position"].removeprefix("Proposal ").removeprefix("proposal ").rstrip(".")
        if label in authors and not minutes.state["brief"]["options"]:
            reply["position"] = minutes.proposals[authors[label]]["position"]
        if author := authors.get(reply.get("adopt") or ""):
            taken = ("position", "main_response", "would_change_if", "next_action")
            reply |= {key: minutes.proposals[author][key] for key in taken}
            reply |= {"adopt": author, "cannot_decide": False}
        return reply

    # Taking over a proposal that is out of one's role would be a way round the role guard.
    adoptable = [
        label
        for label, author in authors.items()
        if author != member.name
        and not roles.violation(
            member, {**minutes.proposals[author], "action": None}, minutes.panel.detectors
        )
    ]
    form = proposal_form(minutes, member, Revision, adoptable)
    assignment = Assignment(member, "synthesize", form, shared, own + flags, notes)
    return Errand(assignment, resolve=resolve)
