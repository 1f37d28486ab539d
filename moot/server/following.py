"""Follows a run for another agent: a line for each step, until it stops or the server does."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable
from typing import Any, TypeVar

from moot.server.gateway import Gateway

T = TypeVar("T")


async def unless_closing(gateway: Gateway, work: Awaitable[T]) -> T | None:
    """The outcome of `work`, or None if the server begins to stop first."""
    tasks: list[asyncio.Future[Any]] = [
        asyncio.ensure_future(work),
        asyncio.create_task(gateway.closing.wait()),
    ]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return tasks[0].result() if tasks[0].done() else None
    finally:
        for task in tasks:
            task.cancel()


async def steps(gateway: Gateway, run_id: str, after: int = 0) -> AsyncGenerator[str]:
    """The caller must have checked who owns the run."""
    lines: asyncio.Queue[str] = asyncio.Queue()

    def note(event: Any) -> None:
        if event["type"] == "phase":
            stage = f"{event['stage']}: " if "stage" in event else ""
            turn = f", turn {event['turn']}" if event["turn"] else ""
            members = f" ({', '.join(event['members'])})" if event["members"] else ""
            lines.put_nowait(f"{stage}{event['phase']}{turn}{members}")

    ending = asyncio.create_task(unless_closing(gateway, gateway.runs.outcome(run_id, note, after)))
    ending.add_done_callback(lambda _: lines.put_nowait(""))
    try:
        while line := await lines.get():
            yield line
        ending.result()
    finally:
        ending.cancel()
