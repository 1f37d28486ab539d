"""A run's events as Server-Sent Events."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from operator import attrgetter

from fastapi.sse import KEEPALIVE_COMMENT, EventSourceResponse, format_sse_event

from moot.errors import MootError
from moot.runs import StoredEvent
from moot.server.gateway import Gateway
from moot.server.problems import public_message

KEEP_ALIVE_SECONDS = 10
# Proxies such as nginx would otherwise hold events back.
_UNBUFFERED = {"X-Accel-Buffering": "no"}


Shape = Callable[[StoredEvent], str]


def event_stream(
    gateway: Gateway, run_id: str, after: int = 0, shape: Shape = attrgetter("json")
) -> EventSourceResponse:
    """The caller must have checked who owns the run: after the headers it is too late."""

    async def events() -> AsyncGenerator[bytes]:
        try:
            async for event in gateway.runs.events(run_id, after):
                yield format_sse_event(data_str=shape(event), event=event.type, id=str(event.id))
        except MootError as error:
            detail = json.dumps({"type": "error", "detail": public_message(error)})
            yield format_sse_event(data_str=detail, event="error")

    return kept_alive(gateway, run_id, events())


def kept_alive(
    gateway: Gateway, run_id: str, source: AsyncGenerator[bytes], if_stopping: bytes = b""
) -> EventSourceResponse:
    """Sends the frames of `source`, with comments in its silences, until the server stops."""
    headers = {**_UNBUFFERED, "Location": f"/runs/{run_id}"}
    return EventSourceResponse(_frames(gateway, source, if_stopping), headers=headers)


async def _frames(
    gateway: Gateway, source: AsyncGenerator[bytes], if_stopping: bytes
) -> AsyncIterator[bytes]:
    # Bounded, so that a slow reader holds up only its own feed.
    frames: asyncio.Queue[bytes] = asyncio.Queue(64)

    async def feed() -> None:
        async with aclosing(source):
            async for frame in source:
                await frames.put(frame)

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
        if feeding.done() and frames.empty():
            feeding.result()
        else:
            yield if_stopping
    finally:
        feeding.cancel()
        closing.cancel()
