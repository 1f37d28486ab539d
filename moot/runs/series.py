"""A job's runs on one panel. Each is stored under an id that says what was asked of whom."""

import hashlib
import json
import logging
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

from moot.errors import InputError, RunConflictError, RunNotFoundError, SetupError
from moot.guards.request import Request
from moot.panel import Overrides, Panel
from moot.panel.tools import is_object
from moot.prompts.version import draft_version, protocol_version
from moot.result import Estimate, Result
from moot.runs.plans import Plan
from moot.runs.service import RUN_ID, Runs

# A job's run fails at these, or outwaits them, so they change no answer.
_NEUTRAL_LIMITS = ("max_cost", "stop_at_max_cost", "call_timeout", "hedge")
_NO_CEILING = 1e12
_EVERY_RUN = 2**31 - 1


def fingerprint(plan: Plan) -> str:
    """Tells a seated plan, with moot's prompts and rules, from any that might answer otherwise."""
    stored = plan.model_dump(mode="json", exclude_none=True)
    stored["limits"] = {k: it for k, it in stored["limits"].items() if k not in _NEUTRAL_LIMITS}
    objects = [it.model for it in plan.members if not isinstance(it.model, str)]
    has_code = plan.detectors or any(is_object(tool) for it in plan.members for tool in it.tools)
    if has_code or not all(it.is_lc_serializable() for it in objects):
        return secrets.token_hex(16)  # Nothing says what these objects do, so nothing is reused.
    version = protocol_version() if len(plan.members) > 1 else draft_version(plan.members)
    return _digest([stored, version, [it._get_llm_string() for it in objects]])


def key_of(fingerprint: str, request: Request) -> str:
    """Trusting the input is left out, so that doing so buys only the runs that were blocked."""
    asked = request.model_dump(mode="json", exclude={"trust_input"}, exclude_defaults=True)
    return _digest([fingerprint, asked])


def _digest(parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


@dataclass
class Series:
    runs: Runs
    panel: Panel
    """It must be seated."""
    prefix: str
    follow_up: str | None = None
    _is_loaded: bool = False

    def __post_init__(self) -> None:
        if not RUN_ID.fullmatch(f"{self.prefix}-{key_of('', Request())}-0"):
            raise InputError(
                "A name for runs takes up to 100 letters, digits, dots, dashes and `_`."
            )
        sure, calibration = self.panel.sure, self.panel.calibration
        if sure and calibration and sure > calibration.ceiling:
            logging.getLogger("moot").warning(
                "The calibration gives no chance above %g, so --sure %g will decide nothing, "
                "though every question is paid for. Lower it, or calibrate on more questions.",
                calibration.ceiling,
                sure,
            )

    @cached_property
    def _fingerprint(self) -> str:
        return fingerprint(self.panel) + (self.follow_up or "")

    def run(self, request: Request, sample: int = 0) -> "SeriesRun":
        """Each `sample` is another run of the same request."""
        run_id = f"{self.prefix}-{key_of(self._fingerprint, request)}-{sample}"
        return SeriesRun(self, run_id, request)

    async def forget(self, requests: Iterable[Request]) -> None:
        """Erase every sample of these requests."""
        doomed = {self.run(it).id.rpartition("-")[0] for it in requests}
        for run in await self.runs.list(limit=_EVERY_RUN):
            if run.run_id.rpartition("-")[0] in doomed:
                await self.runs.delete(run.run_id)

    async def load_models(self) -> None:
        """Loading a model is no part of a run's seconds."""
        from moot.models.providers import client_for

        plan = self.panel
        if not (self._is_loaded or self.runs.dispatcher.detaches(plan, False)):
            for member in plan.members:
                with suppress(SetupError):  # The run records it.
                    await client_for(member)
        self._is_loaded = True


@dataclass(frozen=True)
class SeriesRun:
    series: Series
    id: str
    request: Request

    async def stored(self) -> Result | None:
        try:
            result = await self.series.runs.get(self.id)
        except RunNotFoundError:
            return None
        is_void = result.status == "cancelled" or (result.blocked and self.request.trust_input)
        return None if is_void else result

    async def estimate(self) -> Estimate:
        series = self.series
        expected = await series.runs.estimate(
            series.panel, self.request, follow_up=series.follow_up
        )
        return expected.model_copy(update={"max_cost": _NO_CEILING})

    async def advance(self, stored: Result | None, max_cost: float) -> Result:
        runs, overrides = self.series.runs, Overrides(max_cost=max_cost, stop_at_max_cost=True)
        await self.series.load_models()
        if stored and not stored.blocked:
            try:
                seen = await runs.resume(self.id, plan=self.series.panel, overrides=overrides)
            except RunConflictError:
                if not (await runs.store.run(self.id))["detached"]:
                    raise
                seen = 0  # A worker has it.
            return await runs.outcome(self.id, after=seen)
        plan, follow_up = overrides.applied_to(self.series.panel), self.series.follow_up
        start = partial(runs.start, plan, self.request, run_id=self.id, follow_up=follow_up)
        try:
            await start()
        except RunConflictError:
            if (await runs.store.run(self.id))["status"] not in ("blocked", "cancelled"):
                raise RunConflictError(
                    "Another process is buying the same runs. Let it end."
                ) from None
            await runs.delete(self.id)
            await start()
        return await runs.outcome(self.id)

    async def forget(self) -> None:
        with suppress(RunNotFoundError):
            await self.series.runs.delete(self.id)
