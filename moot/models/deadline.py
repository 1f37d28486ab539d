"""Ends a request whose model has been silent for too long, counting only time spent awake."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

LONGEST_TICK_SECONDS = 5
# After a pause this long, a connection has probably been dropped without a word.
LONG_PAUSE_SECONDS = 60
SECONDS_AFTER_WAKING = 20

# By server, the requests that it has not begun to answer.
_queued: defaultdict[str, set["Deadline"]] = defaultdict(set)


class SilenceError(TimeoutError):
    """The model sent nothing for as long as it may."""


class SleptError(ConnectionError):
    """The request was lost while this computer slept, which is no fault of the model."""


class Deadline:
    def __init__(self, seconds: float, server: str | None = None) -> None:
        """`server` names one that may take requests in turn, where queueing is no silence."""
        self.seconds, self._server = seconds, server
        self._sent_at = self._counted_at = time.monotonic()
        self._left, self._has_slept = seconds, False

    def heard(self) -> None:
        """The model has sent something."""
        self._renew()
        if self._server and (queued := _queued[self._server]):
            queued.discard(self)
            for other in list(queued):
                # A far later request was not ahead of it, or a lost one could wait for ever.
                if self._sent_at <= other._sent_at + other.seconds:
                    other._renew()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Raises `SilenceError` or `SleptError`."""
        if self._server:
            _queued[self._server].add(self)
        try:
            async with asyncio.timeout(None) as self._timeout:
                self._schedule()
                yield
        except TimeoutError:
            if not self._timeout.expired():
                raise
            if self._has_slept:
                raise SleptError("The connection was lost while this computer slept.") from None
            raise SilenceError from None
        finally:
            self._next.cancel()
            if self._server:
                _queued[self._server].discard(self)

    def _renew(self) -> None:
        self._left, self._has_slept, self._counted_at = self.seconds, False, time.monotonic()

    def _schedule(self) -> None:
        tick = min(self.seconds / 4, LONGEST_TICK_SECONDS, self._left)
        due = time.monotonic() + tick, time.time() + tick
        self._next = asyncio.get_running_loop().call_later(tick, self._count, tick, *due)

    def _count(self, tick: float, due: float, due_by_wall_clock: float) -> None:
        now = time.monotonic()
        # On some systems only the wall clock runs during sleep.
        pause = max(now - due, time.time() - due_by_wall_clock)
        if pause > LONG_PAUSE_SECONDS:
            grace = self.seconds if self._server else min(self.seconds, SECONDS_AFTER_WAKING)
            self._left, self._has_slept = grace, True
        else:
            self._left -= min(now - self._counted_at, 2 * tick)
        self._counted_at = now
        if self._left > 0:
            self._schedule()
        else:
            self._timeout.reschedule(0)
