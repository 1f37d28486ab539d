"""Hands runs to workers. The store is the record: a run that Temporal missed is offered again."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from temporalio.client import Client
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError

from moot.errors import MootError, SetupError
from moot.runs.cluster.connection import Temporal
from moot.runs.cluster.workflow import TASK_TIMEOUT, RunWorkflow
from moot.runs.database import Row
from moot.runs.plans import Plan, is_portable
from moot.runs.runner import Runner
from moot.runs.store import Store

START_SECONDS = 2
# A running run is offered again when it has stored nothing for a while, and then ever less often.
QUIET_SECONDS = 3
LONGEST_WAIT_SECONDS = 60
MOST_OFFERS_AT_ONCE = 100

log = logging.getLogger("moot")


@dataclass
class _Quiet:
    """When to offer a run again, if it stays as it is."""

    due: float
    wait: float = QUIET_SECONDS


class TemporalDispatcher:
    """Runs that hold Python objects can't travel, and are left to this process's `runner`."""

    def __init__(self, store: Store, runner: Runner) -> None:
        self.temporal = Temporal()
        self._store, self._runner = store, runner
        self._client: Client | None = None
        self._connecting = asyncio.Lock()
        self._quiet: dict[tuple[str, float], _Quiet] = {}
        self._is_away = False
        self._watching: asyncio.Task[None] | None = None

    def detaches(self, plan: Plan, wanted: bool) -> bool:
        return is_portable(plan)

    async def dispatch(self, run_id: str, plan: Plan | None = None) -> bool:
        if not (run := await self._store.run(run_id))["detached"]:
            return await self._runner.dispatch(run_id, plan)
        offered = await self._offer(run_id)
        if offered and (self._watching is None or self._watching.done()):
            self._watching = asyncio.create_task(self._warn_if_untaken(run))
        return offered is not False

    async def _warn_if_untaken(self, run: Row) -> None:
        """One run is watched at a time, so that a long queue doesn't flood a server's log."""
        await asyncio.sleep(QUIET_SECONDS)
        with suppress(MootError):
            if (await self._store.run(run["id"]))["epoch"] == run["epoch"]:
                log.warning(
                    "Run %s is waiting for a free worker on the task queue `%s` at %s. "
                    "Start one with `moot worker`.",
                    run["id"],
                    self.temporal.task_queue,
                    self.temporal.address,
                )

    async def recover(self, runs: Sequence[Row]) -> None:
        now, states = time.monotonic(), [(run["id"], run["updated_at"]) for run in runs]
        self._quiet = {it: self._quiet.get(it) or _Quiet(now + QUIET_SECONDS) for it in states}
        due = sorted(
            (it for it in states if self._quiet[it].due <= now), key=lambda it: self._quiet[it].due
        )
        for state in due[:MOST_OFFERS_AT_ONCE]:
            quiet = self._quiet.get(state, _Quiet(now))
            if await self._offer(state[0]) is None:
                return
            quiet.wait = min(2 * quiet.wait, LONGEST_WAIT_SECONDS)
            quiet.due = now + quiet.wait

    async def _offer(self, run_id: str) -> bool | None:
        """Whether a workflow was started; None if Temporal can't be reached."""
        try:
            async with asyncio.timeout(START_SECONDS):
                await (await self.client()).start_workflow(
                    RunWorkflow.run,
                    run_id,
                    id=run_id,
                    task_queue=self.temporal.task_queue,
                    task_timeout=TASK_TIMEOUT,
                )
        except WorkflowAlreadyStartedError:
            self._is_away = False
            return False
        except (RPCError, SetupError, TimeoutError) as error:
            if not self._is_away:
                fault = error if isinstance(error, SetupError) else self.temporal.fault(error)
                log.warning("%s Runs are stored, and will start when it is back.", fault)
            self._is_away = True
            return None
        self._is_away = False
        return True

    async def client(self) -> Client:
        async with self._connecting:
            self._client = self._client or await self.temporal.connect()
        return self._client

    async def executed(self, run_id: str) -> None:
        await self._runner.executed(run_id)

    async def stop(self, run_id: str) -> None:
        """A worker needs no telling: it sees in the store that the run has ended."""
        await self._runner.stop(run_id)

    def failure(self, run_id: str) -> MootError | None:
        return self._runner.failure(run_id)

    async def close(self) -> None:
        if self._watching:
            self._watching.cancel()
            await asyncio.wait([self._watching])
        await self._runner.close()
