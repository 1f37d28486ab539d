"""How a result was reached, how far to trust it, what it cost, and what stands below it."""

import re
from collections.abc import Iterator, Sequence

from moot.protocol.equality import fold
from moot.protocol.transcript import (
    BallotEntry,
    DraftEntry,
    NoteEntry,
    ReadingEntry,
    evidence_in,
    read,
)
from moot.result import Result, Standing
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
_OPENING = re.compile(r"(?:\*\*([^*\n]+)(?:\.\*\*|\*\*\.)|([^*\n]+?)\.)(?:\s+|$)")


def reasons(result: Result) -> str:
    """The answer as it stands below its position: less an opening that only says that again."""
    answer = result.answer or ""
    opening = None if result.is_format_1 else _OPENING.match(answer)
    is_repeat = opening and fold(opening[1] or opening[2]) == fold(result.position or "").rstrip(
        "."
    )
    return answer[opening.end() :] if opening and is_repeat else answer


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


def drawn_on(result: Result) -> str:
    """Counts the points that are not listed below the answer, as it states them."""
    kinds = [it.kind for it in result.points if it.in_answer]
    agreed, alone = kinds.count("agreed"), kinds.count("minority")
    found = f"{counted(agreed, 'finding')} that members shared, and {alone} that only one made"
    return f"The answer has {found}." if len(kinds) > 1 else ""


def cost(result: Result) -> str:
    usage = result.usage
    tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    price = "" if result.is_format_1 else f", {dollars(usage.cost)}"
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
        **(_format_1_findings(result) if result.is_format_1 else _findings(result)),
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
    return {
        "Spread": [
            f"From {it.low:,.15g} to {it.high:,.15g}, with a median of {it.median:,.15g}"
            for it in filter(None, [result.spread])
        ],
        "Support by field": [f"{name}: {it:.0%}" for name, it in result.field_support.items()],
        "Agreed": result.further("agreed"),
        "Disputed": result.further("disputed"),
        "Raised by one member": result.further("minority"),
        "Insights": [] if result.points or result.stages else result.insights,
        "Dissent": result.dissent_by_position(),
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
        head_to_head = _margins(result, it) if had_ballots else ""
        chance = "" if it.chance is None else f"; chance {it.chance:.1%}"
        about = f"{', '.join(it.members)}{head_to_head}{chance}"
        yield f"{counted(it.votes, 'vote')} ({about}): {it.position}"


def _margins(result: Result, standing: Standing) -> str:
    if result.is_format_1:
        margins = ", ".join(f"{margin:+d}" for margin in standing.margins.values())
        return margins and f"; head to head {margins}"
    margin = standing.margins.get(result.tally[0].position)
    if not margin:
        return "" if margin is None else "; level with the first on ballots"
    return f"; {counted(abs(margin), 'ballot')} {'ahead of' if margin > 0 else 'behind'} the first"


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
