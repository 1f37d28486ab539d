"""`moot batch`: one run for each row of a table."""

from argparse import Namespace
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from moot.batch.deciding import TableJob
from moot.batch.output import Output
from moot.batch.sheet import Sheet
from moot.cli.asking import request_in
from moot.cli.backend import overrides_in
from moot.cli.costs import job_progress, may_begin
from moot.cli.output import UNMET, print_json
from moot.cli.terminal import note
from moot.documents import read_files
from moot.errors import InputError
from moot.guards.request import Request
from moot.panel import Limits
from moot.runs import Runs
from moot.runs.job import Job, JobRun
from moot.runs.series import Series
from moot.text import printable


async def batch(options: Namespace) -> int:
    output, attachments = Output(options.output, options.file), read_files(options.attach)
    shared = request_in(options, question="?", options=options.option, attachments=attachments)
    sheet = Sheet(options.file, options.question, shared)
    async with _job(options) as (job, run_of):
        work = TableJob(sheet, output, run_of)
        for fault in sheet.faults:
            note(f"Marked `invalid`, and not asked: {fault}")
        if not await may_begin(job, await work.estimate(job), options):
            return 0
        with job_progress(job, sheet.count, "rows", counts_runs=False) as advance:
            report = await work.run(job, options.concurrency, advance)
    if options.json:
        print_json(report.model_dump())
    else:
        print(printable(report.as_text()))
    if report.stopped or "failed" in report.statuses:
        note(f"moot: {report.stopped or 'Some rows failed. The same command asks them again.'}")
    return 1 if not report.is_whole else UNMET if report.unmet else 0


@asynccontextmanager
async def _job(options: Namespace) -> AsyncIterator[tuple[Job, Callable[[Request], JobRun]]]:
    overrides, name = overrides_in(options), options.run_id or "batch"
    if not options.server:
        panel = overrides.jury(options.panel)
        async with Runs.open() as runs:
            yield Job(panel.limits.max_cost), Series(runs, panel, name, options.follow_up).run
        return
    from moot.cli.remote import RemoteRuns
    from moot.cli.remote_series import RemoteSeries

    async with RemoteRuns.open(options.server) as server:
        served = await server.served("panel", options.panel)
        if not served.jury and options.panel:
            raise InputError(
                f"The server's `{served.name}` is not a jury. Leave out --panel, or have it serve "
                "a panel file with `jury = true`."
            )
        jury = served.name if served.jury else "jury"
        series = await RemoteSeries.of(server, jury, overrides, name, options.follow_up)
        yield Job(options.max_cost or Limits().max_cost), series.run
