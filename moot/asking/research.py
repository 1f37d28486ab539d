"""A member calls its tools before it drafts. Each step and each call is a checkpointed task.

They are started within the member's own task, so no member waits for another.
"""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from moot.asking.member import Fields, MemberCall
from moot.asking.members import call_options
from moot.asking.node_context import NodeContext
from moot.asking.reporting import announce, emit
from moot.bridge import checkpointed
from moot.errors import BudgetError, CallError, MaxCostError, SetupError
from moot.evidence.views import research_view
from moot.models.call import Allowance
from moot.models.prices import price_of
from moot.models.providers import estimate_tokens
from moot.panel import Member
from moot.prompts.composing import Assignment, Quote
from moot.prompts.forms import Form
from moot.protocol.planned_calls import reserved
from moot.protocol.replies import ResearchStep
from moot.protocol.research import MOST_CALLS_A_STEP, ResearchLog
from moot.protocol.steps import Calls
from moot.protocol.transcript import (
    Entry,
    Message,
    ResearchEntry,
    ToolEntry,
    ToolRequest,
    evidence_in,
    from_wire,
    usage_of,
)
from moot.state import place
from moot.tools.base import OfferedTool, ToolUse
from moot.tools.toolbox import Toolbox


@dataclass
class Research:
    """What the members of one round of drafts share: their tools, and the budget."""

    context: NodeContext
    drafters: Sequence[Member]
    toolbox: Toolbox
    entries: list[Entry] = field(default_factory=list)
    began: float = field(default_factory=time.monotonic)

    async def by(self, member: Member, allowance: Allowance, share: float) -> list[Entry]:
        """Its entries, already announced. Of its `share` of the dollars, the draft's is kept."""
        whole, draft = (
            self.context.budget.expected([("analyze", it)])[0].cost
            for it in (member, _without_tools(member))
        )
        max_cost = share * (1 - draft / whole) if whole else share
        return await Researcher(self, member, allowance, max_cost).run()

    def shortfall(self, member: Member) -> str | None:
        """The limit that one more step would pass, with the drafts still to come."""
        calls: Calls = [("analyze", _without_tools(it)) for it in self.drafters]
        calls += [("research", member), *reserved(self.context.run, "analyze")]
        now = self.context.after(self.entries, time.monotonic() - self.began)
        return now.budget.shortfall(calls)


@dataclass
class Researcher:
    """Whatever may differ on a resume is decided inside a task, so that a replay is faithful."""

    research: Research
    member: Member
    allowance: Allowance
    max_cost: float
    _entries: list[Entry] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._context, self._toolbox = self.research.context, self.research.toolbox
        self._limits = self._context.run.panel.limits

    @property
    def _log(self) -> ResearchLog:
        return ResearchLog.of([*self._context.run.entries, *self._entries], self.member.name)

    @property
    def _left(self) -> float:
        """The draft will have to read the results, so that much is kept for it too."""
        found = sum(estimate_tokens(it.text) for it in evidence_in(self._entries).values())
        return self.max_cost - usage_of(self._entries).cost - price_of(self.member).cost(found, 0)

    async def run(self) -> list[Entry]:
        while not self._log.is_done and self._log.taken < self._limits.max_tool_steps:
            (step,) = await self._all([self._started("research", self._step)])
            if not (isinstance(step, ResearchEntry) and step.calls):
                break
            share = self._left / max(sum(it.tool == "web" for it in step.calls), 1)
            await self._all(
                [self._started("tool", partial(self._call, step, it, share)) for it in step.calls]
            )
        return self._entries

    def _started(
        self, kind: str, work: Callable[[], Coroutine[Any, Any, Entry]]
    ) -> Awaitable[Message]:
        async def stored() -> Message:
            return (await work()).to_wire()

        return checkpointed(f"{kind}:{self.member.name}", stored)

    async def _all(self, tasks: Sequence[Awaitable[Message]]) -> list[Entry]:
        async def heard(task: Awaitable[Message]) -> Entry:
            (entry,) = announce(self._context.given, [from_wire(await task)])
            self.research.entries.append(entry)
            return entry

        # If one raises, the others are paid for all the same, and a resume reuses them.
        outcomes = await asyncio.gather(*map(heard, tasks), return_exceptions=True)
        if errors := [it for it in outcomes if isinstance(it, BaseException)]:
            raise errors[0]
        self._entries += (entries := [it for it in outcomes if isinstance(it, Entry)])
        return entries

    def _common(self) -> Fields:
        return place(self._context.given, self.member.name, "research") | {
            "id": secrets.token_hex(8)
        }

    async def _step(self) -> Entry:
        common, log, offer = self._common(), self._log, await self._toolbox.offer_to(self.member)
        notes = [it for it in offer.notes if all(it not in step.omitted for step in log.steps)]
        if not (tools := [it for it in offer.tools if it.name not in log.hung]):
            return ResearchEntry(**common, omitted=notes)
        limit = self.research.shortfall(self.member)
        if limit or not self.allowance.take():
            why = f"Its research stopped short of {limit or '`max_calls`. Raise it.'}"
            return ResearchEntry(**common, omitted=[*notes, why])
        options = call_options(self._context, common, self._left)
        given, panel = self._context.given, self._context.run.panel
        call = MemberCall(given, panel, self._assignment(tools), self.allowance, options)
        try:
            reply = await call.reply()
        except (CallError, SetupError) as error:
            if isinstance(error, BudgetError) and self._limits.stop_at_max_cost:
                options["on_usage"](call.account["usage"])  # No entry will hold its final cost.
                raise MaxCostError from None
            why = f"Its research stopped. {error}"
            return ResearchEntry(**common, usage=call.account["usage"], omitted=[*notes, why])
        calls = log.new(ToolRequest(**it) for it in reply["calls"])
        is_last = reply["is_last"] or not calls
        if not is_last and log.taken + 1 == self._limits.max_tool_steps:
            notes.append("Its research stopped at `max_tool_steps`.")
        account = {name: call.account[name] for name in ("usage", "model")} | {"omitted": notes}
        return ResearchEntry(**common, **account, plan=reply["plan"], calls=calls, is_last=is_last)

    def _assignment(self, tools: Sequence[OfferedTool]) -> Assignment:
        given, log, run = self._context.given, self._log, self._context.run.after(self._entries)
        own = [Quote("your tools", "\n".join(f"- {it.name}: {it.description}" for it in tools))]
        own += [Quote("your steps so far", log.as_text())] if log.results else []
        steps = self._limits.max_tool_steps - log.taken
        return Assignment(
            self.member,
            "research",
            Form(ResearchStep, tools=[it.name for it in tools]),
            own=own,
            variables={"calls": str(MOST_CALLS_A_STEP), "steps": str(steps)},
            view=research_view(given["attachments"], run, self.member),
        )

    async def _call(self, step: ResearchEntry, wanted: ToolRequest, max_cost: float) -> Entry:
        common, offer = self._common(), await self._toolbox.offer_to(self.member)
        record = partial(ToolEntry, **common, **dict(wanted), step=step.id)
        tools = {it.name: it for it in offer.tools if it.name not in self._log.hung}
        if not (tool := tools.get(wanted.tool)):
            return record(error="There is no such tool.", omitted=offer.notes)
        if tool.asks_a_model and not self.allowance.take():
            why = "It would pass `max_calls`."
            return record(error=why, omitted=[f"The tool `{tool.name}` was not called. {why}"])
        about = {name: common[name] for name in ("id", "phase", "turn")}
        emit(self._context.given, "tool", member=self.member.name, **about, **dict(wanted))
        options = call_options(self._context, common, max_cost)
        options["allowance"] = self.allowance
        use = ToolUse(wanted.input, self.member, self._limits, options)
        return record(**await self._toolbox.use(tool, use, options["config"] | {"run_name": None}))


def _without_tools(member: Member) -> Member:
    return member.model_copy(update={"tools": ()})
