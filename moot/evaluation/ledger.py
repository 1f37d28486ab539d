"""Stores each run under an id that says what was asked of whom, so that it is bought once."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import AbstractAsyncContextManager, suppress
from functools import cache
from importlib.resources import files

from moot import settings
from moot.errors import RunNotFoundError, SetupError
from moot.guards.request import Request
from moot.models.providers import client_for
from moot.panel import Panel
from moot.result import Result
from moot.runs import Runs
from moot.runs.plans import dump_plan

# What words a prompt or routes a run. Notes and field descriptions are prompts written in code.
_PROTOCOL = (
    "prompts",
    "nodes",
    "minutes.py",
    "voting.py",
    "graph.py",
)
_DEBATE_ONLY = ("critique", "synthesize", "vote", "decide", "review", "gate")
_EVERY_RUN = 2**31 - 1


def evaluation_runs() -> AbstractAsyncContextManager[Runs]:
    """The runs service on a store of its own, so that `moot runs` lists only real decisions."""
    return Runs.open(home=settings.home() / "eval")


def series_id(arm: str, panel: Panel, request: Request) -> str:
    """What the ids of one arm's runs on one question start with."""
    asked = [dump_plan(panel), request.question, request.options, _protocol(len(panel.members) > 1)]
    return f"{arm}-{hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:20]}"


@cache
def _protocol(debates: bool) -> str:
    def sources() -> Iterator[bytes]:
        for entry in map(files("moot").joinpath, _PROTOCOL):
            for file in sorted(entry.iterdir(), key=str) if entry.is_dir() else [entry]:
                stem, _, suffix = file.name.partition(".")
                if suffix in ("md", "py") and (debates or stem not in _DEBATE_ONLY):
                    yield file.read_bytes()

    return hashlib.sha256(b"\0".join(sources())).hexdigest()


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
