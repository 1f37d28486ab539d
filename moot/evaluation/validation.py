"""How a calibration does on questions that it was not fitted on."""

import math
import random
from collections.abc import Sequence
from statistics import fmean

from pydantic import Field

from moot.evaluation.fitting import Costs, Rows, fit, surest_record
from moot.evaluation.replaying import AnsweredQuestion, Replayed, calibration_error, replay
from moot.evaluation.statistics import mcnemar_p, wilson_interval
from moot.panel import Member, model_name
from moot.panel.calibration import FEWEST_DRAFTS, Calibration, traits
from moot.protocol.calibration import chances
from moot.result import Record

FOLDS = 5
LEVELS = (0.8, 0.9, 0.95, 0.99)
# A member must raise the mean log chance of the outcome by this much to count as adding something.
_LEAST_GAIN = 0.002


class Performance(Record):
    """For each question, on average."""

    accuracy: float
    calls: float
    cost: float


class WeighedMember(Performance):
    name: str
    model: str
    weight: float
    adds_nothing: bool = Field(description="The tally does as well without it.")


class SureLevel(Record):
    sure: float
    decided: float = Field(description="The share of the questions.")
    accuracy: float | None = Field(description="Among those decided.")
    interval: tuple[float, float] | None
    calls: float
    cost: float


class CalibrationReport(Record):
    questions: int
    left_out: list[str] = Field(default=[], description="Where, and why, a draft was lost.")
    members: list[WeighedMember] = Field(description="In the order of asking.")
    best_member: str
    best: Performance
    vote: Performance
    fitted: Performance
    p_value: float = Field(description="Of the fitted tally against the best member.")
    calibration_error: float
    surest: tuple[int, int] = Field(description="Of the surest questions: right, and in all.")
    levels: list[SureLevel]
    advice: list[str] = Field(default=[])
    calibration: Calibration


def validate(
    rows: Rows, members: Sequence[Member], costs: Costs, sure: float | None = None
) -> CalibrationReport:
    """Each question is scored by a tally that was fitted without it."""
    calibration, folds = fit(rows, members, costs), _folds(rows)
    fits = [(fit(known, members, costs), unseen) for known, unseen in folds]

    def replayed(level: float | None) -> list[Replayed]:
        if level and level > calibration.ceiling:
            # The file will decide nothing here, though a fold's own fit might.
            return [replay(calibration, row, level) for row in rows]
        return [replay(fitted, row, level) for fitted, unseen in fits for row in unseen]

    runs = replayed(None)
    best = _best(rows, members, costs)  # Picked with hindsight, so the tally is never flattered.
    alone = [Replayed(row.is_right(best), 0, (best,)) for _, unseen in folds for row in unseen]
    outcomes = [(ours.is_right, its.is_right) for ours, its in zip(runs, alone, strict=True)]
    idle, by_name = _idle(rows, members), {it.name: it for it in members}
    return CalibrationReport(
        questions=len(rows),
        members=[
            WeighedMember(
                name=it.member,
                model=model_name(by_name[it.member].model),
                weight=it.weight,
                adds_nothing=it.member in idle,
                accuracy=fmean(row.is_right(it.member) for row in rows),
                calls=fmean(it.member in run.asked for run in runs),
                cost=costs[it.member],
            )
            for it in calibration.weights
        ],
        best_member=best,
        best=_performance(alone, costs),
        vote=Performance(
            accuracy=fmean(row.plain_vote for row in rows),
            calls=len(members),
            cost=sum(costs.values()),
        ),
        fitted=_performance(runs, costs),
        p_value=mcnemar_p(outcomes.count((True, False)), outcomes.count((False, True))),
        calibration_error=calibration_error(runs),
        surest=surest_record(calibration, rows),
        levels=[_level(it, replayed(it), costs) for it in sorted({*LEVELS, sure or LEVELS[0]})],
        calibration=calibration,
    )


def _folds(rows: Rows) -> list[tuple[Rows, Rows]]:
    """Pairs of questions to fit on and to test on. Each question is tested once."""
    mixed = random.Random(0).sample(list(rows), len(rows))
    return [
        ([row for n, row in enumerate(mixed) if n % FOLDS != fold], mixed[fold::FOLDS])
        for fold in range(FOLDS)
    ]


def _best(rows: Rows, members: Sequence[Member], costs: Costs) -> str:
    names = (it.name for it in members)
    return max(names, key=lambda name: (sum(row.is_right(name) for row in rows), -costs[name]))


def _performance(runs: Sequence[Replayed], costs: Costs) -> Performance:
    return Performance(
        accuracy=fmean(it.is_right for it in runs),
        calls=fmean(len(it.asked) for it in runs),
        cost=fmean(sum(costs[name] for name in it.asked) for it in runs),
    )


def _level(sure: float, runs: Sequence[Replayed], costs: Costs) -> SureLevel:
    right, whole = [it.is_right for it in runs if it.chance >= sure], _performance(runs, costs)
    return SureLevel(
        sure=sure,
        decided=len(right) / len(runs),
        accuracy=fmean(right) if right else None,
        interval=wilson_interval(sum(right), len(right)) if right else None,
        calls=whole.calls,
        cost=whole.cost,
    )


def _idle(rows: Rows, members: Sequence[Member]) -> set[str]:
    """Members that can go together: each is judged without those already found idle."""
    kept, (right, foresight) = list(members), _with_all_heard(rows, members)
    kinds = [traits(it) for it in members]
    for member in sorted(members, key=lambda it: sum(row.is_right(it.name) for row in rows)):
        is_sample = isinstance(member.model, str) and kinds.count(traits(member)) > 1
        if len(kept) > FEWEST_DRAFTS and not is_sample:
            others = [it for it in kept if it is not member]
            right_without, foresight_without = _with_all_heard(rows, others)
            if right_without >= right and foresight_without > foresight - _LEAST_GAIN:
                kept = others
    return {it.name for it in members} - {it.name for it in kept}


def _with_all_heard(rows: Rows, members: Sequence[Member]) -> tuple[int, float]:
    """The questions that these members get right, and the mean log chance given to the truth."""

    def scored(fitted: Calibration, row: AnsweredQuestion) -> tuple[bool, float]:
        found = chances(fitted, row.held, row.options)
        # What is left over is spread over the answers that nobody gave.
        unheld = (1 - sum(found.values())) / max((row.options or 10) - len(found), 1)
        truth = max(found.get(row.answer, unheld), 0.001)
        return next(iter(found), None) == row.answer, math.log(truth)

    names = [it.name for it in members]
    theirs = [
        AnsweredQuestion({n: it.held[n] for n in names}, it.answer, it.options) for it in rows
    ]
    fits = ((fit(known, members), unseen) for known, unseen in _folds(theirs))
    scores = [scored(fitted, row) for fitted, unseen in fits for row in unseen]
    return sum(is_right for is_right, _ in scores), fmean(log for _, log in scores)
