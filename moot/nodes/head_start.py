"""Starts a call of the next phase as soon as all that it needs has arrived.

A node still ends with its own phase. Early replies that are in by then have been checkpointed, and
the next node takes over those and the calls still under way. So prompts, events and the transcript
are what they would have been without the head start, but for the cost of a withdrawn call.
"""

import asyncio
import contextvars
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from moot.a2a.parts import is_remote
from moot.bridge import checkpointed
from moot.guards import budget
from moot.minutes import Minutes, absences
from moot.models.call import Allowance
from moot.models.request import OnText
from moot.nodes.errand import Errand, Fields, hear
from moot.panel import Member
from moot.state import Begun, Message, message

# If the next node doesn't come, as when the run is stopped between the two, the calls are dropped.
UNCLAIMED_SECONDS = 60

Ready = Callable[[Minutes, list[Member]], list[Errand]]
"""Of these members' errands in the next phase, those that no reply still to come can change."""


class _EarlyCall:
    def __init__(self, minutes: Minutes, errand: Errand, turn: int) -> None:
        self.record: Fields = {}
        self._unseen: list[tuple[int, str]] = []
        self._on_text: OnText = lambda offset, text: self._unseen.append((offset, text))
        self.task = asyncio.create_task(
            hear(minutes, errand, turn, Allowance(), lambda *it: self._on_text(*it), self.record)
        )

    async def join(self, on_text: OnText) -> Message:
        for offset, text in self._unseen:
            on_text(offset, text)
        self._on_text = on_text
        return await self.task


@dataclass
class EarlyCalls:
    """By member: the replies that are in and saved, and the calls that are not."""

    replies: dict[str, Message] = field(default_factory=dict)
    under_way: dict[str, _EarlyCall] = field(default_factory=dict)
    expiry: asyncio.TimerHandle | None = None

    async def reply(self, member: str, on_text: OnText) -> Message | None:
        call = self.under_way.get(member)
        return await call.join(on_text) if call else self.replies.get(member)

    def drop(self) -> None:
        if self.expiry:
            self.expiry.cancel()
        while self.under_way:
            self.under_way.popitem()[1].task.cancel()


# Only its timer keeps an entry alive, so a closed event loop leaves nothing behind.
_unclaimed: WeakValueDictionary[tuple[int, str], EarlyCalls] = WeakValueDictionary()


@contextmanager
def take_over(begun: Begun | None) -> Iterator[EarlyCalls]:
    """What the last node began. After a restart, only the replies are left."""
    calls = EarlyCalls()
    if begun:
        calls = _unclaimed.pop((id(asyncio.get_running_loop()), begun["ticket"]), calls)
        calls.replies = begun["replies"]
    if calls.expiry:
        calls.expiry.cancel()
    try:
        yield calls
    finally:
        calls.drop()


class HeadStart:
    def __init__(self, phase: str, turn: int, ready: Ready) -> None:
        self._phase, self._turn, self._ready = phase, turn, ready
        self._calls = EarlyCalls()
        self._node = contextvars.copy_context()
        self.begun: Begun | None = None
        """For the state, once the present phase is over."""

    async def alongside(
        self, minutes: Minutes, replies: Sequence[asyncio.Task[Message]]
    ) -> list[Message]:
        """Work ahead until `replies` are in. Gives an absence for each call that was withdrawn."""
        # A budget is checked before each phase, against all that the last one cost.
        if budget.is_limited(minutes) or len(replies) < 2:
            return []
        try:
            # One task after another, so that a resumed node reads every saved reply back first.
            while early := await checkpointed("head start", lambda: self._next(minutes, replies)):
                self._calls.replies[early["sender"]] = early
            withdrawn = list(self._withdraw(minutes.after(await asyncio.gather(*replies))))
        except BaseException:
            self._calls.drop()
            raise
        self.begun = Begun(ticket=uuid.uuid4().hex, replies=self._calls.replies)
        if self._calls.under_way:
            loop = asyncio.get_running_loop()
            self._calls.expiry = loop.call_later(UNCLAIMED_SECONDS, self._calls.drop)
            _unclaimed[id(loop), self.begun["ticket"]] = self._calls
        return withdrawn

    async def _next(
        self, minutes: Minutes, replies: Sequence[asyncio.Task[Message]]
    ) -> Message | None:
        """The next early reply to arrive, or None when the present phase is over."""
        under_way = self._calls.under_way
        while awaited := [reply for reply in replies if not (reply.done() or reply.cancelling())]:
            for member, call in under_way.items():
                if call.task.done():
                    return under_way.pop(member).task.result()
            self._start(minutes.after([reply.result() for reply in replies if reply.done()]))
            awaited += [call.task for call in under_way.values()]
            await asyncio.wait(awaited, return_when=asyncio.FIRST_COMPLETED)
        return None

    def _start(self, minutes: Minutes) -> None:
        busy = {*self._calls.replies, *self._calls.under_way}
        members = [
            member
            for member in minutes.present(minutes.panel.drafters)
            # A remote agent may hold one conversation, which has no place for two requests.
            if member.name not in busy and not is_remote(member.model)
        ]
        for errand in self._ready(minutes, members):
            call = self._node.run(_EarlyCall, minutes, errand, self._turn)
            self._calls.under_way[errand.sender] = call

    def _withdraw(self, minutes: Minutes) -> Iterator[Message]:
        """A member that has since failed for good would not have been asked. Its cost stands."""
        calls, present = self._calls, minutes.present(minutes.panel.drafters)
        for name in [it.name for it in minutes.panel.drafters if it not in present]:
            record = calls.replies.pop(name)["payload"] if name in calls.replies else {}
            if call := calls.under_way.pop(name, None):
                call.task.cancel()
                record = call.record
            if (usage := record.get("usage")) and usage["calls"]:
                yield message(
                    minutes.state["brief"],
                    "handshake",
                    name,
                    phase=self._phase,
                    turn=self._turn,
                    absent=absences(minutes.transcript)[name],
                    lasting=True,
                    withdrawn=True,
                    usage=dict(usage),
                )
