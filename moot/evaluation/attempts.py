"""From runs to one arm's answer to one question. Every arm is scored by `_attempt`."""

from collections.abc import Sequence
from typing import Any

from moot.evaluation.report import Attempt, Stance
from moot.evaluation.scoring import LabelledQuestion
from moot.protocol.transcript import AbsenceEntry, DraftEntry, ProposalEntry, read, usage_of
from moot.result import Result, Usage
from moot.runs.job import is_lost

Waves = Sequence[Sequence[Result]]
"""The runs that an answer took. Those of one wave are in flight together."""


def plain_vote(question: LabelledQuestion, results: Sequence[Result]) -> Attempt:
    """The commonest answer of these runs, which may be one. A run without a decision abstains."""
    held = [it.position for it in results if it.status == "decided" and it.position is not None]
    statuses = [it.status for it in results]
    status = "decided" if held else "undecided" if "undecided" in statuses else statuses[0]
    counted = _counted(question, held, len(results), results[0].run_id)
    return _attempt(question, [results], status=status, **counted)


def decision(question: LabelledQuestion, result: Result, waves: Waves) -> Attempt:
    position = result.position if result.status == "decided" else None
    fields = {"position": position, "support": result.support if position else None}
    stances = _stances(question, result)
    return _attempt(question, waves, status=result.status, members=stances, **fields)


def vote_of_drafts(question: LabelledQuestion, result: Result, waves: Waves) -> Attempt:
    """What a panel's members would have decided with no discussion."""
    drafts = [it for it in read(result.transcript) if isinstance(it, DraftEntry)]
    held = [it.position for it in drafts if not it.cannot_decide]
    status = "decided" if held else "undecided" if drafts else result.status
    counted = _counted(question, held, len(drafts), result.run_id)
    seconds = max((it.usage.seconds for it in drafts if it.usage), default=0)
    usage = usage_of(drafts, seconds) if len(waves) == 1 else _cost(waves)
    return _attempt(question, waves, status=status, usage=usage, **counted)


def _counted(
    question: LabelledQuestion, held: Sequence[str], asked: int, seed: str
) -> dict[str, Any]:
    if not held:
        return {"position": None}
    votes = max(map(len, question.groups(held)))
    return {"position": question.majority(held, seed), "support": round(votes / asked, 3)}


def _attempt(question: LabelledQuestion, waves: Waves, **fields: Any) -> Attempt:
    results = sorted((it for wave in waves for it in wave), key=lambda it: not is_lost(it))
    faults = (it.as_text() if it.blocked else it.error for it in results)
    return Attempt(
        **{"usage": _cost(waves)} | fields,
        right=question.is_right(fields["position"]),
        run_ids=[it.run_id for it in results],
        failed_runs=sum(it.status == "failed" for it in results),
        lost=is_lost(results[0]),
        error=next(filter(None, faults), None),
    )


def _cost(waves: Waves) -> Usage:
    """Calls lost to a fault that has since been mended, such as a bad key, are not the arm's."""
    entries = (entry for wave in waves for it in wave for entry in read(it.transcript))
    kept = [it for it in entries if not (isinstance(it, AbsenceEntry) and it.retried)]
    return usage_of(kept, seconds=sum(max(it.usage.seconds for it in wave) for wave in waves))


def _stances(question: LabelledQuestion, result: Result) -> dict[str, Stance]:
    history: dict[str, list[bool]] = {}
    for entry in read(result.transcript):
        if isinstance(entry, ProposalEntry):
            position = None if entry.cannot_decide else entry.position
            history.setdefault(entry.sender, []).append(question.is_right(position))
    return {name: Stance(first=right[0], last=right[-1]) for name, right in history.items()}
