"""Works through many items, a few at a time."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

# How many rounds of items may be done behind a slow one, with their results held.
ROUNDS_AHEAD = 32


async def in_parallel(work: Callable[[T], Awaitable[R]], items: Sequence[T], most: int) -> list[R]:
    """The results in the order of `items`. The first error stops all the work, and is raised."""
    waiting, results = enumerate(items), dict[int, R]()

    async def worker() -> None:
        for index, item in waiting:
            results[index] = await work(item)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(min(most, len(items))):
                group.create_task(worker())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [results[index] for index in range(len(items))]


async def in_order(
    work: Callable[[T], Awaitable[R]], items: Iterable[T], most: int
) -> AsyncGenerator[R]:
    """Likewise for any number of items, in bounded memory. Closing it stops the work."""
    room, begun = asyncio.Semaphore(most), deque[asyncio.Future[R]]()
    try:
        for item in items:
            while begun and (begun[0].done() or len(begun) >= most * ROUNDS_AHEAD):
                yield await begun.popleft()
            await room.acquire()
            begun.append(asyncio.ensure_future(work(item)))
            begun[-1].add_done_callback(lambda _: room.release())
        while begun:
            yield await begun.popleft()
    finally:
        for task in begun:
            task.cancel()
        await asyncio.gather(*begun, return_exceptions=True)
