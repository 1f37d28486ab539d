"""How a result was reached, how far to trust it, what it cost, and what stands below it."""

from collections.abc import Iterator, Sequence

from moot.protocol.format1 import is_format_1
from moot.protocol.transcript import (
    BallotEntry,
    DraftEntry,
    NoteEntry,
    ReadingEntry,
    evidence_in,
    read,
)
from moot.result import Result
from moot.text import as_sentence, dollars

_DECIDED_BY = {
    "consensus": "consensus of every seat",
    "vote": "vote",
    "single": "a single member",
    "review": "review",
    "decider": "the decider, on the panel's advice",
    "forced": "the decider, as no position won",
    "rule": "the tally's leader, as no position won",
    "human": "a person",
}
_STOPPED_BY = {
    "loop": "the panel was repeating itself",
    "max_turns": "it reached its cap on turns",
    "budget": "its budget was spent",
    "cannot_decide": "most members could not decide",
    "unsure": "the jury was not sure enough",
    "far_apart": "most members' numbers were far apart",
}


def how(result: Result) -> str:
    """One line on how the run ended."""
    parts = [
        f"Decided by {_DECIDED_BY[result.decided_by]}"
        if result.decided_by
        else result.status.capitalize()
    ]
    if basis := result.partial_basis():
        parts[0] += f", {basis}"
    if result.tied:
        parts.append("a tie was drawn by lot")
    if result.turns and not result.stages:
        parts[0] += f", after {counted(result.turns, 'turn')}"
    if result.stop_reason in _STOPPED_BY:
        parts.append(_STOPPED_BY[result.stop_reason])
    return "; ".join(parts) + "."


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def trust(result: Result) -> str:
    """What the drafts say of the position, apart from any discussion. Empty for a lone member."""
    drafts = sum(isinstance(it, DraftEntry) for it in read(result.transcript))
    if result.support is None or result.stages or drafts < 2:
        return ""
    held = f"{round(result.support * drafts)} of {drafts} independent drafts held it."
    return f"{held} {result.chance_as_text()}".strip()


def cost(result: Result) -> str:
    usage = result.usage
    tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    price = "" if is_format_1(result) else f", {dollars(usage.cost)}"
    return f"{counted(usage.calls, 'call')}, {tokens}, {usage.seconds:.1f} s{price}"


def sections(result: Result) -> dict[str, list[str]]:
    """What stands below the answer, as plain lines under headings."""
    review = result.review
    notes = [it for it in read(result.transcript) if isinstance(it, NoteEntry)]
    found: dict[str, Sequence[str | None]] = {
        "Blocking": result.cited(result.requirement.blocking if result.requirement else ()),
        "Reason": [result.reason],
        "Review": [f"{review.rating}/5. {review.explanation}"] if review else [],
        "Stages": list(_stage_lines(result)),
        "Notes from a person": [f"To {it.to_stage}: {it.note}" for it in notes],
        **(_format_1_findings(result) if is_format_1(result) else _findings(result)),
        "Evidence": _other_evidence(result),
        "Not verified": result.unverified,
        "Absent": [f"{it.member}: {it.reason}" for it in result.absent],
        "Not awaited": [f"{it.member}: {it.reason}" for it in result.not_awaited],
        "Not consulted": result.not_consulted,
        "Out of role": [f"{it.member} ({it.outcome}): {it.reason}" for it in result.violations],
        "Not shown to members": result.omitted,
        "Follows": [result.follows and f"Run {result.follows}"],
        "Guard": ["The input was trusted, not screened."] if result.trusted_input else [],
    }
    filled = {title: [line for line in lines if line] for title, lines in found.items()}
    return {title: lines for title, lines in filled.items() if lines}


def _findings(result: Result) -> dict[str, Sequence[str | None]]:
    def points(kind: str) -> list[str]:
        return result.cited(it for it in result.points if it.kind == kind)

    return {
        "Spread": [
            f"From {it.low:,.15g} to {it.high:,.15g}, with a median of {it.median:,.15g}"
            for it in filter(None, [result.spread])
        ],
        "Support by field": [f"{name}: {it:.0%}" for name, it in result.field_support.items()],
        "Agreed": points("agreed"),
        "Disputed": points("disputed"),
        "Dissent": [it.as_text() for it in result.dissent],
        "Raised by one member": points("minority"),
        "Insights": [] if result.points or result.stages else result.insights,
        "Alternatives rejected": [
            f"{as_sentence(it.position)} {it.reason}" for it in result.rejected
        ],
        "Would change if": [result.would_change_if],
        "Missing": result.missing,
        "Open questions": [it for it in result.open_questions if it not in result.missing],
        "Next steps": result.next_steps,
        "Tally": [] if result.stages or len(result.tally) < 2 else list(_tally_lines(result)),
    }


def _other_evidence(result: Result) -> list[str]:
    """What no point shows, but for the passages that were only noted while reading."""
    entries = read(result.transcript) if result.evidence else []
    used = evidence_in(it for it in entries if not isinstance(it, ReadingEntry))
    points = [*result.points, *(result.requirement.blocking if result.requirement else ())]
    shown = {id for it in points for id in it.quotes}
    return [it.as_text() for id, it in used.items() if id not in shown]


def _format_1_findings(result: Result) -> dict[str, Sequence[str | None]]:
    return {
        "Would change if": [result.would_change_if],
        "Missing": result.missing,
        "Tally": [] if result.stages else list(_tally_lines(result)),
        "Dissent": [f"{it.member}: {it.position}" for it in result.dissent],
        "Insights": [] if result.stages else result.insights,
    }


def _tally_lines(result: Result) -> Iterator[str]:
    had_ballots = any(isinstance(it, BallotEntry) for it in read(result.transcript))
    for it in result.tally:
        margins = ", ".join(f"{margin:+d}" for margin in it.margins.values())
        head_to_head = f"; head to head {margins}" if had_ballots and margins else ""
        chance = "" if it.chance is None else f"; chance {it.chance:.1%}"
        about = f"{', '.join(it.members)}{head_to_head}{chance}"
        yield f"{counted(it.votes, 'vote')} ({about}): {it.position}"


def _stage_lines(result: Result) -> Iterator[str]:
    for stage in result.stages:
        line = f"{stage.name}: {stage.status}, {counted(stage.attempts, 'attempt')}"
        if (decision := stage.decision) and decision.decided_by not in (None, "single"):
            line += f"; decided by {_DECIDED_BY[decision.decided_by or '']}"
            line += ", with a tie drawn by lot" if decision.tied else ""
        if gate := stage.gate:
            verdict = (
                "self-approved"
                if gate.self_approved
                else "approved"
                if gate.approved
                else "refused"
            )
            line += f"; {verdict} by {gate.approver}. {' '.join(gate.reasons)}"
        yield line
