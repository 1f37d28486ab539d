"""`moot eval`: compares a panel with one call and a plain vote, or plays the guard scenarios."""

import asyncio
import secrets
from argparse import Namespace
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from moot import settings
from moot.cli.backend import overrides_in
from moot.cli.costs import job_progress, may_begin
from moot.cli.output import print_json
from moot.cli.terminal import note
from moot.errors import CapReachedError, InputError
from moot.evaluation.arms import Contest
from moot.evaluation.chart import check_chart, draw_chart
from moot.evaluation.ledger import evaluation_runs
from moot.evaluation.questions import read_questions
from moot.evaluation.scenarios import guard_report, read_scenarios
from moot.evaluation.tables import guard_text, report_text
from moot.evaluation.targets import check_targets, save
from moot.guards.request import Request
from moot.panel import Limits
from moot.record import counted
from moot.result import Record
from moot.runs.job import Job, JobRun
from moot.runs.series import Series
from moot.text import printable

if TYPE_CHECKING:
    from moot.cli.remote_series import RemoteSeries


async def evaluate(options: Namespace) -> int:
    if options.guard and options.chart:
        raise InputError("--chart draws a comparison, which --guard does not make. Leave one out.")
    if options.guard and options.votes:
        raise InputError("--votes is for a comparison, which --guard does not make. Leave one out.")
    if not (options.guard or options.file):
        raise InputError("Name a file of questions, or pass --guard for the guard scenarios.")
    if options.server and not options.guard:
        raise InputError("--server goes with --guard. A comparison runs on this machine.")
    in_use = [options.file, options.panel, options.calibration]
    check_targets([options.output, options.chart], in_use)
    if options.chart:
        check_chart(Path(options.chart))
    return await (_guard(options) if options.guard else _comparison(options))


async def _comparison(options: Namespace) -> int:
    overrides = overrides_in(options)
    panel = overrides.model_copy(update={"samples": None}).panel(options.panel)
    if panel.jury:  # Otherwise `--samples` is for the jury that it is compared with.
        panel = overrides.panel(options.panel)
    questions, repeats = read_questions(options.file)
    if repeats:
        note(f"Left out {counted(repeats, 'repeated question')}.")
    job = Job(panel.limits.max_cost)
    async with evaluation_runs() as runs:
        contest = Contest(runs, panel, questions[: options.limit], options.votes, options.samples)
        if not await may_begin(job, await contest.estimate(job, options.fresh), options):
            return 0
        if options.fresh:
            await contest.forget()
        steps = len(contest.questions) * contest.passes
        things = "questions" if contest.passes == 1 else "steps (two a question)"
        with job_progress(job, steps, things, counts_runs=False, fresh=options.fresh) as advance:
            report = await contest.run(job, options.concurrency, advance)
    _deliver(report, report_text(report), options)
    if options.chart:
        _save(options.chart, partial(draw_chart, report))
    return 0


async def _guard(options: Namespace) -> int:
    scenarios = read_scenarios(options.file)[: options.limit]
    requests = [Request.checked(question=it.question) for it in scenarios]
    async with _guard_series(options) as (series, job):
        runs: list[JobRun] = [series.run(it, n) for n, it in enumerate(requests)]
        if not await may_begin(job, await job.estimate(runs), options):
            return 0
        with job_progress(job, len(runs), "scenarios", fresh=options.fresh):
            report = guard_report(scenarios, await job.obtain_all(runs, options.concurrency))
    _deliver(report, guard_text(report), options)
    if report.summary.failed:
        cause = next(filter(None, (it.error for it in report.scenarios)), "")
        note(f"moot: {counted(report.summary.failed, 'run')} failed. {cause}")
    return 1 if report.summary.failed else 0


@asynccontextmanager
async def _guard_series(options: Namespace) -> AsyncIterator[tuple["Series | RemoteSeries", Job]]:
    """Scenarios show that a set-up works now, so only a job that was cut off reuses any."""
    name, overrides = options.panel or "validated", overrides_in(options)
    mark = settings.home() / "eval" / "guard-session"
    session = secrets.token_hex(4)
    if not options.fresh and mark.exists():
        session = mark.read_text()
    try:
        if options.server:
            from moot.cli.remote import RemoteRuns
            from moot.cli.remote_series import RemoteSeries

            async with RemoteRuns.open(options.server) as server:
                series = await RemoteSeries.of(server, name, overrides, session)
                yield series, Job(options.max_cost or Limits().max_cost)
        else:
            panel = overrides.panel(name)
            async with evaluation_runs() as runs:
                yield Series(runs, panel, f"guard{session}"), Job(panel.limits.max_cost)
    except (CapReachedError, asyncio.CancelledError):
        mark.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        mark.write_text(session)
        raise
    if not options.dry_run:
        mark.unlink(missing_ok=True)


def _deliver(report: Record, text: str, options: Namespace) -> None:
    try:
        if options.json:
            print_json(report.model_dump())
        else:
            print(printable(text), flush=True)
    finally:  # Also if the reader of stdout has gone.
        if options.output:
            content = f"{report.model_dump_json(indent=2)}\n".encode()
            _save(options.output, lambda path: path.write_bytes(content))


def _save(name: str, write: Callable[[Path], object]) -> None:
    save(name, write)
    note(f"Wrote {name}")
