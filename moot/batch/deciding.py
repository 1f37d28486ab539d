"""Decides each row of a sheet, and writes it out as soon as those before it are."""

from collections import Counter
from collections.abc import Callable
from contextlib import aclosing
from typing import Any

from pydantic import Field

from moot.batch.output import Output
from moot.batch.sheet import MOST_FAULTS_LISTED, Sheet, SheetRow
from moot.batch.writing import check_fits, free_names, table_writer
from moot.errors import CapReachedError
from moot.guards.request import Request
from moot.protocol.transcript import AbsenceEntry, read
from moot.record import counted
from moot.result import Estimate, Record, Result
from moot.runs.job import Job, JobRun, is_lost
from moot.runs.pool import in_order
from moot.text import dollars, one_line, printable

COLUMNS = ("position", "status", "support", "chance", "cost", "run_id")
# So many new rows lost in a row tell of a bad key or a spent quota, not of the rows.
LOSSES_TO_STOP = 20
_UNFINISHED = ("failed", "invalid", "pending")

Decided = tuple[SheetRow, dict[str, Any]]


class BatchReport(Record):
    output: str
    rows: int
    statuses: dict[str, int] = Field(description="A run's, or `invalid` or `pending` for no run.")
    unmet: int = Field(description="Rows that don't meet `require`.")
    cost: float = Field(description="US dollars, for all the rows.")
    spent: float = Field(description="The part of `cost` that was not stored already.")
    renamed: dict[str, str] = Field(description="New columns whose name the table had taken.")
    kept: str | None = Field(description="Where an edited file of the output's name is now.")
    faults: list[str] = Field(description="The first few rows that are invalid, failed or blocked.")
    stopped: str | None = Field(description="Why some rows are `pending`.")

    @property
    def is_whole(self) -> bool:
        return not self.statuses.keys() & _UNFINISHED

    def as_text(self) -> str:
        counts = ", ".join(f"{number:,} {status}" for status, number in self.statuses.items())
        lines = [
            f"{counted(self.rows, 'row')}: {counts}.",
            f"They cost {dollars(self.cost)}, of which {dollars(self.spent)} was spent now.",
            self.unmet and f"The requirement is not met on {counted(self.unmet, 'row')}.",
            *self.faults,
            *(f"The table has a `{it}`, so moot's is `{new}`." for it, new in self.renamed.items()),
            self.kept and f"The file that had the output's name is kept as {self.kept}",
            f"Wrote {self.output}",
        ]
        return "\n".join(line for line in lines if isinstance(line, str))


class TableJob:
    def __init__(self, sheet: Sheet, output: Output, run_of: Callable[[Request], JobRun]) -> None:
        check_fits(sheet.table, output.path)
        self._sheet, self._output, self._run_of = sheet, output, run_of
        self._losses, self._stopped = 0, ""

    async def estimate(self, job: Job) -> Estimate:
        return await job.estimate(
            self._run_of(it.request) for it in self._sheet.rows() if it.request
        )

    async def run(
        self, job: Job, concurrency: int, on_row: Callable[[], object] = lambda: None
    ) -> BatchReport:
        table, output = self._sheet.table, self._output
        shared, unmet = self._sheet.shared, 0
        extra = {"value": shared.answer_type, "met": shared.require, "coverage": shared.skim}
        names = free_names([*COLUMNS, *filter(extra.get, extra)], table.header)
        header = table.header | {name: name for name in names.values()}
        statuses, faults, cost, paid = Counter[str](), list[str](), 0.0, set[str]()

        async def decide(item: SheetRow) -> Decided:
            cells = await self._cells(job, item.request) if item.request else None
            on_row()
            return item, cells or {"status": "invalid", "fault": item.fault}

        form = output.path.suffix.lower()
        with output.replacing() as path, table_writer(path, form, header, table.separator) as write:
            async with aclosing(in_order(decide, self._sheet.rows(), concurrency)) as decided:
                async for item, cells in decided:
                    if run_id := cells.get("run_id"):
                        cells["cost"] *= run_id not in paid  # Rows that ask the same share a run.
                        cost += cells["cost"]
                        paid.add(run_id)
                    statuses[cells["status"]] += 1
                    unmet += bool(shared.require and not cells.get("met"))
                    if cells.get("fault") and len(faults) < MOST_FAULTS_LISTED:
                        faults.append(f"{item.row.place}: {one_line(cells['fault'], 300)}")
                    write(item.row.written | {name: cells.get(it) for it, name in names.items()})
        return BatchReport(
            output=str(output.path),
            rows=statuses.total(),
            statuses=dict(statuses.most_common()),
            unmet=unmet,
            cost=round(cost, 8),
            spent=round(job.spent, 8),
            renamed={it: name for it, name in names.items() if name != it},
            kept=str(output.kept) if output.kept else None,
            faults=faults,
            stopped=self._stopped or None,
        )

    async def _cells(self, job: Job, request: Request) -> dict[str, Any]:
        """Once the job has stopped, from what is stored."""
        run = self._run_of(request)
        if not self._stopped:
            try:
                self._count(result := await job.obtain(run))
                return _cells_of(result)
            except CapReachedError as error:
                self._stopped = str(error)
        if not (stored := await run.stored()):
            return {"status": "pending"}
        is_under_way = stored.status == "running" or stored.stop_reason == "max_cost"
        return _cells_of(stored) | ({"status": "pending", "fault": None} if is_under_way else {})

    def _count(self, result: Result) -> None:
        if not is_lost(result):
            self._losses = 0
            return
        # A row that has failed before doesn't count, or a run of them could never be got past.
        entries = read(result.transcript)
        self._losses += not any(isinstance(it, AbsenceEntry) and it.retried for it in entries)
        if self._losses == LOSSES_TO_STOP:
            self._stopped = (
                f"Stopped, as {LOSSES_TO_STOP} rows in a row failed. {result.error} "
                "The same command goes on."
            )


def _cells_of(result: Result) -> dict[str, Any]:
    return {
        **result.model_dump(include={"status", "support", "chance", "coverage", "run_id"}),
        "met": result.requirement and result.requirement.met,
        "position": result.position and printable(result.position),
        "value": printable(result.value) if isinstance(result.value, str) else result.value,
        "cost": result.usage.cost,
        "fault": result.as_text() if result.blocked else result.error,
    }
