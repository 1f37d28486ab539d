"""Lets async code serve sync callers, so that nothing is written twice."""

import asyncio
import contextvars
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar, cast

from langchain_core.runnables import Runnable
from langgraph._internal._runnable import RunnableCallable
from langgraph.func import task

T = TypeVar("T")

# Under `invoke`, LangGraph takes only sync tasks and the checkpointer may have no async side.
_under_sync_graph = contextvars.ContextVar("under_sync_graph", default=False)
# By process id. A child leaves its parent's loop alone: closing it would stall the parent too.
_loops: dict[int, asyncio.AbstractEventLoop] = {}


def _background_loop() -> asyncio.AbstractEventLoop:
    """This process's loop. No lock guards it, as a fork could inherit the lock held."""
    if (process := os.getpid()) not in _loops:
        loop = asyncio.new_event_loop()
        if _loops.setdefault(process, loop) is loop:
            threading.Thread(target=loop.run_forever, name="moot", daemon=True).start()
        else:
            loop.close()
    return _loops[process]


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` to its end from sync code, even where a loop is running, as in a notebook."""
    future = asyncio.run_coroutine_threadsafe(work, _background_loop())
    try:
        return future.result()
    finally:
        future.cancel()  # On Ctrl-C, stop paying.


def node(step: Callable[[Any], Coroutine[Any, Any, T]], name: str) -> Runnable[Any, T]:
    """A graph node that works under both `invoke` and `ainvoke`."""

    async def run(state: Any, sync: bool = False) -> T:
        _under_sync_graph.set(sync)
        return await step(state)

    return RunnableCallable(lambda state: wait_for(run(state, True)), run, name=name, trace=False)


def checkpointed(name: str, work: Callable[[], Coroutine[Any, Any, T]]) -> Awaitable[T]:
    """Start `work` as a task whose result is saved as soon as it arrives, and reused on resume.

    Tasks are told apart by the order in which a node starts them, so that must not vary.
    """
    as_task: Any = task(name=name)
    if _under_sync_graph.get():
        return asyncio.wrap_future(as_task(lambda: wait_for(work()))())

    async def run() -> T:
        return await work()

    return cast(Awaitable[T], as_task(run)())


async def run_subgraph(graph: Runnable[Any, T], input: Any) -> T:
    if not _under_sync_graph.get():
        return await graph.ainvoke(input)
    # A thread of its own: waiting for one from a bounded pool could deadlock.
    thread = ThreadPoolExecutor(1)
    call = partial(contextvars.copy_context().run, graph.invoke, input)
    try:
        return await asyncio.wrap_future(thread.submit(call))
    finally:
        thread.shutdown(wait=False)
