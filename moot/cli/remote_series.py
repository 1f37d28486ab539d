"""A job's runs on a server. Each is found again by its idempotency key."""

from dataclasses import dataclass
from typing import Self

from moot.cli.remote import RemoteRuns
from moot.errors import RunConflictError
from moot.guards.request import Request
from moot.panel import Overrides
from moot.result import Estimate, Result
from moot.runs.series import key_of


@dataclass(frozen=True)
class RemoteSeries:
    server: RemoteRuns
    panel: str | None
    overrides: Overrides
    fingerprint: str
    follow_up: str | None

    @classmethod
    async def of(
        cls,
        server: RemoteRuns,
        panel: str | None,
        overrides: Overrides,
        name: str,
        follow_up: str | None = None,
    ) -> Self:
        # The job's cap is no business of the server's, which sees one run's grant at a time.
        overrides = overrides.model_copy(update={"max_cost": None})
        served = await server.served("panel", panel)
        changes = overrides.model_dump_json(exclude_defaults=True)
        return cls(
            server, panel, overrides, f"{served.fingerprint}{changes}{name} {follow_up}", follow_up
        )

    def run(self, request: Request, sample: int = 0) -> "RemoteSeriesRun":
        return RemoteSeriesRun(self, f"{key_of(self.fingerprint, request)}-{sample}", request)


@dataclass(frozen=True)
class RemoteSeriesRun:
    series: RemoteSeries
    id: str
    request: Request

    async def stored(self) -> Result | None:
        return await self.series.server.find(self.id)

    async def estimate(self) -> Estimate:
        series = self.series
        return await series.server.estimate(
            series.panel, self.request, series.overrides, follow_up=series.follow_up
        )

    async def advance(self, stored: Result | None, max_cost: float) -> Result:
        server, panel, seen = self.series.server, self.series.panel, 0
        if stored is None:
            grant = {"max_cost": max_cost, "stop_at_max_cost": True}
            overrides = self.series.overrides.model_copy(update=grant)
            return await server.outcome(
                await server.start(
                    panel, self.request, overrides, self.id, follow_up=self.series.follow_up
                )
            )
        if stored.status == "failed":
            try:
                seen = await server.resume(stored.run_id, overrides=Overrides(max_cost=max_cost))
            except RunConflictError:
                seen = 0  # Someone else has taken it up.
        return await server.outcome(stored.run_id, after=seen)
