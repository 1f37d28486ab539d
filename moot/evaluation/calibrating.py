"""Buys each member's draft of each labelled question once, and fits a tally to them."""

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from moot.api import blocking
from moot.errors import InputError, MootError
from moot.evaluation.advice import advice
from moot.evaluation.bank import Bank
from moot.evaluation.ledger import evaluation_runs
from moot.evaluation.questions import read_questions
from moot.evaluation.replaying import AnsweredQuestion
from moot.evaluation.scoring import LabelledQuestion
from moot.evaluation.targets import check_targets, save
from moot.evaluation.validation import CalibrationReport, validate
from moot.guards.request import Request
from moot.panel import Overrides, Panel
from moot.panel.calibration import FEWEST_DRAFTS
from moot.panel.definition import Source, read_definition
from moot.panel.members import listed_models
from moot.protocol.transcript import CallEntry, read
from moot.result import Result
from moot.runs import Runs
from moot.runs.job import Job, is_lost
from moot.runs.pool import in_parallel
from moot.settings import load_env_file

FEWEST_QUESTIONS = 20
SAMPLES = 5
LOSSES_TO_STOP = 5
_PLAIN_SEAT = {"can_decide": False, "must_consult": ()}


def panel_to_calibrate(source: Panel | Source | None, overrides: Overrides) -> Panel:
    """A seat for each of several models, or some samples of one, unless a panel is named."""
    if source is None and len(listed_models(overrides.model)) > 1 and not overrides.samples:
        source = Panel.chosen(None, overrides.model)
    elif source is None:
        overrides = overrides.model_copy(update={"samples": overrides.samples or SAMPLES})
    elif not isinstance(source, Panel):
        keys = read_definition(source, "panel")
        # The file may name the calibration that is about to be written, or replaced.
        if "members" in keys and keys.pop("calibration", None):
            source = Panel(**keys | {"sure": None})
    if len((panel := overrides.jury(source)).drafters) < FEWEST_DRAFTS:
        raise InputError(f"A calibration needs {FEWEST_DRAFTS} drafting members or more.")
    return panel


class Calibrator:
    def __init__(self, runs: Runs, panel: Panel, questions: Sequence[LabelledQuestion]) -> None:
        if len(questions) < FEWEST_QUESTIONS:
            raise InputError(
                f"A calibration needs {FEWEST_QUESTIONS} labelled questions or more, and there "
                f"are {len(questions)}. About 200 give useful chances."
            )
        self._panel, self._questions, bank = panel, questions, Bank(runs, panel)
        self._losses = Counter[str]()
        # Nothing is added to a question, so that its drafts are those that a run would get.
        requests = (Request.checked(question=it.text, options=it.options) for it in questions)
        self._runs = [
            {seat: bank.series[juror].run(it, n) for seat, (juror, n) in bank.samples.items()}
            for it in requests
        ]
        self.wanted = [run for seats in self._runs for run in seats.values()]

    async def fit(self, job: Job, concurrency: int, sure: float | None) -> CalibrationReport:
        rows, left_out = [], []
        prices: dict[str, list[float]] = {it.name: [] for it in self._panel.drafters}

        async def buy(index: int) -> None:
            question, results = self._questions[index], await self._drafts(job, index)
            if lost := next((it for it in results.values() if it.blocked or is_lost(it)), None):
                left_out.append((index, f"{question.place}: {lost.error or lost.as_text()}"))
                return
            rows.append((index, _answered(question, results)))
            for name, result in results.items():
                prices[name].append(_price(result))

        await in_parallel(buy, range(len(self._questions)), concurrency)
        reasons = [reason for _, reason in sorted(left_out)]
        if len(rows) < FEWEST_QUESTIONS:
            raise MootError(f"Only {len(rows)} questions got every member's draft. {reasons[0]}")
        answered = [row for _, row in sorted(rows, key=lambda it: it[0])]
        seats = [it.model_copy(update=_PLAIN_SEAT) for it in self._panel.drafters]
        costs = {name: fmean(it) for name, it in prices.items()}
        report = await asyncio.to_thread(validate, answered, seats, costs, sure)
        words = {"answer_words": self._panel.limits.answer_words}
        found = {"left_out": reasons, "advice": [*advice(report)]}
        return report.model_copy(
            update=found | {"calibration": report.calibration.model_copy(update=words)}
        )

    async def _drafts(self, job: Job, index: int) -> dict[str, Result]:
        """They go out together, so that a local model reads the question once."""
        runs = self._runs[index]
        results = dict(zip(runs, await job.obtain_all([*runs.values()], len(runs)), strict=True))
        for name, result in results.items():
            self._losses[name] = self._losses[name] + 1 if is_lost(result) else 0
            if self._losses[name] >= LOSSES_TO_STOP:
                raise MootError(
                    f"Stopped, as `{name}` failed on {LOSSES_TO_STOP} questions in a row. "
                    f"{result.error} Drafts so far are stored; the same command goes on."
                )
        return results


def _price(result: Result) -> float:
    """Of its last attempt: earlier ones met a fault that has since been mended."""
    calls = [
        it.usage.cost for it in read(result.transcript) if isinstance(it, CallEntry) and it.usage
    ]
    return calls[-1] if calls else 0


def _answered(question: LabelledQuestion, results: Mapping[str, Result]) -> AnsweredQuestion:
    """Positions are grouped as a run would group them, which is without the right answer."""
    names = [name for name, it in results.items() if it.position is not None]
    positions = [results[name].position or "" for name in names]
    groups = question.groups(positions)
    held = {names[n]: number for number, group in enumerate(groups) for n in group}
    right = (held[name] for name, it in zip(names, positions, strict=True) if question.is_right(it))
    answer = next(right, -1)
    return AnsweredQuestion(
        {name: held.get(name) for name in results}, answer, len(question.options)
    )


def write_calibration(report: CalibrationReport, output: Source) -> None:
    save(output, lambda path: path.write_bytes(report.calibration.as_json().encode()))


async def acalibrate(
    file: Source,
    *,
    output: Source | None = None,
    panel: Panel | Source | None = None,
    model: Any = None,
    tools: Sequence[Any] = (),
    samples: int | None = None,
    sure: float | None = None,
    max_cost: float | None = None,
    call_timeout: float | None = None,
    context_window: int | None = None,
    max_output_tokens: int | None = None,
    limit: int | None = None,
    concurrency: int = 4,
    fresh: bool = False,
) -> CalibrationReport:
    """Fit a tally on a file of labelled questions. The report's `calibration` is for `ask`."""
    if min(concurrency, 1 if limit is None else limit) < 1:
        raise InputError("`limit` and `concurrency` take a whole number above 0.")
    overrides = Overrides(
        model=model,
        tools=tools,
        samples=samples,
        max_cost=max_cost,
        call_timeout=call_timeout,
        context_window=context_window,
        max_output_tokens=max_output_tokens,
    )
    level = Overrides(sure=sure).sure
    check_targets([output], in_use=[file, None if isinstance(panel, Panel) else panel])
    load_env_file()
    jury, (questions, _) = panel_to_calibrate(panel, overrides), read_questions(str(Path(file)))
    async with evaluation_runs() as runs:
        calibrator, job = Calibrator(runs, jury, questions[:limit]), Job(jury.limits.max_cost)
        job.check(await job.estimate(calibrator.wanted, fresh))
        for run in calibrator.wanted if fresh else ():
            await run.forget()
        report = await calibrator.fit(job, concurrency, level)
    if output:
        write_calibration(report, output)
    return report


calibrate = blocking(acalibrate)
