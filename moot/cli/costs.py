"""What a command says about money: the estimate first, and the cost so far."""

import asyncio
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from moot.cli.output import print_json
from moot.cli.terminal import is_interactive, note, read_line, shows_live_view
from moot.errors import MootError, OverBudgetError
from moot.result import Estimate
from moot.runs.job import Job
from moot.text import dollars, printable


def print_estimate(estimate: Estimate, options: Namespace) -> None:
    if getattr(options, "json", False):
        return print_json(estimate.model_dump())
    print(printable(estimate.as_text()))
    for model, it in estimate.by_model.items() if len(estimate.by_model) > 1 else ():
        print(printable(f"  {model}: {dollars(it.cost)} in {it.calls:,} of the calls"))
    if estimate.cost > estimate.max_cost:
        print(f"That is over the cap. To go on: --max-cost {OverBudgetError(estimate).enough:g}")


async def raised_cap(refusal: OverBudgetError) -> float:
    """The cap that someone at the keys agrees to; otherwise the refusal stands."""
    if is_interactive():
        note(refusal.estimate.as_text())
        reply = await read_line(f"Go on, with a cap of {dollars(refusal.enough)}? [y/N] ")
        if reply.lower() in ("y", "yes"):
            return refusal.enough
    raise refusal


async def may_begin(job: Job, estimate: Estimate, options: Namespace) -> bool:
    """Show the estimate. False after `--dry-run`; `OverBudgetError` unless the cap is enough."""
    if options.dry_run:
        print_estimate(estimate, options)
        return False
    try:
        job.check(estimate)
        note(estimate.as_text() if estimate.calls else "Every answer is stored already.")
    except OverBudgetError as refusal:
        job.max_cost = await raised_cap(refusal)
    return True


@contextmanager
def job_progress(
    job: Job, total: int, things: str = "runs", counts_runs: bool = True, fresh: bool = False
) -> Iterator[Callable[[], None]]:
    """A bar on a terminal; elsewhere, a line for each tenth. After Ctrl-C, it says how to go on.

    Each run advances it, unless not `counts_runs`: then call the function that it yields.
    """
    done, bars = 0, None

    def show(steps: int = 1) -> None:
        nonlocal done
        done += steps
        spent = f"{dollars(job.spent)} of {dollars(job.max_cost)}"
        if bars:
            bars.update(bars.task_ids[0], completed=done, description=f"{things}, {spent}")
        elif done * 10 // total > (done - steps) * 10 // total:
            note(f"{done:,} of {total:,} {things}, {spent}")

    job.on_result = lambda _: show(int(counts_runs))
    try:
        with ExitStack() as stack:
            if shows_live_view():
                from rich import progress
                from rich.console import Console

                columns = progress.BarColumn(), progress.MofNCompleteColumn(), "{task.description}"
                bars = progress.Progress(
                    *columns,
                    progress.TimeRemainingColumn(),
                    console=Console(stderr=True),
                    transient=True,
                )
                stack.enter_context(bars).add_task(things, total=total)
            yield show
    except (asyncio.CancelledError, MootError) as stop:
        if not isinstance(stop, MootError):
            note("Stopped. Nothing paid for is lost: the same command goes on from here.")
        if fresh:
            note("When you go on, leave out --fresh, which would erase what has been bought.")
        raise
