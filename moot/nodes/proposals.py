"""How proposals are asked for and shown, and the endings that follow from them alone."""

import random
from collections.abc import Iterable, Sequence
from string import ascii_uppercase
from typing import TypeVar

from moot.guards import roles
from moot.minutes import Minutes, Proposal
from moot.panel import Member
from moot.prompts.composing import Quote
from moot.prompts.forms import Draft, Form
from moot.state import Ending

T = TypeVar("T")
_LABELS = [*ascii_uppercase, *(f"A{letter}" for letter in ascii_uppercase)]


def labelled(minutes: Minutes, items: Iterable[T], *seed: object) -> dict[str, T]:
    """`items` under anonymous labels, in an order that a resumed run draws again."""
    shuffled = list(items)
    random.Random(f"{minutes.state['brief']['run_id']}{minutes.turn}{seed}").shuffle(shuffled)
    return dict(zip(_LABELS, shuffled, strict=False))


def quoted(title: str, proposal: Proposal) -> Quote:
    return Quote(title, f"Position: {proposal['position']}\n{proposal['main_response']}")


def proposal_form(
    minutes: Minutes, member: Member, reply: type[Draft], adoptable: Sequence[str] = ()
) -> Form:
    choices = {
        "position": minutes.state["brief"]["options"],
        "action": member.allowed_actions,
        "adopt": adoptable,
    }
    unused = {"action": not roles.is_restricted(member), "adopt": not adoptable}
    return Form(
        reply,
        {name: values for name, values in choices.items() if values},
        frozenset(name for name in unused if unused[name]),
        minutes.panel.limits.answer_words,
        minutes.state["brief"]["handover"].get("required_text", ()),
    )


def cannot_decide(minutes: Minutes) -> Ending | None:
    declined = len(minutes.history[-1]) - len(minutes.proposals)
    if 2 * declined <= len(minutes.panel.drafters) and minutes.proposals:
        return None
    ending: Ending = {"status": "undecided", "stop_reason": "cannot_decide"}
    if minutes.panel.reviewer and len(minutes.panel.drafters) == 1:
        # "I would need to know where you are" is still an answer to rate and show.
        (reply,) = minutes.history[-1].values()
        needs = [*reply["questions_for_others"], reply["would_change_if"]]
        ending["answer"] = reply["main_response"] or " ".join(needs)
    return ending


def agreed(minutes: Minutes, position: str) -> Ending:
    """The ending for a position that won the tally."""
    ending: Ending = {"status": "decided", "position": position, "stop_reason": "agreement"}
    if len(minutes.panel.drafters) == 1:
        return {**ending, "decided_by": "single"}
    return {**ending, "decided_by": "consensus" if minutes.is_unanimous else "vote"}
