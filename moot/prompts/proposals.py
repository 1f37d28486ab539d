"""How proposals are shown to members, and the forms that ask for them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import TypeVar

from moot.panel import Member
from moot.prompts.composing import Quote
from moot.prompts.forms import Form
from moot.prompts.typed import AnswerType
from moot.protocol.deliberation import Deliberation
from moot.protocol.replies import ModelReply
from moot.protocol.transcript import Finding, GuidanceEntry, ProposalEntry, RatingEntry, evidence_in
from moot.state import RunInput

T = TypeVar("T")


def label_prefix(run: Deliberation) -> str:
    """Letters that make no label the subject already uses, so that no answer is taken for one."""
    said = (f"{it.position} {it.main_response}" for it in run.every(ProposalEntry))
    subject = " ".join([run.question, *run.options, *said])
    taken = {found.upper() for found in re.findall(r"\b([Xx]+)\d", subject)}
    return next(it for it in ("X" * length for length in count(1)) if it not in taken)


def labelled(prefix: str, items: Iterable[T]) -> dict[str, T]:
    return {f"{prefix}{number}": it for number, it in enumerate(items, 1)}


def quoted(title: str, proposal: ProposalEntry, findings: Iterable[str] = ()) -> Quote:
    position = proposal.position or "Cannot decide"
    return Quote(title, "\n".join([f"Position: {position}", proposal.main_response, *findings]))


def cases(run: Deliberation, shown: Mapping[str, str]) -> list[Quote]:
    """One proposal for each labelled position, so that nothing tells how many hold it."""
    return [quoted(f"proposal {label}", run.case_for(it)) for label, it in shown.items()]


def with_places(run: Deliberation, findings: Mapping[str, tuple[str, Sequence[str]]]) -> str:
    """A line for each labelled text, with the places of the quotes whose ids come with it."""
    evidence, lines = evidence_in(run.entries), []
    for label, (text, quotes) in findings.items():
        places = "; ".join(evidence[id].location for id in quotes)
        lines.append(f"{label}. {text} ({places})" if places else f"{label}. {text}")
    return "\n".join(lines)


def blocking_quote(run: Deliberation, held: Mapping[str, tuple[str, Finding]]) -> list[Quote]:
    texts = {label: (it.text, [*filter(None, [it.quote])]) for label, (_, it) in held.items()}
    return [Quote("blocking findings", with_places(run, texts))] if held else []


def guidance(run: Deliberation) -> Iterator[Quote]:
    """What a reviewer or a person has said that this turn must heed."""
    for it in run.every(RatingEntry):
        if it.turn == run.turn - 1:
            yield Quote("the reviewer's verdict", f"Rated {it.rating} of 5. {it.explanation}")
    if said := [it.guidance for it in run.every(GuidanceEntry) if it.guidance]:
        yield Quote("guidance from the person who asked", "\n".join(said))


def answer_form(
    given: RunInput,
    run: Deliberation,
    member: Member,
    reply: type[ModelReply],
    *,
    without: Iterable[str] = (),
    labels: Sequence[str] = (),
    adoptable: Sequence[str] = (),
) -> Form:
    choices = {"position": given["options"], "action": member.allowed_actions, "adopt": adoptable}
    is_restricted = member.allowed_actions or member.forbidden_actions
    unused = {*without, *["action"] * (not is_restricted), *["adopt"] * (not adoptable)}
    fields = reply.model_fields.keys()
    typed = AnswerType(run.answer_type, run.panel.answer_check) if run.answer_type else None
    return Form(
        reply,
        {name: values for name, values in choices.items() if values and name in fields},
        frozenset(unused & fields),
        run.panel.limits.answer_words,
        given["required_text"],
        labels=labels,
        question=given["question"],
        answer_type=typed if "position" in fields else None,
    )
