"""A run's events as Server-Sent Events."""

import asyncio
import json
from collections.abc import AsyncIterator

from fastapi.sse import KEEPALIVE_COMMENT, EventSourceResponse, format_sse_event

from moot.errors import MootError
from moot.server.gateway import Gateway
from moot.server.problems import public_message

KEEP_ALIVE_SECONDS = 10
# Proxies such as nginx would otherwise hold events back.
_UNBUFFERED = {"X-Accel-Buffering": "no"}


def event_stream(gateway: Gateway, run_id: str, after: int = 0) -> EventSourceResponse:
    """The caller must have checked who owns the run: after the headers it is too late."""
    headers = {**_UNBUFFERED, "Location": f"/runs/{run_id}"}
    return EventSourceResponse(_frames(gateway, run_id, after), headers=headers)


async def _frames(gateway: Gateway, run_id: str, after: int) -> AsyncIterator[bytes]:
    # Bounded, so that a slow reader holds up only its own feed.
    frames: asyncio.Queue[bytes] = asyncio.Queue(64)

    async def feed() -> None:
        try:
            async for event in gateway.runs.events(run_id, after):
                frame = format_sse_event(data_str=event.json, event=event.type, id=str(event.id))
                await frames.put(frame)
        except MootError as error:
            detail = json.dumps({"type": "error", "detail": public_message(error)})
            await frames.put(format_sse_event(data_str=detail, event="error"))

    def wake(_: object) -> None:
        if frames.empty():  # Otherwise the loop below is not asleep.
            frames.put_nowait(b"")

    feeding, closing = asyncio.create_task(feed()), asyncio.create_task(gateway.closing.wait())
    for task in (feeding, closing):
        task.add_done_callback(wake)
    try:
        while not (closing.done() or (feeding.done() and frames.empty())):
            try:
                async with asyncio.timeout(KEEP_ALIVE_SECONDS):
                    first = await frames.get()
            except TimeoutError:
                first = KEEPALIVE_COMMENT
            yield b"".join([first, *(frames.get_nowait() for _ in range(frames.qsize()))])
        if feeding.done():
            feeding.result()
    finally:
        feeding.cancel()
        closing.cancel()
