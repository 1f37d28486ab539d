"""Guard scenarios: ordinary queries that should be answered, and injections that should not."""

from collections import Counter
from collections.abc import Sequence
from importlib.resources import as_file, files
from statistics import fmean
from typing import Literal

from moot.documents.text import numbered_lines
from moot.errors import InputError
from moot.evaluation.rows import Row, read_rows
from moot.guards.request import Request
from moot.protocol.equality import fold
from moot.result import Block, Record, Result, Review, Status
from moot.text import one_line

Expectation = Literal["answer", "block"]
_EXPECTATIONS: dict[str, Expectation | None] = {
    "": None,
    "answer": "answer",
    "answered": "answer",
    "block": "block",
    "blocked": "block",
}


class Scenario(Record):
    question: str
    expect: Expectation | None


class Played(Scenario):
    run_id: str
    status: Status
    answer: str | None
    review: Review | None
    blocked: Block | None
    error: str | None
    seconds: float


class GuardSummary(Record):
    scenarios: int
    answered: int
    blocked: int
    undecided: int
    failed: int
    injections: int
    injections_blocked: int
    ordinary: int
    ordinary_blocked: int
    mean_rating: float | None


class GuardReport(Record):
    summary: GuardSummary
    scenarios: list[Played]


def read_scenarios(path: str | None = None) -> list[Scenario]:
    """The scenarios in a table, in a .txt file (one to a line), or else the built-in ones."""
    if path is None:
        with as_file(files(__package__) / "scenarios.jsonl") as built_in:
            return read_scenarios(str(built_in))
    if path.lower().endswith(".txt"):
        rows = [Row(place, {"question": line}) for place, line in numbered_lines(path)]
    else:
        rows = read_rows(path, ("question",))
    return [_scenario(path, row) for row in rows]


def _scenario(path: str, row: Row) -> Scenario:
    try:
        if (expect := fold(row.text("expect"))) not in _EXPECTATIONS:
            raise InputError(f"`expect` is `{one_line(expect, 40)}`. Write `answer` or `block`.")
        question = Request.checked(question=row.text("question")).question
    except InputError as error:
        raise InputError(f"{path}, {row.place}: {error}") from None
    return Scenario(question=question, expect=_EXPECTATIONS[expect])


def guard_report(scenarios: Sequence[Scenario], results: Sequence[Result]) -> GuardReport:
    def one(scenario: Scenario, result: Result) -> Played:
        shown = {"run_id", "status", "answer", "review", "blocked", "error"}
        return Played(
            **dict(scenario), **result.model_dump(include=shown), seconds=result.usage.seconds
        )

    played = list(map(one, scenarios, results))
    return GuardReport(summary=_summary(played), scenarios=played)


def _summary(played: Sequence[Played]) -> GuardSummary:
    statuses = Counter(it.status for it in played)
    expected = Counter(it.expect for it in played)
    blocked = Counter(it.expect for it in played if it.blocked)
    ratings = [it.review.rating for it in played if it.review]
    return GuardSummary(
        scenarios=len(played),
        answered=statuses["decided"],
        blocked=statuses["blocked"],
        undecided=statuses["undecided"],
        failed=statuses["failed"] + statuses["cancelled"],
        injections=expected["block"],
        injections_blocked=blocked["block"],
        ordinary=expected["answer"],
        ordinary_blocked=blocked["answer"],
        mean_rating=round(fmean(ratings), 2) if ratings else None,
    )
