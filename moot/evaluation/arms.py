"""Puts the same questions to one call, a plain vote, a jury and the panel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from moot.errors import MootError
from moot.evaluation.attempts import decision, plain_vote, vote_of_drafts
from moot.evaluation.bank import (
    Bank,
    Obtain,
    QuestionDrafts,
    jury_on_models_of,
    only_drafts,
)
from moot.evaluation.report import (
    ARMS,
    PAIRS,
    Arm,
    Attempt,
    EvalReport,
    ModelScore,
    Trial,
    compare,
    score_arm,
    score_member,
)
from moot.evaluation.scoring import LabelledQuestion
from moot.evaluation.verdict import judge
from moot.models.prices import price_of
from moot.panel import Member, Panel, model_name
from moot.protocol.planned_calls import expected_calls
from moot.result import Estimate, Result
from moot.runs import Runs
from moot.runs.job import Job, is_lost
from moot.runs.pool import in_parallel
from moot.runs.series import Series, SeriesRun

LOSSES_TO_STOP = 3
# With more questions lost than this, the rest may not be like them.
MOST_LOST = 0.2


@dataclass
class _Answers:
    """To one question. In an estimate, what has yet to be bought is missing."""

    arms: dict[Arm, Attempt] = field(default_factory=dict)
    singles: dict[str, Attempt] = field(default_factory=dict)
    """By juror: the first draft of each model."""

    @property
    def loss(self) -> Attempt | None:
        return next((it for it in [*self.arms.values(), *self.singles.values()] if it.lost), None)


class Contest:
    """`votes` is the size of the plain vote, and `samples` that of the jury."""

    def __init__(
        self,
        runs: Runs,
        panel: Panel,
        questions: Sequence[LabelledQuestion],
        votes: int | None = None,
        samples: int | None = None,
    ) -> None:
        self.panel, self.questions, self._votes = (panel := panel.seated()), questions, votes
        self._is_jury = only_drafts(panel)
        self._bank = Bank(runs, panel if self._is_jury else jury_on_models_of(panel, samples))
        self._series = Series(runs, panel, "panel")
        # Otherwise the vote waits for the other arms, which tell its size and its model.
        self.passes = 1 if votes and len(self._bank.jurors) == 1 else 2

    async def estimate(self, job: Job, fresh: bool = False) -> Estimate:
        """Of what is missing. It goes through the questions as `run` does, and buys nothing."""
        missing: dict[str, SeriesRun] = {}

        async def look_up(run: SeriesRun) -> Result | None:
            result = None if fresh else await run.stored()
            if result and result.status != "running" and not is_lost(result):
                return result
            missing[run.id] = run
            return None

        await self._ask(look_up, 1, lambda *_: None)
        return await job.estimate(missing.values(), fresh)

    async def forget(self) -> None:
        for series in (self._series, *self._bank.series.values()):
            await series.forget(it.request() for it in self.questions)

    async def run(
        self, job: Job, concurrency: int = 4, on_step: Callable[[], object] = lambda: None
    ) -> EvalReport:
        """`on_step` is called for each question, in each of the `passes`."""

        async def buy(run: SeriesRun) -> Result:
            stored = await run.stored()
            # A reply that can't be used is an answer too: asking again would flatter the model.
            is_answer = stored and stored.status == "failed" and not is_lost(stored)
            return stored if stored and is_answer else await job.obtain(run)

        def step(answers: Sequence[_Answers], index: int) -> None:
            on_step()
            _stop_if_hopeless(answers[max(index - LOSSES_TO_STOP, 0) : index + LOSSES_TO_STOP])

        return self._report(*await self._ask(buy, concurrency, step))

    async def _ask(
        self, obtain: Obtain, concurrency: int, on_step: Callable[[Sequence[_Answers], int], object]
    ) -> tuple[list[_Answers], Member, int]:
        """The answers, the best model's juror, and the size of the vote."""
        answers, jurors = [_Answers() for _ in self.questions], self._bank.jurors

        async def first_pass(index: int) -> None:
            question, found = self.questions[index], answers[index]
            drafts = QuestionDrafts(self._bank, question.request(), obtain)
            parts = [self._from_bank, *([] if self._is_jury else [self._from_panel])]
            await in_parallel(lambda part: part(question, drafts, found), parts, len(parts))
            on_step(answers, index)

        async def second_pass(index: int) -> None:
            question, found = self.questions[index], answers[index]
            if not found.loss:
                drafts = QuestionDrafts(self._bank, question.request(), obtain)
                await self._vote(question, drafts, found, best, votes)
            on_step(answers, index)

        await in_parallel(first_pass, range(len(answers)), concurrency)
        best, votes = _best(jurors, answers), self._size_of_vote(answers)
        if self.passes == 2:
            await in_parallel(second_pass, range(len(answers)), concurrency)
        return answers, best, votes

    async def _from_panel(
        self, question: LabelledQuestion, drafts: QuestionDrafts, found: _Answers
    ) -> None:
        if result := await drafts.obtain(self._series.run(drafts.request)):
            found.arms["panel"] = decision(question, result, [[result]])
            found.arms["drafts"] = vote_of_drafts(question, result, [[result]])

    async def _from_bank(
        self, question: LabelledQuestion, drafts: QuestionDrafts, found: _Answers
    ) -> None:
        jurors = self._bank.jurors
        if self.passes == 1 and self._votes:
            await self._vote(question, drafts, found, jurors[0], self._votes)
        await drafts.of([(it.name, 0) for it in jurors])
        for juror in jurors:
            if first := await drafts.of([(juror.name, 0)]):
                found.singles[juror.name] = plain_vote(question, first)
        if verdict := await drafts.jury():
            found.arms["jury"] = decision(question, *verdict)
            if self._is_jury:
                found.arms["panel"] = found.arms["jury"]
                found.arms["drafts"] = vote_of_drafts(question, *verdict)

    async def _vote(
        self,
        question: LabelledQuestion,
        drafts: QuestionDrafts,
        found: _Answers,
        juror: Member,
        votes: int,
    ) -> None:
        if results := await drafts.of([(juror.name, number) for number in range(votes)]):
            found.arms["vote"] = plain_vote(question, results)

    def _size_of_vote(self, answers: Sequence[_Answers]) -> int:
        """As many calls as the panel makes on average, or is expected to."""
        attempts = (it.arms["panel"] for it in answers if "panel" in it.arms)
        calls = [it.usage.calls for it in attempts if it.status in ("decided", "undecided")]
        mean = fmean(calls or [len(expected_calls(self.panel))])
        return self._votes or max(1, int(mean + 0.5))

    def _report(self, answers: Sequence[_Answers], best: Member, votes: int) -> EvalReport:
        pairs = list(zip(self.questions, answers, strict=True))
        losses = [f"{question.place}: {it.loss.error}" for question, it in pairs if it.loss]
        if len(losses) > MOST_LOST * len(pairs):
            raise MootError(
                f"Runs were lost on {len(losses)} of {len(pairs)} questions, too many to judge by. "
                f"{losses[0]} Answers so far are stored; the same command goes on."
            )
        kept = [(question, it) for question, it in pairs if not it.loss]
        trials = [
            Trial(
                place=question.place,
                question=question.text,
                answer=question.answer,
                single=it.singles[best.name],
                **{str(arm): one for arm, one in it.arms.items()},
            )
            for question, it in kept
        ]
        for arm in ARMS:
            if all(it[arm].status in ("failed", "blocked") for it in trials):
                cause = f"{trials[0].place}: {trials[0][arm].error}"
                raise MootError(f"`{arm}` answered no question. {cause}")
        scores = {arm: score_arm([it[arm] for it in trials]) for arm in ARMS}
        comparisons = [compare(trials, *pair) for pair in PAIRS]
        best_buy, verdict = judge(scores, comparisons, self._is_jury)
        return EvalReport(
            **{str(arm): it for arm, it in scores.items()},
            panel_name=self.panel.name,
            is_jury=self._is_jury,
            model=model_name(best.model),
            questions=len(trials),
            lost=losses,
            votes=votes,
            comparisons=comparisons,
            models=[
                ModelScore(
                    model=model_name(juror.model),
                    accuracy=fmean(it.singles[juror.name].right for _, it in kept),
                    cost=round(fmean(it.singles[juror.name].usage.cost for _, it in kept), 8),
                )
                for juror in self._bank.jurors
            ],
            members=[score_member(trials, member.name) for member in self.panel.drafters],
            best_buy=best_buy,
            verdict=verdict,
            trials=trials,
        )


def _best(jurors: Sequence[Member], answers: Sequence[_Answers]) -> Member:
    """The most often right, and of equals the cheapest. Until that is known, the dearest."""
    prices = {it.name: price_of(it).cost(1, 1) for it in jurors}
    if any(len(it.singles) < len(jurors) for it in answers):
        return max(jurors, key=lambda it: prices[it.name])
    kept = [it.singles for it in answers if not it.loss]
    return min(jurors, key=lambda it: (-sum(one[it.name].right for one in kept), prices[it.name]))


def _stop_if_hopeless(neighbours: Sequence[_Answers]) -> None:
    """Neighbours in the file count, not in time: failures come back sooner than answers."""
    in_a_row = 0
    for answer in neighbours:
        in_a_row = in_a_row + 1 if (loss := answer.loss) else 0
        if loss and in_a_row == LOSSES_TO_STOP:
            raise MootError(
                f"Stopped, as runs were lost on {LOSSES_TO_STOP} questions in a row. {loss.error} "
                "Answers so far are stored; the same command goes on."
            )
