"""From a transcript to the fields of a result."""

import json
import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from moot.protocol import values
from moot.protocol.deliberation import Deliberation
from moot.protocol.phases import TITLES
from moot.protocol.points import credited, findings
from moot.protocol.steps import End
from moot.protocol.transcript import (
    AbsenceEntry,
    CallEntry,
    CritiqueEntry,
    DraftEntry,
    Entry,
    QuestionEntry,
    SkipEntry,
    evidence_in,
    usage_of,
)
from moot.protocol.wording import distinct
from moot.result import Absence, Dissent, Evidence, Requirement, Violation


def accounts(entries: Sequence[Entry], seconds: float) -> dict[str, Any]:
    """The fields that any transcript gives, finished or not."""
    absent: dict[str, str] = {}
    omitted: dict[str, list[str]] = {}
    found: dict[str, Any] = {"violations": [], "not_awaited": []}
    unseen: list[str] = []
    for entry in entries:
        if isinstance(entry, CallEntry):
            found["violations"] += [Violation(member=entry.sender, **it) for it in entry.violations]
            for note in entry.omitted:
                omitted.setdefault(note, []).append(entry.sender)
        match entry:
            case QuestionEntry(stage=None):
                found |= {"options": entry.options, "attachments": entry.attachments}
                found["requirement"] = entry.require and Requirement(option=entry.require)
                found["follows"], unseen = entry.follows, entry.omitted
            case AbsenceEntry(retried=False, part=None):
                absent[entry.sender] = entry.absent
            case SkipEntry():
                doing = TITLES[entry.phase].lower()
                why = f"Still {doing} when it could no longer change the winner."
                found["not_awaited"].append(Absence(member=entry.sender, reason=why))
            case CritiqueEntry():
                found["violations"] += [
                    Violation(member=member, reason=reason, outcome="flagged")
                    for member, reason in entry.flagged.items()
                ]
    return (
        found
        | _evidence(entries)
        | {
            "absent": [Absence(member=member, reason=reason) for member, reason in absent.items()],
            "omitted": unseen
            + [f"{', '.join(dict.fromkeys(who))}: {note}" for note, who in omitted.items()],
            "usage": usage_of(entries, seconds),
        }
    )


def _evidence(entries: Sequence[Entry]) -> dict[str, Any]:
    shares = [it.coverage for it in entries if isinstance(it, DraftEntry) and it.coverage]
    dropped = (
        f"{entry.sender} gave a quote that is not in the material, for: {it.text}"
        for entry in entries
        if isinstance(entry, CallEntry)
        for it in entry.findings
        if it.dropped_quote
    )
    return {
        "evidence": [Evidence(**dict(it)) for it in evidence_in(entries).values()],
        "unverified": distinct(dropped),
        # Rounded down, so that only all of it makes 1.
        "coverage": math.floor(1000 * fmean(shares)) / 1000 if shares else None,
    }


def conclusions(run: Deliberation, end: End) -> dict[str, Any]:
    """The fields of a deliberation that has come to its end."""
    fields = end.model_dump(exclude={"kind", "resume_at"}) | {"turns": run.turn}
    if end.status not in ("decided", "undecided"):
        return fields
    latest, is_alone = list(run.history[-1].values()), len(run.panel.drafters) == 1
    needs = (
        it.questions_for_others or [it.would_change_if or it.main_response]
        for it in latest
        if it.cannot_decide
    )
    fields |= {
        "tally": run.tally.standings(),
        "insights": distinct(insight for it in latest for insight in it.key_insights),
        "points": [] if is_alone or run.panel.jury else credited([], findings(run)),
        "missing": distinct(need for some in needs for need in some),
    }
    if end.decided_by in ("decider", "forced") and run.panel.decider:
        advised = {it.sender for it in run.every(CritiqueEntry)} & {
            it.name for it in run.panel.advisors
        }
        heard = advised | run.history[-1].keys()
        fields["not_consulted"] = [it for it in run.panel.decider.must_consult if it not in heard]
    if end.position and run.answer_type:
        drafts = [it.position for it in run.every(DraftEntry)]
        fields |= {
            "value": json.loads(end.position) if end.status == "decided" else None,
            "spread": values.spread(run.typed_answers),
            "field_support": {} if is_alone else values.field_support(end.position, drafts),
        }
    if end.position:
        return fields | _decision(run, end.position)
    return fields | {"answer": answer_of(run, None) if end.review else None}


def answer_of(run: Deliberation, position: str | None) -> str:
    """With no position, it is a lone member's account of why it can't decide."""
    if position:
        return run.case_for(position).main_response
    (it,) = run.history[-1].values()
    return it.main_response or " ".join([*it.questions_for_others, it.would_change_if])


def _decision(run: Deliberation, position: str) -> dict[str, Any]:
    case, holders = run.case_for(position), run.holders[position]
    fields: dict[str, Any] = {
        "answer": case.main_response,
        "unverified": [
            *_evidence(run.entries)["unverified"],
            *(
                f"The answer quotes words that are not in the material: {it}"
                for it in case.unsourced
            ),
        ],
        "would_change_if": case.would_change_if or None,
        "support": round(run.tally.drafts[position] / run.tally.received, 3),
        "chance": run.chances.get(position),
        "confidence": round(fmean(run.proposals[it].confidence for it in holders), 3),
        "open_questions": run.open_questions,
        "next_steps": distinct([case.next_action]),
        "dissent": [
            Dissent(
                member=member,
                position="Cannot decide" if it.cannot_decide else it.position,
                reason=it.rationale or it.main_response,
            )
            for member, it in run.history[-1].items()
            if member not in holders
        ],
    }
    if written := run.write_up_of(position):
        fields |= {
            "title": written.title or None,
            "open_questions": written.questions_for_others,
            "next_steps": written.next_steps,
            "rejected": [it for it in written.rejected if run.position_of(it.position) != position],
        }
        fields |= {"points": written.points} if written.points else {}
    return fields
