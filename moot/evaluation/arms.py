"""Puts the same questions to one call, a plain vote and the panel."""

from collections.abc import Sequence

from moot.errors import MootError
from moot.evaluation.report import (
    ARMS,
    PAIRS,
    Arm,
    Attempt,
    EvalReport,
    Stance,
    Trial,
    compare,
    score_arm,
    score_member,
)
from moot.evaluation.scoring import LabelledQuestion
from moot.evaluation.verdict import judge
from moot.panel import Limits, Member, Panel, UsesModel, model_name
from moot.protocol.policy import expected_calls
from moot.protocol.transcript import AbsenceEntry, ProposalEntry, read, usage_of
from moot.result import Result, Usage
from moot.runs import Runs
from moot.runs.job import Job
from moot.runs.pool import in_parallel
from moot.runs.series import Series, SeriesRun

VOTE_TEMPERATURE = 0.7
FAILURES_TO_STOP = 3


def solo(panel: Panel, name: str, temperature: float | None = None) -> Panel:
    """One neutral member on the seated panel's first model, with the same room to answer."""
    first = panel.drafters[0]
    carried = {key: getattr(first, key) for key in (*UsesModel.model_fields, "max_output_tokens")}
    member = Member(name="expert", role="Expert", temperature=temperature, **carried)
    limits = panel.limits.model_dump(include={"call_timeout", "answer_words", "hedge"})
    return Panel(name=name, members=(member,), limits=Limits(**limits), guard=panel.guard)


async def evaluate_panel(contest: "Contest", job: Job, concurrency: int = 4) -> EvalReport:
    panel, questions, votes = contest.panel, contest.questions, contest.samples["vote"]
    await contest.ask(job, concurrency)
    trials = [
        Trial(place=it.place, question=it.text, answer=it.answer, single=one, vote=vote, panel=all_)
        for it, one, vote, all_ in zip(questions, *map(contest.attempts, ARMS), strict=True)
    ]
    scores = {arm: score_arm(contest.attempts(arm)) for arm in ARMS}
    comparisons = [compare(trials, *pair) for pair in PAIRS]
    best_buy, verdict = judge(scores, comparisons)
    return EvalReport(
        panel_name=panel.name,
        model=model_name(panel.drafters[0].model),
        questions=len(questions),
        votes=votes,
        single=scores["single"],
        vote=scores["vote"],
        panel=scores["panel"],
        comparisons=comparisons,
        members=[score_member(trials, member.name) for member in panel.drafters],
        best_buy=best_buy,
        verdict=verdict,
        trials=trials,
    )


class Contest:
    def __init__(self, runs: Runs, panel: Panel, questions: Sequence[LabelledQuestion]) -> None:
        self.panel, self.questions = (panel := panel.seated()), questions
        self.samples = {"single": 1, "vote": len(expected_calls(panel)), "panel": 1}
        panels = solo(panel, "single"), solo(panel, "vote", VOTE_TEMPERATURE), panel
        self._series = {arm: Series(runs, it, arm) for arm, it in zip(ARMS, panels, strict=True)}
        self._attempts: dict[tuple[Arm, int], Attempt] = {}
        self._failed_for_good: set[tuple[Arm, int]] = set()

    def runs(self) -> list[SeriesRun]:
        return [run for it in self.questions for arm in ARMS for run in self._runs(arm, it)]

    def _runs(self, arm: Arm, question: LabelledQuestion) -> list[SeriesRun]:
        return [self._series[arm].run(question.request(), n) for n in range(self.samples[arm])]

    def attempts(self, arm: Arm) -> list[Attempt]:
        return [self._attempts[arm, index] for index in range(len(self.questions))]

    async def ask(self, job: Job, concurrency: int) -> None:
        """A question's runs go out together, so that a local model reads their start once."""

        async def one_question(index: int) -> None:
            await in_parallel(lambda arm: self._try(job, arm, index), ARMS, len(ARMS))

        await in_parallel(one_question, range(len(self.questions)), concurrency)
        for arm in ARMS:
            if all(it.status in ("failed", "blocked") for it in self.attempts(arm)):
                cause = self.attempts(arm)[0].error
                raise MootError(f"`{arm}` answered no question. {self.questions[0].place}: {cause}")

    async def _try(self, job: Job, arm: Arm, index: int) -> None:
        question = self.questions[index]
        results = await job.obtain_all(self._runs(arm, question), self.samples[arm])
        attempt = self._attempts[arm, index] = _attempt(question, results)
        if arm == "panel":
            attempt.members = _stances(question, results[0])
        if attempt.status == "failed":
            if any(
                isinstance(it, AbsenceEntry) and it.lasting for it in read(results[0].transcript)
            ):
                self._failed_for_good.add((arm, index))
            if self._is_hopeless(arm, index):
                raise MootError(
                    f"Stopped, as `{arm}` failed on {FAILURES_TO_STOP} questions in a row. "
                    f"{attempt.error} Answers so far are stored; the same command goes on."
                )

    def _is_hopeless(self, arm: Arm, index: int) -> bool:
        """Whether the first questions all failed, or later ones did as from a spent quota.

        Neighbours in the file count, not in time: failures come back sooner than answers.
        """
        first = (self._attempts.get((arm, n)) for n in range(FAILURES_TO_STOP))
        return all(it and it.status == "failed" for it in first) or any(
            all((arm, start + n) in self._failed_for_good for n in range(FAILURES_TO_STOP))
            for start in range(index - FAILURES_TO_STOP + 1, index + 1)
        )


def _attempt(question: LabelledQuestion, results: Sequence[Result]) -> Attempt:
    """The majority of these runs, which may be one. A run without a decision abstains."""
    held = [it.position for it in results if it.status == "decided" and it.position is not None]
    position = question.majority(held, seed=results[0].run_id) if held else None
    statuses = [it.status for it in results]
    faults = (it.as_text() if it.blocked else it.error for it in results)
    return Attempt(
        status="decided" if held else "undecided" if "undecided" in statuses else statuses[0],
        position=position,
        right=question.is_right(position),
        usage=_cost(results),
        run_ids=[it.run_id for it in results],
        failed_runs=statuses.count("failed"),
        error=next(filter(None, faults), None),
    )


def _cost(results: Sequence[Result]) -> Usage:
    """Calls lost to a fault that has since been mended, such as a bad key, are not the arm's."""
    entries = (entry for it in results for entry in read(it.transcript))
    kept = [it for it in entries if not (isinstance(it, AbsenceEntry) and it.retried)]
    return usage_of(kept, seconds=max(it.usage.seconds for it in results))


def _stances(question: LabelledQuestion, result: Result) -> dict[str, Stance]:
    history: dict[str, list[bool]] = {}
    for entry in read(result.transcript):
        if isinstance(entry, ProposalEntry):
            position = None if entry.cannot_decide else entry.position
            history.setdefault(entry.sender, []).append(question.is_right(position))
    return {name: Stance(first=right[0], last=right[-1]) for name, right in history.items()}
