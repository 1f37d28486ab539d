"""Many runs under one cap on cost.

Each run in flight holds a grant out of the cap, which is its own `max_cost`, so that together they
can't pass it. A run that needs more stops without concluding, and goes on with a larger grant.
"""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import aclosing, asynccontextmanager
from typing import Protocol
from weakref import WeakValueDictionary

from moot.errors import CapReachedError, OverBudgetError
from moot.protocol.transcript import AbsenceEntry, CallEntry, read
from moot.result import Estimate, Result, Usage
from moot.runs.pool import in_order, in_parallel

# A grant is this many times the run's estimate, which leaves room for long thinking or debate.
HEADROOM = 10
SMALLEST_GRANT = 1e-6
LOOKUPS_AT_ONCE = 8
_UNFINISHED = ("running", "failed")


class JobRun(Protocol):
    """One run of a job. It is found again by what it asks, so that it is bought once."""

    @property
    def id(self) -> str: ...

    async def stored(self) -> Result | None:
        """The result so far; None if the run has yet to be started."""

    async def estimate(self) -> Estimate:
        """For the whole run. Its `max_cost` is the most that the run may be granted."""

    async def advance(self, stored: Result | None, max_cost: float) -> Result:
        """Start it or take it up, until it ends or would pass `max_cost` in all."""


class Job:
    def __init__(self, max_cost: float) -> None:
        self.max_cost = max_cost
        self.spent = 0.0
        """In US dollars, by this job: what was stored before it began costs nothing."""
        self.on_result: Callable[[Result], object] = lambda _: None
        self._grants: list[float] = []
        self._locks = WeakValueDictionary[str, asyncio.Lock]()
        self._queue = asyncio.Lock()
        self._released = asyncio.Event()
        self._is_spent = False

    async def estimate(self, runs: Iterable[JobRun], fresh: bool = False) -> Estimate:
        """What is still to be bought; with `fresh`, as if nothing were stored."""
        total, unpriced, seen, parts = Usage(), set[str](), set[str](), list[int]()

        async def missing(run: JobRun) -> Usage | None:
            if run.id in seen:
                return None
            seen.add(run.id)
            stored = None if fresh else await run.stored()
            if stored and stored.status not in _UNFINISHED:
                return None
            whole = await run.estimate()
            unpriced.update(whole.unpriced)
            parts.append(whole.parts)
            return _missing(whole, stored)

        async with aclosing(in_order(missing, runs, LOOKUPS_AT_ONCE)) as usages:
            async for part in usages:
                total = total + part if part else total
        return Estimate(
            **dict(total), parts=sum(parts), max_cost=self.max_cost, unpriced=sorted(unpriced)
        )

    def check(self, estimate: Estimate) -> None:
        if estimate.cost > self.max_cost:
            raise OverBudgetError(estimate)

    async def obtain_all(self, runs: Sequence[JobRun], concurrency: int) -> list[Result]:
        return await in_parallel(self.obtain, runs, concurrency)

    async def obtain(self, run: JobRun) -> Result:
        """The run's result, stored or bought. `CapReachedError` if that would pass the cap."""
        lock = self._locks.setdefault(run.id, asyncio.Lock())
        async with lock:  # It may be asked for twice.
            result = await run.stored()
            # The guard may have changed since it blocked a run, and asking it is free.
            is_rescreened = result and result.blocked and not self._is_spent
            if result is None or result.status in _UNFINISHED or is_rescreened:
                result = await self._buy(run, result)
        self.on_result(result)
        return result

    async def _buy(self, run: JobRun, stored: Result | None) -> Result:
        whole = await run.estimate()
        least, wanted = _missing(whole, stored).cost, _rounded_up(HEADROOM * whole.cost)
        while True:
            before = stored.usage.cost if stored else 0
            async with self._grant(least, wanted) as grant:
                max_cost = min(before + grant, whole.max_cost)
                stored = await run.advance(stored, max_cost)
                self.spent += max(stored.usage.cost - before, 0)
                if stored.stop_reason != "max_cost":
                    return stored
                if grant < wanted:  # It had all that was left.
                    self._is_spent = True
                    raise CapReachedError(self.max_cost, self.spent)
                if max_cost == whole.max_cost:
                    return stored
            wanted *= 2

    @asynccontextmanager
    async def _grant(self, least: float, wanted: float) -> AsyncIterator[float]:
        """Waits its turn for `wanted`. With no other run in flight, it takes what there is."""
        async with self._queue:
            while self._grants and self._free < wanted:
                self._released.clear()
                await self._released.wait()
            self._is_spent |= self._free < max(least, SMALLEST_GRANT)
            if self._is_spent:
                raise CapReachedError(self.max_cost, self.spent)
            self._grants.append(grant := min(wanted, self._free))
        try:
            yield grant
        finally:
            self._grants.remove(grant)
            self._released.set()

    @property
    def _free(self) -> float:
        return self.max_cost - self.spent - sum(self._grants)


def is_lost(result: Result) -> bool:
    """Whether a run failed for want of an answer, as in an outage, and not for a bad one."""
    if result.status != "failed":
        return False
    absences = [it for it in read(result.transcript) if isinstance(it, AbsenceEntry)]
    return result.stop_reason != "no_quorum" or not all(
        it.answered or it.retried for it in absences
    )


def _rounded_up(dollars: float) -> float:
    """To one figure, so that runs of about one size share a plan, and so a compiled graph."""
    unit = 10 ** math.floor(math.log10(dollars := max(dollars, SMALLEST_GRANT)))
    return float(f"{math.ceil(dollars / unit) * unit:.1g}")


def _missing(whole: Estimate, stored: Result | None) -> Usage:
    """The estimate, less a share for each reply that is stored."""
    calls = (it for it in read(stored.transcript if stored else ()) if isinstance(it, CallEntry))
    replies = sum(it.usage is not None and not isinstance(it, AbsenceEntry) for it in calls)
    if not replies:
        return whole
    share = max(whole.calls - replies, 1) / whole.calls
    return Usage.total(
        Usage.of(
            model,
            calls=math.ceil(round(it.calls * share, 6)),
            input_tokens=round(it.input_tokens * share),
            output_tokens=round(it.output_tokens * share),
            cost=it.cost * share,
        )
        for model, it in whole.by_model.items()
    )
