"""`moot eval`: compares a panel with one call and a plain vote, or plays the guard scenarios."""

import asyncio
import os
from argparse import Namespace
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path

from moot.cli.backend import Backend, LocalRuns, backend, overrides_in
from moot.cli.output import print_json
from moot.cli.terminal import note, shows_live_view
from moot.errors import InputError
from moot.evaluation.arms import OnProgress, evaluate_panel
from moot.evaluation.chart import check_chart, draw_chart
from moot.evaluation.ledger import evaluation_runs
from moot.evaluation.questions import read_questions
from moot.evaluation.scenarios import play, read_scenarios
from moot.evaluation.tables import guard_text, report_text
from moot.guards.request import Request
from moot.panel import Panel
from moot.record import counted
from moot.result import Record, Result
from moot.text import printable


async def evaluate(options: Namespace) -> int:
    if options.guard and options.chart:
        raise InputError("--chart draws a comparison, which --guard does not make. Leave one out.")
    if not (options.guard or options.file):
        raise InputError("Name a file of questions, or pass --guard for the guard scenarios.")
    if options.server and not options.guard:
        raise InputError("--server goes with --guard. A comparison runs on this machine.")
    _check_targets(options)
    return await (_guard(options) if options.guard else _comparison(options))


async def _comparison(options: Namespace) -> int:
    panel = overrides_in(options).applied_to(Panel.chosen(options.panel, options.model))
    questions, repeats = read_questions(options.file)
    if repeats:
        note(f"Left out {counted(repeats, 'repeated question')}.")
    try:
        async with evaluation_runs() as runs:
            with _progress() as show:
                report = await evaluate_panel(
                    runs,
                    panel,
                    questions[: options.limit],
                    concurrency=options.concurrency,
                    fresh=options.fresh,
                    on_progress=show,
                )
    except asyncio.CancelledError:
        without = ", without --fresh," if options.fresh else ""
        note(f"Stopped. Nothing paid for is lost: the same command{without} goes on from here.")
        raise
    _deliver(report, report_text(report), options)
    if options.chart:
        _save(options.chart, partial(draw_chart, report))
    return 0


async def _guard(options: Namespace) -> int:
    scenarios, done = read_scenarios(options.file)[: options.limit], 0
    panel = options.panel or "validated"
    async with _guard_backend(options) as runs:
        with _progress() as show:

            async def ask(request: Request) -> Result:
                nonlocal done
                run_id = await runs.start_named(
                    "panel", panel, request, overrides=overrides_in(options)
                )
                result = await runs.outcome(run_id)
                show("scenarios", done := done + 1, len(scenarios))
                return result

            show("scenarios", 0, len(scenarios))
            report = await play(scenarios, ask, options.concurrency)
    _deliver(report, guard_text(report), options)
    if report.summary.failed:
        cause = next(filter(None, (it.error for it in report.scenarios)), "")
        note(f"moot: {counted(report.summary.failed, 'run')} failed. {cause}")
    return 1 if report.summary.failed else 0


@asynccontextmanager
async def _guard_backend(options: Namespace) -> AsyncIterator[Backend]:
    if options.server:
        async with backend(options) as remote:
            yield remote
    else:
        async with evaluation_runs() as runs:
            yield LocalRuns(runs.store, runs.dispatcher)


@contextmanager
def _progress() -> Iterator[OnProgress]:
    """A bar for each step on a terminal; elsewhere, a line for each tenth."""
    if not shows_live_view():
        yield _log_progress
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TaskID

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    tasks: dict[str, TaskID] = {}
    with Progress(*columns, console=Console(stderr=True), transient=True) as bars:

        def show(step: str, done: int, total: int) -> None:
            if step not in tasks:
                tasks[step] = bars.add_task(step, total=total)
            bars.update(tasks[step], completed=done)

        yield show


def _log_progress(step: str, done: int, total: int) -> None:
    if done and done * 10 // total > (done - 1) * 10 // total:
        note(f"{step}: {done} of {total}")


def _check_targets(options: Namespace) -> None:
    """Find out that a file can't be written before anything is paid for."""
    taken = [Path(it).expanduser().resolve() for it in (options.file, options.panel) if it]
    for name in filter(None, (options.output, options.chart)):
        path = Path(name).expanduser().resolve()
        if path in taken:
            raise InputError(f"Writing {name} would overwrite a file in use. Choose another name.")
        is_placed = path.parent.is_dir() and not path.is_dir()
        if not (is_placed and os.access(path if path.exists() else path.parent, os.W_OK)):
            raise InputError(f"Can't write {name}. Name a file in a folder you can write to.")
        taken.append(path)
    if options.chart:
        check_chart(Path(options.chart))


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
    try:
        write(Path(name).expanduser())
    except OSError as error:
        raise InputError(f"Can't write {name}: {error.strerror}.") from None
    note(f"Wrote {name}")
