"""Everything that one execution writes: in order, in batches, and only while the run is its own."""

import asyncio
from collections.abc import Mapping
from typing import Any

from moot.protocol.transcript import CallEntry, from_wire
from moot.runs.database import Statement
from moot.runs.store import Store


class RunLostError(Exception):
    """The run was cancelled, erased or taken over."""


class Journal:
    """A batch is all that came while the last one was being written.

    So a reply's event is never stored ahead of its checkpoint, and nothing follows a lost write.
    """

    def __init__(self, store: Store, run_id: str, epoch: int) -> None:
        self._store, self._id, self._epoch = store, run_id, epoch
        self._statements: list[Statement] = []
        self._events: list[Mapping[str, Any]] = []
        self._writer: asyncio.Task[None] | None = None
        self._batch: asyncio.Event | None = None
        self._fault: Exception | None = None
        self.advanced = asyncio.Event()
        """Set once a new reply, or the lack of one, is stored."""

    def record(self, event: Mapping[str, Any]) -> None:
        """Never raises, as nodes call it: a fault stops the graph at its next checkpoint."""
        self._next_batch()
        self._events.append(event)

    async def commit(self, statements: list[Statement]) -> None:
        written = self._next_batch()
        self._statements += statements
        await written.wait()
        self._check()

    async def flush(self) -> None:
        """Wait for what was asked for, and raise whatever stopped any of it."""
        if self._writer and not self._writer.done():
            await asyncio.wait([self._writer])
        self._check()

    def _check(self) -> None:
        if self._fault:
            raise self._fault

    def _next_batch(self) -> asyncio.Event:
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write())
        self._batch = self._batch or asyncio.Event()
        return self._batch

    async def _write(self) -> None:
        while written := self._batch:
            statements, events = self._statements, self._events
            self._batch, self._statements, self._events = None, [], []
            try:
                if not self._fault:
                    await self._store_batch(statements, events)
            except Exception as error:
                self._fault = error
            finally:
                written.set()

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
