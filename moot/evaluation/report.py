"""What an evaluation found, as data."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from pydantic import Field

from moot.evaluation.statistics import SIGNIFICANCE, mcnemar_p, wilson_interval
from moot.result import Record, Status, Usage

Arm = Literal["single", "vote", "jury", "drafts", "panel"]
ARMS: tuple[Arm, ...] = ("single", "vote", "jury", "drafts", "panel")
PAIRS: tuple[tuple[Arm, Arm], ...] = (
    ("panel", "single"),
    ("panel", "vote"),
    ("vote", "single"),
    ("panel", "drafts"),
    ("panel", "jury"),
    ("jury", "single"),
    ("jury", "vote"),
)
# Each band of support, by the least that falls in it.
BANDS = {"all": 1, "75% or more": 0.75, "over half": 0.5001, "half or less": 0}
_MEANS = ("calls", "input_tokens", "output_tokens", "seconds")


class Stance(Record):
    """Whether a member was right in its draft, and at the end."""

    first: bool
    last: bool


class Attempt(Record):
    """One arm's answer to one question."""

    status: Status
    position: str | None
    right: bool
    usage: Usage
    run_ids: list[str]
    support: float | None = None
    failed_runs: int = 0
    lost: bool = Field(default=False, exclude=True)
    error: str | None = None
    members: dict[str, Stance] = Field(default_factory=dict)


class Trial(Record):
    place: str
    question: str
    answer: str
    single: Attempt
    vote: Attempt
    jury: Attempt
    drafts: Attempt
    panel: Attempt


class SupportScore(Record):
    """The questions on which so much of an arm's drafts held its answer."""

    support: str
    questions: int
    accuracy: float
    interval: tuple[float, float]


class ArmScore(Record):
    """Calls, tokens, dollars and seconds are means per question."""

    accuracy: float
    interval: tuple[float, float]
    right: int
    calls: float
    tokens: float
    input_tokens: float
    output_tokens: float
    cost: float
    seconds: float
    failed: int
    blocked: int
    undecided: int
    failed_runs: int
    by_support: list[SupportScore]


class Comparison(Record):
    arm: Arm
    against: Arm
    difference: float
    wins: int
    losses: int
    p_value: float
    beyond_chance: bool

    @property
    def is_better(self) -> bool:
        return self.beyond_chance and self.difference > 0

    @property
    def is_worse(self) -> bool:
        return self.beyond_chance and self.difference < 0


class MemberScore(Record):
    name: str
    accuracy: float
    final_accuracy: float
    wrong_to_right: int
    right_to_wrong: int
    absent: int


class ModelScore(Record):
    """One neutral call to a model of the panel."""

    model: str
    accuracy: float
    cost: float


class EvalReport(Record):
    panel_name: str
    is_jury: bool
    """The panel is itself the `jury` arm."""
    model: str
    """The panel's best model, which is that of `single` and `vote`."""
    questions: int
    lost: list[str]
    """The place and cause for each further question, which a lost run keeps out of every arm."""
    votes: int
    single: ArmScore
    vote: ArmScore
    jury: ArmScore
    drafts: ArmScore
    panel: ArmScore
    comparisons: list[Comparison]
    models: list[ModelScore]
    members: list[MemberScore]
    best_buy: Arm
    verdict: str
    trials: list[Trial]

    @property
    def arms(self) -> list[Arm]:
        """Those worth showing: a jury is not set against itself."""
        return [it for it in ARMS if not (self.is_jury and it == "jury")]


def score_arm(attempts: Sequence[Attempt]) -> ArmScore:
    right, statuses = sum(it.right for it in attempts), Counter(it.status for it in attempts)
    means = {name: fmean(it.usage[name] for it in attempts) for name in _MEANS}
    means["tokens"] = means["input_tokens"] + means["output_tokens"]
    return ArmScore(
        accuracy=right / len(attempts),
        interval=wilson_interval(right, len(attempts)),
        right=right,
        failed=statuses["failed"] + statuses["cancelled"],
        blocked=statuses["blocked"],
        undecided=statuses["undecided"],
        failed_runs=sum(it.failed_runs for it in attempts),
        cost=round(fmean(it.usage.cost for it in attempts), 8),
        by_support=_by_support(attempts),
        **{name: round(mean, 3) for name, mean in means.items()},
    )


def _by_support(attempts: Sequence[Attempt]) -> list[SupportScore]:
    bands: dict[str, list[bool]] = {name: [] for name in BANDS}
    for it in attempts:
        if it.support is not None:
            bands[next(name for name in BANDS if it.support >= BANDS[name])].append(it.right)
    return [
        SupportScore(
            support=name,
            questions=len(right),
            accuracy=fmean(right),
            interval=wilson_interval(sum(right), len(right)),
        )
        for name, right in bands.items()
        if right
    ]


def compare(trials: Sequence[Trial], arm: Arm, against: Arm) -> Comparison:
    wins = sum(it[arm].right and not it[against].right for it in trials)
    losses = sum(it[against].right and not it[arm].right for it in trials)
    p_value = mcnemar_p(wins, losses)
    return Comparison(
        arm=arm,
        against=against,
        difference=(wins - losses) / len(trials),
        wins=wins,
        losses=losses,
        p_value=p_value,
        beyond_chance=p_value < SIGNIFICANCE,
    )


def score_member(trials: Sequence[Trial], name: str) -> MemberScore:
    stances = [it.panel.members[name] for it in trials if name in it.panel.members]
    return MemberScore(
        name=name,
        accuracy=sum(it.first for it in stances) / len(trials),
        final_accuracy=sum(it.last for it in stances) / len(trials),
        wrong_to_right=sum(it.last and not it.first for it in stances),
        right_to_wrong=sum(it.first and not it.last for it in stances),
        absent=len(trials) - len(stances),
    )
