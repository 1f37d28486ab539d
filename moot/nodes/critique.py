"""The critique node: members critique each other in a ring, or the reviewer rates the answer."""

from collections.abc import Iterator
from functools import partial

from moot.guards import roles
from moot.minutes import Minutes
from moot.nodes.consult import consult
from moot.nodes.errand import Errand
from moot.nodes.head_start import HeadStart
from moot.nodes.quorum import too_few_reachable
from moot.nodes.review import review
from moot.nodes.synthesize import revision_errands
from moot.panel import Member, Panel
from moot.prompts.composing import Assignment, Quote
from moot.prompts.forms import Critique, Form
from moot.state import Deliberation, Update


async def critique(panel: Panel, state: Deliberation) -> Update:
    minutes = Minutes(panel, state)
    if ending := state["ending"]:
        return await review(minutes, ending)
    turn = minutes.turn + 1
    errands = [_errand(minutes, critic, author) for critic, author in _pairs(minutes, turn)]
    ahead = HeadStart("synthesize", turn, partial(_certain_revisions, errands, turn))
    critiques = await consult(minutes, errands, turn, ahead)
    ending = too_few_reachable(minutes.after(critiques), "critique", turn)
    return {"transcript": critiques, "turn": turn, "ending": ending, "head_start": ahead.begun}


def first_critiques(minutes: Minutes, critics: list[Member]) -> list[Errand]:
    """In the first turn each critiques the next seat, whatever becomes of the other drafts."""
    seats = minutes.panel.drafters
    return [
        _errand(minutes, critic, author)
        for critic, author in zip(seats, _rotated(seats, 1), strict=True)
        if critic in critics and author.name in minutes.proposals
    ]


def _pairs(minutes: Minutes, turn: int) -> Iterator[tuple[Member, Member]]:
    """Each critic, with the author whose proposal it gets."""
    ring = minutes.present(minutes.panel.drafters)
    authors = [member for member in ring if member.name in minutes.proposals]
    if len(authors) > 1:
        shift = 1 + (turn - 1) % (len(ring) - 1)
        for place, critic in enumerate(ring):
            onward = _rotated(ring, place + shift)
            yield critic, next(it for it in onward if it in authors and it is not critic)
    for place, advisor in enumerate(minutes.present(minutes.panel.advisors) if authors else []):
        yield advisor, _rotated(authors, place + turn)[0]


def _rotated(members: list[Member], by: int) -> list[Member]:
    return members[by % len(members) :] + members[: by % len(members)]


def _certain_revisions(
    critiques: list[Errand], turn: int, minutes: Minutes, members: list[Member]
) -> list[Errand]:
    """A revision needs its own critiques, and enough of the others to make a quorum."""
    heard = {entry["sender"] for entry in minutes.replies("critique", turn)}
    if sum(member.name in heard for member in minutes.panel.drafters) < minutes.panel.quorum:
        return []
    waiting = {errand.receiver for errand in critiques if errand.sender not in heard}
    if not (ready := [member for member in members if member.name not in waiting]):
        return []
    return revision_errands(Minutes(minutes.panel, {**minutes.state, "turn": turn}), ready)


def _errand(minutes: Minutes, critic: Member, author: Member) -> Errand:
    proposal = minutes.proposals[author.name]
    lines = [f"Position: {proposal['position']}", proposal["main_response"]]
    lines += [f"- {insight}" for insight in proposal["key_insights"]]
    lines.append(f"First step: {proposal['next_action']}")
    lines.append(f"Would change if: {proposal['would_change_if']}")
    is_bound = roles.is_restricted(author)
    # A closed list, since small models fill a free field with whatever else they dislike.
    flags = {"violation": author.forbidden_actions or ["an action outside its role"]}
    form = Form(Critique, flags) if is_bound else Form(Critique, without=frozenset(flags))
    assignment = Assignment(
        critic,
        "critique",
        form,
        own=[Quote("a colleague's answer", "\n".join(lines))],
        notes=[f"Your colleague {roles.bounds(author)}."] if is_bound else [],
    )
    return Errand(assignment, receiver=author.name)
