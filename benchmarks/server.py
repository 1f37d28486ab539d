"""Measure `moot serve` against a provider that takes 1 s a call: python -m benchmarks.server"""

import argparse
import asyncio
import os
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from pathlib import Path

import httpx2

from benchmarks import cases, machine, print_table, skip
from benchmarks.provider import Provider

AT_ONCE = 200
IN_ALL = 2_000
STORED = 100_000
STREAM = {"Accept": "text/event-stream"}
Rows = list[tuple[str, str]]


@dataclass
class Served:
    http: httpx2.AsyncClient
    pid: int
    home: Path

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().split()[13:15]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def megabytes(self, field: str) -> int:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) // 1024


@asynccontextmanager
async def serving(provider: Provider, *arguments: str) -> AsyncIterator[Served]:
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "log")).open("w") as stderr:
        command = [sys.executable, "-m", "moot", "serve", "--port", "0", *arguments]
        process = subprocess.Popen(command, env=provider.environment(folder), stderr=stderr)
        try:
            while not (ready := re.search(r"serving at (\S+) ", log.read_text())):
                if process.poll() is not None:
                    raise SystemExit(log.read_text())
                await asyncio.sleep(0.05)
            limits = httpx2.Limits(max_connections=None, max_keepalive_connections=20)
            async with httpx2.AsyncClient(
                base_url=ready[1], timeout=120, trust_env=False, limits=limits
            ) as http:
                await http.get("/status")
                yield Served(http, process.pid, Path(folder))
        finally:
            process.terminate()
            process.wait()


def spread(seconds: list[float]) -> str:
    ordered = sorted(1000 * it for it in seconds)
    median, high = statistics.median(ordered), ordered[int(0.95 * len(ordered))]
    return f"median {median:.1f} ms, p95 {high:.1f} ms, most {ordered[-1]:.1f} ms"


async def timed(request: Awaitable[httpx2.Response]) -> float:
    began = time.perf_counter()
    (await request).raise_for_status()
    return time.perf_counter() - began


async def delays_during(work: asyncio.Future[object], http: httpx2.AsyncClient) -> list[float]:
    delays = []
    while not work.done():
        delays.append(await timed(http.get("/runs")))
        await asyncio.sleep(0.1)
    return delays


async def first_event(provider: Provider) -> Rows:
    waits = []
    async with serving(provider) as server:
        for number in range(50):
            began = time.perf_counter()
            question = cases.case(number)
            async with server.http.stream("POST", "/runs", json=question, headers=STREAM) as stream:
                async for _ in httpx2.EventSource(stream):
                    waits.append(time.perf_counter() - began)
                    break
            await asyncio.sleep(0.2)
    return [
        ("first event, first request after start", f"{1000 * waits[0]:.1f} ms"),
        ("first event, 50 runs at five a second", spread(waits)),
    ]


async def follow(http: httpx2.AsyncClient, number: int) -> tuple[str, list[tuple[str, str]]]:
    """A run's path, and the events received. Every fourth client drops and reconnects."""
    seen = []
    async with http.stream("POST", "/runs", json=cases.case(number), headers=STREAM) as stream:
        path = stream.raise_for_status().headers["Location"]
        async for event in httpx2.EventSource(stream):
            seen.append((event.id, event.data))
            if number % 4 == 0 and len(seen) == 10:
                break
        else:
            return path, seen
    return path, seen + await replay(http, path, seen[-1][0])


async def replay(http: httpx2.AsyncClient, path: str, after: str) -> list[tuple[str, str]]:
    async with http.stream("GET", f"{path}/events", headers={"Last-Event-ID": after}) as stream:
        return [(event.id, event.data) async for event in httpx2.EventSource(stream)]


async def streams(provider: Provider) -> Rows:
    async with serving(provider) as server:
        http, began, idle = server.http, time.perf_counter(), server.cpu_seconds()
        following = asyncio.gather(*(follow(http, number) for number in range(AT_ONCE)))
        delays = await delays_during(following, http)
        seconds, peak = time.perf_counter() - began, server.megabytes("VmHWM")
        events, cpu = 0, server.cpu_seconds() - idle
        for path, seen in await following:
            numbered = [int(number) for number, _ in seen] == list(range(1, len(seen) + 1))
            if not numbered or seen != await replay(http, path, "0"):
                raise SystemExit(f"The stream of {path} lost or doubled an event.")
            events += len(seen)
        await require_decided(http, AT_ONCE)
    return [
        (
            f"{AT_ONCE} runs streaming at once",
            f"all decided in {seconds:.1f} s, {cpu:.1f} s of CPU",
        ),
        ("their events", f"{events:,}, none lost or doubled"),
        ("peak memory", f"{peak} MB"),
        ("`GET /runs` meanwhile", spread(delays)),
    ]


async def chat(http: httpx2.AsyncClient, number: int, to_the_end: bool) -> float:
    """The seconds until the first chunk of a reply that comes ten exchanges into a chat."""
    asked = {"role": "user", "content": cases.case(number)["question"]}
    answered = {"role": "assistant", "content": "Keep the orders in one table. " * 60}
    body = {"model": "council", "messages": [asked, answered] * 10 + [asked], "stream": True}
    began, wait = time.perf_counter(), 0.0
    async with http.stream("POST", "/v1/chat/completions", json=body) as stream:
        async for event in httpx2.EventSource(stream.raise_for_status()):
            wait = wait or time.perf_counter() - began
            if not to_the_end or event.data == "[DONE]":
                return wait
    raise SystemExit("A chat's stream ended without its answer.")


async def chats(provider: Provider) -> Rows:
    waits = []
    async with serving(provider) as server:
        for number in range(50):
            waits.append(await chat(server.http, number, to_the_end=False))
            await asyncio.sleep(0.2)
    async with serving(provider) as server:
        idle = server.cpu_seconds()
        await asyncio.gather(*(chat(server.http, it, to_the_end=True) for it in range(AT_ONCE)))
        await require_decided(server.http, AT_ONCE)
        used = f"{server.megabytes('VmHWM')} MB at most, {server.cpu_seconds() - idle:.1f} s of CPU"
    return [
        ("a chat's first chunk, 50 at five a second", spread(waits)),
        (f"{AT_ONCE} chats at once", used),
    ]


async def require_decided(http: httpx2.AsyncClient, count: int) -> None:
    statuses = [it["status"] for it in (await http.get(f"/runs?limit={count}")).json()]
    if statuses != ["decided"] * count:
        raise SystemExit(f"Only {statuses.count('decided')} of {count} runs were decided.")


async def memory(provider: Provider) -> Rows:
    sizes = {}
    async with serving(provider) as server:
        for done in range(AT_ONCE, IN_ALL + 1, AT_ONCE):
            questions = (cases.case(done + it, "agreed") for it in range(AT_ONCE))
            await asyncio.gather(
                *(server.http.post("/runs", json=it, headers=STREAM) for it in questions)
            )
            await require_decided(server.http, AT_ONCE)
            sizes[done] = server.megabytes("VmRSS")
    shown = ", ".join(map(str, sizes.values()))
    return [(f"memory after each {AT_ONCE} of {IN_ALL:,} runs", f"{shown} MB")]


async def listing(provider: Provider) -> Rows:
    async with serving(provider) as server:
        with closing(sqlite3.connect(server.home / "moot.db")) as store, store:
            store.executemany(
                "INSERT INTO runs (id, owner, created_at, updated_at, status, panel, question, "
                "position, detached, stamp) "
                "VALUES (?, '', ?, ?, 'decided', 'council', ?, 'Postgres', 1, '')",
                ((f"run{it}", it, it, cases.case(it)["question"]) for it in range(STORED)),
            )
        return [
            (
                f"{page} of {STORED:,} stored runs",
                spread([await timed(server.http.get(path)) for _ in range(100)]),
            )
            for page, path in (("newest 20", "/runs"), ("oldest 20", "/runs?before=run20"))
        ]


async def local(provider: Provider) -> Rows:
    from moot.settings import DEFAULT_LOCAL_MODEL

    async def generate(events: AsyncIterator[httpx2.ServerSentEvent], seconds: float) -> None:
        """Read until text arrives that is so many seconds away."""
        until = time.monotonic() + seconds
        async for event in events:
            if event.event == "text" and time.monotonic() > until:
                return
        raise SystemExit("The run ended early. `moot doctor` checks the local model.")

    async with (
        serving(provider, "--model", DEFAULT_LOCAL_MODEL) as server,
        server.http.stream("POST", "/runs", json=cases.case(2), headers=STREAM) as stream,
    ):
        events, rows = aiter(httpx2.EventSource(stream)), []
        for doing, seconds in (("loads and reads the prompts", 0), ("generates", 15)):
            work = asyncio.ensure_future(generate(events, seconds))
            delays = await delays_during(work, server.http)
            await work
            rows.append((f"`GET /runs` while the local model {doing}", spread(delays)))
        return rows


MEASURES = {it.__name__: it for it in (first_event, streams, chats, memory, listing, local)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.server", description=__doc__)
    usual = [name for name in MEASURES if name != "local"]
    parser.add_argument(
        "--only", nargs="+", choices=MEASURES, default=usual, help="by default, all but local"
    )
    names = parser.parse_args().only
    if sys.platform != "linux":
        skip("memory is read from /proc, so this needs Linux.")
    with Provider(lambda draw, tokens: 1.0) as provider:
        rows = (row for name in names for row in asyncio.run(MEASURES[name](provider)))
        print_table(f"moot serve ({machine()})", ["measure", "result"], rows)


if __name__ == "__main__":
    main()
