"""Follows runs' events. However many follow, one query polls and each event is read once."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from moot.errors import StoreError

if TYPE_CHECKING:
    from moot.runs.packing import StoredEvent
    from moot.runs.store import Store

POLL_SECONDS = 0.2  # For changes that another process makes.


class Feed:
    """One run's events, shared by its followers."""

    def __init__(self, store: "Store", run_id: str) -> None:
        self._store, self._id = store, run_id
        self._reading = asyncio.Lock()
        self._is_stale = True
        self.events: list[StoredEvent] = []
        self.followers = 0
        self.changed = asyncio.Event()
        """Set at the next change, and then replaced."""

    def wake(self) -> None:
        self._is_stale = True
        self.changed.set()
        self.changed = asyncio.Event()

    async def after(self, event_id: int) -> "list[StoredEvent]":
        async with self._reading:
            if self._is_stale:
                self._is_stale = False
                try:
                    await self._read()
                except BaseException:
                    self._is_stale = True
                    raise
        return self.events[max(event_id, 0) :]

    async def _read(self) -> None:
        if fresh := await self._store.events(self._id, len(self.events)):
            self.events += fresh
        else:
            await self._store.run(self._id)  # Raises if it has been erased.


class Feeds:
    def __init__(self, store: "Store") -> None:
        self._store = store
        self._feeds: dict[str, Feed] = {}
        self._poller: asyncio.Task[None] | None = None

    @contextmanager
    def follow(self, run_id: str) -> Iterator[Feed]:
        feed = self._feeds.setdefault(run_id, Feed(self._store, run_id))
        feed.followers += 1
        feed._is_stale = True  # The caller may know of a change that the last poll didn't.
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        try:
            yield feed
        finally:
            feed.followers -= 1
            if not feed.followers:
                del self._feeds[run_id]

    def wake(self, run_id: str) -> None:
        if feed := self._feeds.get(run_id):
            feed.wake()

    async def _poll(self) -> None:
        while self._feeds:
            await asyncio.sleep(POLL_SECONDS)
            feeds = dict(self._feeds)
            latest: dict[str, int] = {}
            with suppress(StoreError):  # Then all are woken, and meet the fault themselves.
                latest = await self._store.last_event_ids(list(feeds))
            for run_id, feed in feeds.items():
                if latest.get(run_id) != len(feed.events):
                    feed.wake()

    async def close(self) -> None:
        if self._poller:
            self._poller.cancel()
            await asyncio.wait([self._poller])
