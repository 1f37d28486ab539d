"""The state of a validated answer's parts and of the default panel, found by trying them."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Literal

from pydantic import BaseModel

from moot.errors import MootError, RunNotFoundError, SetupError
from moot.guards.screening import screen_text
from moot.models.providers import client_for
from moot.panel import Member, Panel
from moot.result import Result
from moot.runs.plans import Plan
from moot.runs.runner import Runner
from moot.server.gateway import Gateway

PATIENCE_SECONDS = 2
FRESH_SECONDS = 1
# A failed call says nothing of a model after this long, or after so many other runs.
RECENT_SECONDS = 300
RECENT_RUNS = 50
DEFAULT_PANEL = "default panel"

State = Literal["Running", "Starting", "Unavailable"]
Probe = Callable[[], Awaitable[object]]

log = logging.getLogger("moot")


class Part(BaseModel):
    status: State


class Report(BaseModel):
    status: Literal["OK", "Degraded"]
    agents: dict[str, Part]


class Health:
    """Anyone may ask, so probes are shared, no model is called, and reasons go to the log."""

    def __init__(self, gateway: Gateway, panel: str) -> None:
        self._gateway, self._panel, self._since = gateway, gateway.plan(panel), time.time()
        plan = self._panel
        seats = (plan.drafters[0], plan.reviewer) if isinstance(plan, Panel) else (None, None)
        self.probes: dict[str, Probe] = {
            "manager": lambda: gateway.runs.list(limit=1),
            "safeguard": partial(screen_text, "Is the guard up?", plan.guard),
            "processor": partial(self._try_member, seats[0]),
            "critic": partial(self._try_member, seats[1]),
            DEFAULT_PANEL: self._try_default_panel,
        }
        """By part: a coroutine function that raises `MootError` if the part can't work."""
        self._trying: dict[str, asyncio.Task[None]] = {}
        self._tried_at: dict[str, float] = {}
        self._faults: dict[str, str | None] = {}

    async def report(self, patience: float = PATIENCE_SECONDS) -> Report:
        for name in self.probes.keys() - self._trying.keys():
            if time.monotonic() > self._tried_at.get(name, -FRESH_SECONDS) + FRESH_SECONDS:
                self._trying[name] = asyncio.create_task(self._try(name))
        if self._trying:
            await asyncio.wait(self._trying.values(), timeout=patience)
        parts = {name: Part(status=self._state(name)) for name in self.probes}
        if parts[DEFAULT_PANEL].status == "Running":
            del parts[DEFAULT_PANEL]  # Clients know a healthy report by its four parts.
        is_whole = all(part.status == "Running" for part in parts.values())
        return Report(status="OK" if is_whole else "Degraded", agents=parts)

    def close(self) -> None:
        for task in self._trying.values():
            task.cancel()

    def _state(self, name: str) -> State:
        if name not in self._faults:
            return "Starting"
        return "Unavailable" if self._faults[name] or name in self._trying else "Running"

    async def _try(self, name: str) -> None:
        fault = None
        try:
            await self.probes[name]()
        except Exception as error:
            fault = str(error) if isinstance(error, MootError) else type(error).__name__
        finally:
            del self._trying[name]
        if fault and fault != self._faults.get(name):
            log.warning("The %s is unavailable. %s", name, fault)
        self._faults[name], self._tried_at[name] = fault, time.monotonic()

    async def _try_member(self, member: Member | None) -> None:
        if member is None:
            raise SetupError(f"`{self._panel.name}` must be a panel with a reviewer.")
        if isinstance(self._gateway.runs.dispatcher, Runner):  # Otherwise workers hold the models.
            await client_for(member)
        result = await self._latest_result(self._panel)
        if result and any(it.member == member.name for it in result.absent):
            raise SetupError(f"Its last call failed, in the run {result.run_id}.")

    async def _try_default_panel(self) -> None:
        plan = self._gateway.plan(None)
        if plan.guard != self._panel.guard:
            await screen_text("Is the guard up?", plan.guard)
        if isinstance(self._gateway.runs.dispatcher, Runner):
            for member in plan.members:
                await client_for(member)
        result = await self._latest_result(plan)
        if result and result.stop_reason == "no_quorum":
            raise SetupError(f"Its last run, {result.run_id}, had no quorum.")

    async def _latest_result(self, plan: Plan) -> Result | None:
        """A run that a command executed in this store had other keys, and maybe other models."""
        runs, since = self._gateway.runs, max(self._since, time.time() - RECENT_SECONDS)
        ours_are_detached = runs.dispatcher.detaches(plan, True)
        for run in await runs.list(limit=RECENT_RUNS):
            has_ended = run.status in ("decided", "undecided", "failed")
            if has_ended and run.panel == plan.name and run.updated_at > since:
                with suppress(RunNotFoundError):
                    if (await runs.store.run(run.run_id))["detached"] == ours_are_detached:
                        return await runs.get(run.run_id)
        return None
