"""`moot calibrate`: fits a panel's tally on labelled questions, and says how far to trust it."""

from argparse import Namespace
from functools import partial
from pathlib import Path

from moot.cli.backend import overrides_in
from moot.cli.costs import job_progress, may_begin
from moot.cli.output import print_json
from moot.cli.terminal import note
from moot.evaluation.advice import calibration_text, draw_calibration
from moot.evaluation.calibrating import Calibrator, panel_to_calibrate, write_calibration
from moot.evaluation.chart import check_chart
from moot.evaluation.ledger import evaluation_runs
from moot.evaluation.questions import read_questions
from moot.evaluation.targets import check_targets, save
from moot.record import counted
from moot.runs.job import Job
from moot.text import printable


async def calibrate(options: Namespace) -> int:
    check_targets([options.output, options.chart], in_use=[options.file, options.panel])
    if options.chart:
        check_chart(Path(options.chart))
    panel = panel_to_calibrate(options.panel, overrides_in(options))
    questions, repeats = read_questions(options.file)
    if repeats:
        note(f"Left out {counted(repeats, 'repeated question')}.")
    job = Job(panel.limits.max_cost)
    async with evaluation_runs() as runs:
        calibrator = Calibrator(runs, panel, questions[: options.limit])
        if not await may_begin(job, await job.estimate(calibrator.wanted, options.fresh), options):
            return 0
        for run in calibrator.wanted if options.fresh else ():
            await run.forget()
        with job_progress(job, len(calibrator.wanted), "drafts", fresh=options.fresh):
            report = await calibrator.fit(job, options.concurrency, options.level)
    if options.output:
        write_calibration(report, options.output)
        note(f"Wrote {options.output}. To use it: moot ask --calibration {options.output}")
    else:
        note("To keep this calibration, run the same command with --output. It buys nothing more.")
    if options.chart:
        save(options.chart, partial(draw_calibration, report))
        note(f"Wrote {options.chart}")
    if options.json:
        print_json(report.model_dump(mode="json"))
    else:
        print(printable(calibration_text(report)))
    return 0
