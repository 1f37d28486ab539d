"""Where a command's runs live: on this machine, or on the server that `--server` names."""

from argparse import Namespace
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Protocol

from moot.cli.costs import raised_cap
from moot.errors import OverBudgetError
from moot.guards.request import Request
from moot.panel import Overrides
from moot.result import Estimate, Result
from moot.runs import OnEvent, Plan, Runs, RunSummary
from moot.workflow.definition import Workflow

if TYPE_CHECKING:
    from moot.server.gateway import Gateway


class Backend(Protocol):
    """The part of `Runs` that commands use, with panels named (None is the default) not given."""

    async def start_named(
        self,
        kind: str,
        name: str | None,
        request: Request,
        *,
        overrides: Overrides,
        run_id: str | None = None,
        follow_up: str | None = None,
    ) -> str: ...

    async def estimate_named(
        self,
        kind: str,
        name: str | None,
        request: Request,
        *,
        overrides: Overrides,
        follow_up: str | None = None,
    ) -> Estimate: ...

    async def resume(
        self,
        run_id: str,
        *,
        reply: str | None = None,
        pause_id: str | None = None,
        overrides: Overrides | None = None,
        plan: str | None = None,
    ) -> int: ...

    async def outcome(
        self, run_id: str, on_event: OnEvent | None = None, after: int = 0
    ) -> Result: ...

    async def get(self, run_id: str) -> Result: ...

    async def cancel(self, run_id: str) -> Result: ...

    async def list(self, *, limit: int = 20) -> list[RunSummary]: ...


class LocalRuns(Runs):
    async def start_named(
        self,
        kind: str,
        name: str | None,
        request: Request,
        *,
        overrides: Overrides,
        run_id: str | None = None,
        follow_up: str | None = None,
    ) -> str:
        plan = _plan(kind, name, overrides)
        try:
            return await self.start(plan, request, run_id=run_id, follow_up=follow_up)
        except OverBudgetError as refusal:
            plan = Overrides(max_cost=await raised_cap(refusal)).applied_to(plan)
        return await self.start(plan, request, run_id=run_id, follow_up=follow_up)

    async def estimate_named(
        self,
        kind: str,
        name: str | None,
        request: Request,
        *,
        overrides: Overrides,
        follow_up: str | None = None,
    ) -> Estimate:
        return await self.estimate(_plan(kind, name, overrides), request, follow_up=follow_up)


def _plan(kind: str, name: str | None, overrides: Overrides) -> Plan:
    if kind == "workflow":
        return overrides.applied_to(Workflow.load(name or ""))
    return overrides.panel(name)


def overrides_in(options: Namespace) -> Overrides:
    return Overrides(
        **{key: it for key, it in vars(options).items() if key in Overrides.model_fields}
    )


def gateway_for(options: Namespace) -> "Gateway":
    from moot.server.gateway import Gateway

    return Gateway(
        options.panel,
        options.workflow,
        options.model,
        options.max_cost,
        options.brief,
        options.calibration,
        options.sure,
        tools=options.tools or (),
    )


@asynccontextmanager
async def backend(options: Namespace, live_text: bool = False) -> AsyncIterator[Backend]:
    if options.server:
        from moot.cli.remote import RemoteRuns

        async with RemoteRuns.open(options.server) as remote:
            yield remote
    else:
        async with LocalRuns.open(live_text=live_text) as runs:
            yield runs
