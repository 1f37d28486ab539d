"""Executes runs in this process, and stops those that were cancelled or taken over elsewhere."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, suppress
from typing import Protocol

from moot.errors import MootError, StoreError
from moot.result import Result
from moot.runs.database import Row
from moot.runs.execution import LETTING_GO_SECONDS, Execution
from moot.runs.plans import Plan, dump_plan
from moot.runs.store import Store

MOST_RUNS_AT_ONCE = 256
WATCH_SECONDS = 0.5
# A run's `attempts` are the executions that have crashed since it last stored a reply.
SUSPECT_ATTEMPTS = 3
MOST_ATTEMPTS = 5

log = logging.getLogger("moot")


class Dispatcher(Protocol):
    """Sees to it that a running run is executed, somewhere, once."""

    def detaches(self, plan: Plan, wanted: bool) -> bool:
        """Whether a run of this plan will go on without its caller."""

    async def dispatch(self, run_id: str, plan: Plan | None = None) -> bool:
        """False if the run is being executed already."""

    async def recover(self, runs: Sequence[Row]) -> None:
        """Dispatch those of these running runs that nobody is executing."""

    async def executed(self, run_id: str) -> None:
        """Wait for as long as this process is executing the run."""

    async def stop(self, run_id: str) -> None: ...

    def failure(self, run_id: str) -> MootError | None:
        """Why the run stopped without a result, if it did."""

    async def close(self) -> None: ...


class Runner:
    def __init__(
        self, store: Store, live_text: bool, most_at_once: int = MOST_RUNS_AT_ONCE
    ) -> None:
        self.on_result: list[Callable[[Result], None]] = []
        self.store, self._live_text, self._most_at_once = store, live_text, most_at_once
        self._room = asyncio.Semaphore(most_at_once)
        self._quarantine = asyncio.Lock()
        self._dispatched: dict[str, asyncio.Task[None]] = {}
        self._executing: dict[tuple[str, int], tuple[Execution, asyncio.Task[Result | None]]] = {}
        self._failures: dict[str, MootError] = {}
        self._stopped_by_store: set[str] = set()
        self._watcher: asyncio.Task[None] | None = None

    def detaches(self, plan: Plan, wanted: bool) -> bool:
        return wanted

    async def dispatch(self, run_id: str, plan: Plan | None = None) -> bool:
        if run_id in self._dispatched:
            return False
        self._failures.pop(run_id, None)
        claim = AsyncExitStack()
        if not await claim.enter_async_context(self.store.database.claim(run_id)):
            await claim.aclose()
            return False
        self._dispatched[run_id] = asyncio.create_task(self._claimed(run_id, plan, claim))
        await asyncio.sleep(0)  # A task cancelled before it starts would never free the claim.
        return True

    async def recover(self, runs: Sequence[Row]) -> None:
        for run in runs:
            if len(self._dispatched) < self._most_at_once:
                await self.dispatch(run["id"])

    async def _claimed(self, run_id: str, plan: Plan | None, claim: AsyncExitStack) -> None:
        try:
            async with claim, self._room:
                await self.execute(run_id, plan)
        except MootError as error:
            self._failures[run_id] = error
            log.info("Run %s stopped: %s", run_id, error)
        except Exception as error:
            said = f"The run stopped on an unexpected {type(error).__name__}. Resume it."
            self._failures[run_id] = MootError(said)
            log.exception("Run %s stopped.", run_id)
        finally:
            del self._dispatched[run_id]
            self.store.feeds.wake(run_id)

    async def execute(self, run_id: str, plan: Plan | None = None) -> Result | None:
        """Take a running run over and execute it. None if it isn't ours to finish."""
        async with AsyncExitStack() as quarantine:
            run = await self.store.run(run_id)
            if run["detached"] and run["attempts"] >= SUSPECT_ATTEMPTS:
                # A crash counts against every run in the process. Trying the suspects one at a
                # time keeps the guilty one from using up the others' attempts.
                await quarantine.enter_async_context(self._quarantine)
            if not (execution := await self._take_over(run, plan)):
                return None
            if run["detached"] and run["attempts"] >= MOST_ATTEMPTS:
                result = await execution.fail(
                    f"The process running it died {run['attempts']} times in a row. Look for the "
                    "cause, such as too little memory, in its log; then resume the run."
                )
            else:
                result = await self._see_through(run_id, execution, plan, quarantine)
        if result:
            for observe in self.on_result:
                observe(result)
        return result

    async def _take_over(self, run: Row, plan: Plan | None) -> Execution | None:
        if run["status"] != "running":
            return None
        # An attempt that the store cut short is no crash, so its successor takes its number.
        attempts = run["attempts"] + (run["id"] not in self._stopped_by_store)
        columns = {"epoch": run["epoch"] + 1, "attempts": attempts}
        is_fresh = run["updated_at"] == run["created_at"]
        given = dump_plan(plan) if plan and not is_fresh else None  # It may name other models.
        if not await self.store.change(run["id"], run["epoch"], columns, plan=given):
            return None
        self._stopped_by_store.discard(run["id"])
        return Execution(self.store, run | columns, self._live_text)

    async def _see_through(
        self, run_id: str, execution: Execution, plan: Plan | None, quarantine: AsyncExitStack
    ) -> Result | None:
        key = (run_id, execution.epoch)
        work = asyncio.create_task(execution.run(plan))
        self._executing[key] = (execution, work)
        advanced = asyncio.create_task(execution.journal.advanced.wait())
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        try:
            await asyncio.wait([work, advanced], return_when=asyncio.FIRST_COMPLETED)
            await quarantine.aclose()
            await asyncio.wait([work])
            return None if work.cancelled() else work.result()
        except StoreError:
            self._stopped_by_store.add(run_id)
            raise
        except asyncio.CancelledError:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)
            with suppress(StoreError, TimeoutError):
                async with asyncio.timeout(LETTING_GO_SECONDS):
                    await self.store.change(*key, {"attempts": 0})  # A stop is no crash.
            raise
        finally:
            advanced.cancel()
            del self._executing[key]

    async def _watch(self) -> None:
        """A lost run's next write would stop it too, but a model's reply can take minutes."""
        while self._executing:
            await asyncio.sleep(WATCH_SECONDS)
            executing = dict(self._executing)
            with suppress(StoreError):
                epochs = await self.store.epochs([run_id for run_id, _ in executing])
                for (run_id, epoch), (execution, work) in executing.items():
                    # Settling raises the epoch too.
                    is_lost = epochs.get(run_id) != epoch and not execution.is_settling
                    if is_lost and not work.cancelling():
                        work.cancel()

    async def executed(self, run_id: str) -> None:
        if task := self._dispatched.get(run_id):
            await asyncio.wait([task])

    async def stop(self, run_id: str) -> None:
        if task := self._dispatched.get(run_id):
            if not task.cancelling():
                task.cancel()
            await asyncio.wait([task])

    def failure(self, run_id: str) -> MootError | None:
        return self._failures.get(run_id)

    async def close(self) -> None:
        await asyncio.gather(*map(self.stop, list(self._dispatched)))
        if self._watcher:
            self._watcher.cancel()
            await asyncio.wait([self._watcher])
