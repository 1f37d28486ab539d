"""The measurements that `benchmarks.overhead` takes inside a warm process. Each prints JSON."""

import asyncio
import json
import sqlite3
import statistics
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from functools import partial
from itertools import chain
from typing import Annotated, Any

from langgraph.channels import DeltaChannel
from langgraph.func import task
from langgraph.graph import START, StateGraph
from typing_extensions import TypedDict

from benchmarks.cases import case
from moot import Panel, Result, aask, aflow, settings
from moot.models import call
from moot.runs import Runs

REPEATS = 7
_asked = iter(range(sys.maxsize))


def _question(kind: str = "open") -> str:
    return case(next(_asked), kind)["question"]


async def _decided(run: Awaitable[Result]) -> Result:
    result = await run
    if result.status != "decided" or result.absent:
        raise SystemExit(f"A run was {result.status}: {result.error or result.absent}")
    return result


async def _cpu(work: Callable[[], Awaitable[object]]) -> float:
    """Median seconds of CPU in all threads, after one run that is not counted."""
    samples = []
    for _ in range(REPEATS + 1):
        began = time.process_time()
        await work()
        samples.append(time.process_time() - began)
    return statistics.median(samples[1:])


def stored_bytes() -> int:
    with closing(sqlite3.connect(settings.home() / "moot.db")) as database:
        pragmas = "pragma_page_count, pragma_freelist_count, pragma_page_size"
        size = f"SELECT (page_count - freelist_count) * page_size FROM {pragmas}"
        return database.execute(size).fetchone()[0]


async def panel(path: str) -> dict[str, Any]:
    """A run's CPU, that of its requests sent without moot, and that of its graph left empty."""
    members, requests = Panel.load(path), []

    def noted(model, messages, form, arguments, config, on_text):
        requests.append(partial(model.ainvoke, messages, **arguments))
        return request(model, messages, form, arguments, config, on_text)

    request, call.request = call.request, noted
    result = await _decided(aask(_question(), panel=members))
    call.request = request

    async def send() -> None:
        for first in range(0, len(requests), size := len(members.members)):
            await asyncio.gather(*(it() for it in requests[first : first + size]))

    return {
        "calls": result.usage.calls,
        "run": await _cpu(lambda: _decided(aask(_question(), panel=members))),
        "client": await _cpu(send),
        "graph": await _empty_graph(result),
    }


class _Record(TypedDict):
    transcript: Annotated[list, DeltaChannel(lambda old, new: list(chain(old, *new)))]


async def _empty_graph(result: Result) -> float:
    """The CPU of a graph that only checkpoints this run's replies, a task each, phase by phase."""
    phases: dict[object, list[dict[str, Any]]] = {}
    for entry in result.model_dump()["transcript"]:
        phases.setdefault(entry["payload"]["phase"], []).append(entry)

    @task
    async def hand_back(entry: dict[str, Any]) -> dict[str, Any]:
        return entry

    async def step(entries: list[dict[str, Any]], state: _Record) -> _Record:
        replies = [hand_back(it) for it in entries if "usage" in it["payload"]]
        return {"transcript": await asyncio.gather(*replies)}

    graph = StateGraph(_Record).add_sequence([(k, partial(step, v)) for k, v in phases.items()])
    async with Runs.open() as runs:
        saver = await runs.store.database.checkpointer()
        compiled = graph.add_edge(START, "guard").compile(saver)

        def run() -> Awaitable[object]:
            config = {"configurable": {"thread_id": str(time.time_ns())}}
            return compiled.ainvoke({"transcript": []}, config, durability="sync")

        return await _cpu(run)


async def workflow(path: str) -> dict[str, Any]:
    samples = []
    await _decided(aflow(_question(), workflow=path))
    before = stored_bytes()
    for _ in range(3):
        began = time.monotonic()
        result = await _decided(aflow(_question(), workflow=path))
        samples.append(time.monotonic() - began)
    size = (stored_bytes() - before) / len(samples)
    return {"calls": result.usage.calls, "seconds": statistics.median(samples), "bytes": size}


async def fill(runs: str) -> dict[str, Any]:
    """Bring the store up to so many runs, and name one from the middle."""
    async with Runs.open() as service:
        while len(stored := await service.list(limit=int(runs))) < int(runs):
            batch = range(min(100, int(runs) - len(stored)))
            await asyncio.gather(*(_decided(aask(_question("agreed"))) for _ in batch))
    return {"run_id": stored[len(stored) // 2].run_id, "bytes": stored_bytes()}


async def concurrent(runs: str) -> dict[str, Any]:
    await _decided(aask(_question("agreed")))
    began, cpu = time.monotonic(), time.process_time()
    results = await asyncio.gather(*(_decided(aask(_question())) for _ in range(int(runs))))
    return {
        "calls": sum(result.usage.calls for result in results),
        "seconds": time.monotonic() - began,
        "cpu": time.process_time() - cpu,
    }


if __name__ == "__main__":
    probes = {probe.__name__: probe for probe in (panel, workflow, fill, concurrent)}
    print(json.dumps(asyncio.run(probes[sys.argv[1]](*sys.argv[2:]))))
