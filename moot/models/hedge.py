"""Sends a second copy of a call that is late by its model's own recent times."""

import asyncio
import statistics
from collections import defaultdict, deque
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, TypeVar

from typing_extensions import TypedDict

T = TypeVar("T")

EARLIEST_SECONDS = 1.0
MOST_EXTRA_CALLS = 0.15
MOST_SAVED_COPIES = 10
COPIES_KEPT_FOR_STALLS = 2
FEWEST_SAMPLES = 3
REMEMBERED_SAMPLES = 20  # Few, so that a provider's present latency soon outweighs them.
MOST_LAG_SECONDS = 0.25
# Multiples of the median. A model is steady while none of its recent calls has stalled.
LATE = 1.5
STALL = 2.5


class SavedLatency(TypedDict):
    times: dict[str, list[float]]
    stalls: list[bool]
    credit: float


class Times:
    """How long one model takes over one kind of call."""

    def __init__(self) -> None:
        self.finished: deque[float] = deque(maxlen=100)
        self.under_way: list[float] = []
        """When each began."""

    def median(self, now: float) -> float | None:
        if len(self.finished) < FEWEST_SAMPLES:
            return None
        # The first replies of a burst are its fastest, so calls that are overdue count too.
        # That also keeps copies from a provider that has become slow for everyone.
        usual = statistics.median(self.finished)
        overdue = [now - began for began in self.under_way if now - began > usual]
        return statistics.median([*self.finished, *overdue])


class Latency:
    """One model's recent times, and the second copies that its calls have earned."""

    def __init__(self) -> None:
        self._times: defaultdict[str, Times] = defaultdict(Times)
        self._stalls: deque[bool] = deque(maxlen=200)
        self._credit = 0.0

    async def race(
        self,
        kind: str,
        send: Callable[[bool], Coroutine[Any, Any, T]],
        may_copy: Callable[[], bool],
    ) -> T:
        """The first answer to `send(is_copy)`. `may_copy` is asked last, as it spends budget.

        Only calls of the same `kind` are compared.
        """
        times, clock = self._times[kind], asyncio.get_running_loop().time
        self._credit = min(self._credit + MOST_EXTRA_CALLS, MOST_SAVED_COPIES)
        times.under_way.append(began := clock())
        sent = [asyncio.create_task(send(False))]
        try:
            due = began + EARLIEST_SECONDS
            while not (await asyncio.wait(sent, timeout=due - clock()))[0]:
                # If this process is behind, the reply may have come and be waiting to be read.
                elapsed, is_behind = clock() - began, clock() - due > MOST_LAG_SECONDS
                # A stall may borrow part of its copy, or a short run would never earn one in time.
                median = times.median(clock()) if self._credit > 0 and not is_behind else None
                if median is not None and elapsed >= median * self._patience() and may_copy():
                    self._credit -= 1
                    sent.append(asyncio.create_task(send(True)))
                    break
                # Other calls move the median and earn credit, so look again before long.
                due = began + max((median or 0) * LATE, elapsed * 1.05)
            answer = await _first_answer(sent)
            median, elapsed = times.median(clock()), clock() - began
            self._stalls.append(median is not None and elapsed > median * STALL)
            times.finished.append(elapsed)
            return answer
        finally:
            times.under_way.remove(began)
            for request in sent:
                request.cancel()

    def recall(self, memory: SavedLatency) -> None:
        for kind, seconds in memory["times"].items():
            self._times[kind].finished.extend(seconds)
        self._stalls.extend(memory["stalls"])
        self._credit = min(self._credit + memory["credit"], MOST_SAVED_COPIES)

    def forget(self) -> SavedLatency:
        """Give up the saved copies, along with what another process needs in order to use them."""
        credit, self._credit = self._credit, 0
        times = {kind: [*it.finished][-REMEMBERED_SAMPLES:] for kind, it in self._times.items()}
        return SavedLatency(times=times, stalls=list(self._stalls), credit=credit)

    def _patience(self) -> float:
        can_spare = self._credit >= COPIES_KEPT_FOR_STALLS + 1
        return LATE if can_spare and any(self._stalls) else STALL


async def _first_answer(requests: Sequence[asyncio.Task[T]]) -> T:
    """If every request fails, the original's error is raised."""
    waiting = set(requests)
    while waiting:
        done, waiting = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
        if answered := [request for request in done if request.exception() is None]:
            return answered[0].result()
    return requests[0].result()


latencies: defaultdict[str, Latency] = defaultdict(Latency)
