"""Everything that one execution writes: in order, in batches, and only while the run is its own."""

import asyncio
from collections.abc import Mapping
from typing import Any

from moot.protocol.transcript import CallEntry, from_wire
from moot.runs.database import Statement
from moot.runs.store import Store

GATHERING_SECONDS = 0.02


class RunLostError(Exception):
    """The run was cancelled, erased or taken over."""


class Journal:
    """A batch is all that came within a moment, or before something waits for it.

    So a reply's event is never stored ahead of its checkpoint, and nothing follows a lost write.
    """

    def __init__(self, store: Store, run_id: str, epoch: int) -> None:
        self._store, self._id, self._epoch = store, run_id, epoch
        self._statements: list[Statement] = []
        self._events: list[Mapping[str, Any]] = []
        self._writer: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._fault: Exception | None = None
        self.advanced = asyncio.Event()
        """Set once a new reply, or the lack of one, is stored."""

    def record(self, event: Mapping[str, Any]) -> None:
        """Never raises, as nodes call it: a fault stops the graph at its next checkpoint."""
        self._events.append(event)
        self._write_soon()

    async def commit(self, statements: list[Statement]) -> None:
        """It doesn't wait for them: a node has the journal flushed before it buys anything."""
        self._check()
        self._statements += statements
        self._write_soon()

    async def flush(self) -> None:
        """Wait for what was asked for, and raise whatever stopped any of it."""
        await self._written()
        self._write_now()
        await self._written()
        self._check()

    async def close(self) -> list[Mapping[str, Any]]:
        """For a run that has ended for good: the unwritten events. Its checkpoints are dropped."""
        while self._writer:
            await self._written()
        self._check()
        events, self._events, self._statements = self._events, [], []
        self._fault = RunLostError()  # Nothing may follow the result.
        return events

    def _check(self) -> None:
        if self._fault:
            raise self._fault

    async def _written(self) -> None:
        if self._writer:
            await asyncio.wait([self._writer])

    def _write_soon(self) -> None:
        if not (self._timer or self._writer):
            self._timer = asyncio.get_running_loop().call_later(GATHERING_SECONDS, self._write_now)

    def _write_now(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if not self._writer and (self._statements or self._events):
            self._writer = asyncio.create_task(self._write(self._statements, self._events))
            self._statements, self._events = [], []

    async def _write(self, statements: list[Statement], events: list[Mapping[str, Any]]) -> None:
        try:
            if not self._fault:
                await self._store_batch(statements, events)
        except Exception as error:
            self._fault = error
        finally:
            self._writer = None
        if self._statements or self._events:
            self._write_soon()

    async def _store_batch(
        self, statements: list[Statement], events: list[Mapping[str, Any]]
    ) -> None:
        advances = any(it["type"] == "message" and _is_reply(it["message"]) for it in events)
        columns = {"attempts": 1} if advances else {}
        if not await self._store.change(self._id, self._epoch, columns, events, also=statements):
            raise RunLostError
        if advances:
            self.advanced.set()


def _is_reply(message: Mapping[str, Any]) -> bool:
    return isinstance(entry := from_wire(message), CallEntry) and entry.usage is not None
