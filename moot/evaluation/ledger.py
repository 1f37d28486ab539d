"""Stores each run under an id that says what was asked of whom, so that it is bought once."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import AbstractAsyncContextManager, suppress

from moot import settings
from moot.errors import RunNotFoundError, SetupError
from moot.guards.request import Request
from moot.models.providers import client_for
from moot.panel import Panel
from moot.prompts.version import protocol_version
from moot.result import Result
from moot.runs import Runs
from moot.runs.plans import dump_plan

_EVERY_RUN = 2**31 - 1


def evaluation_runs() -> AbstractAsyncContextManager[Runs]:
    """The runs service on a store of its own, so that `moot runs` lists only real decisions."""
    return Runs.open(home=settings.home() / "eval")


def series_id(arm: str, panel: Panel, request: Request) -> str:
    """What the ids of one arm's runs on one question start with."""
    # A cap that was not reached changes no answer, and one that was fails the run.
    plan = panel.model_copy(update={"limits": panel.limits.model_copy(update={"max_cost": 1})})
    phases = None if len(panel.members) > 1 else ("analyze",)
    asked = [dump_plan(plan), request.question, request.options, protocol_version(phases)]
    return f"{arm}-{hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:20]}"


async def forget(runs: Runs, series: Iterable[str]) -> None:
    doomed = set(series)
    for run in await runs.list(limit=_EVERY_RUN):
        if run.run_id.rpartition("-")[0] in doomed:
            await runs.delete(run.run_id)


async def obtain(runs: Runs, run_id: str, panel: Panel, request: Request) -> Result:
    """The stored result; or else the run is started, or taken up where it stopped or failed."""
    stored = None
    with suppress(RunNotFoundError):
        stored = await runs.get(run_id)
    if stored and stored.status in ("decided", "undecided"):
        return stored
    for member in panel.members:  # Loading a model is no part of a question's seconds.
        with suppress(SetupError):  # The run records it.
            await client_for(member)
    if stored and stored.status in ("running", "failed"):
        return await runs.outcome(run_id, after=await runs.resume(run_id, plan=panel))
    if stored:  # Blocked or cancelled. The guard may have changed, and asking it is free.
        await runs.delete(run_id)
    return await runs.outcome(await runs.start(panel, request, run_id=run_id))
