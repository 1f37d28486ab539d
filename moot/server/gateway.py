"""What HTTP, A2A and MCP share: the served panels, the runs service, keys and the queue limit."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Self

from moot import settings
from moot.a2a.parts import with_parts
from moot.errors import InputError, MootError, PanelError
from moot.guards.pairing import check_pairing
from moot.guards.request import Request
from moot.panel import Overrides, Panel
from moot.panel.definition import presets
from moot.result import Estimate, Result
from moot.runs import Plan, Runs
from moot.runs.observability import record
from moot.server.keys import NOBODY, Keys
from moot.server.question import Question
from moot.text import one_line
from moot.workflow.definition import Workflow

log = logging.getLogger("moot")


class BusyError(MootError):
    """Too many runs are under way; the same request may be sent again later."""


class Gateway:
    """Serves the presets and the given files. `runs` is there while the gateway is `open`."""

    runs: Runs

    def __init__(
        self,
        panels: Sequence[str] = (),
        workflows: Sequence[str] = (),
        model: str | Sequence[str] | None = None,
        max_cost: float | None = None,
        brief: bool = False,
        calibration: str | None = None,
        sure: float | None = None,
        tools: Sequence[str] = (),
    ) -> None:
        plans = _load(panels, workflows)
        overrides = Overrides(model=model, calibration=calibration, sure=sure, tools=tools)
        self.default = Path(panels[0]).stem if panels else overrides.panel(None).name
        self._seats_each_model = not (panels or calibration or self.default in plans)
        if self.default in plans:
            plans[self.default] = overrides.applied_to(plans[self.default])
        else:
            plans = {self.default: overrides.panel(None), **plans}
        self.plans: dict[str, Plan] = {
            name: Overrides(
                max_cost=max_cost, brief=brief and isinstance(it, Panel), tools=tools
            ).applied_to(it.seated(model))
            for name, it in plans.items()
        }
        self.split = Path(panels[0]).stem if panels else "validated"
        """The panel whose parts `--split` and MOOT_PARTS put elsewhere."""
        self.plans = with_parts(self.plans, self.split)
        for plan in self.plans.values():
            check_pairing(plan.seated())
        self.keys = Keys.from_settings()
        self.most_queued = settings.max_queued_runs()
        self.closing = asyncio.Event()
        """Set when the server begins to stop, so that open streams can end."""
        self._admitting: set[asyncio.Future[None]] = set()

    @asynccontextmanager
    async def open(self, *, detached: bool = True) -> AsyncIterator[Self]:
        async with Runs.open(live_text=True, detached=detached) as self.runs:
            yield self

    def plan(self, name: str | None) -> Plan:
        if (name := self.default if name is None else name) not in self.plans:
            raise InputError(
                f"No panel or workflow `{one_line(name, 60)}` is served here. "
                f"Choose from: {', '.join(self.plans)}."
            )
        return self.plans[name]

    def plan_for(self, question: Question, otherwise: str | None = None) -> Plan:
        """The plan that a request names, or else `otherwise`, with what the request changes."""
        plan = self.plan(otherwise if question.panel is None else question.panel)
        _check_cap(question.max_cost, plan.limits.max_cost)
        overrides = Overrides(**question.model_dump(include={*Overrides.model_fields}))
        if overrides.model and plan.name == self.default and self._seats_each_model:
            kept = {"limits": plan.limits, "brief": isinstance(plan, Panel) and plan.brief}
            plan = Panel.chosen(None, overrides.model).model_copy(update=kept)
        return overrides.applied_to(plan)

    async def estimate(
        self, question: Question, owner: str = NOBODY, otherwise: str | None = None
    ) -> Estimate:
        plan, request = self.plan_for(question, otherwise), await question.request()
        return await self.runs.estimate(plan, request, follow_up=question.follow_up, owner=owner)

    async def start(
        self, question: Question, owner: str = NOBODY, idempotency_key: str | None = None
    ) -> str:
        plan = self.plan_for(question)
        if question.run_id is not None and owner != NOBODY:
            raise InputError(
                "A server with keys names its runs itself: all keys share one set of ids, so a "
                "clash would reveal another key's run. Leave the run id out."
            )
        named = {"run_id": question.run_id, "follow_up": question.follow_up}
        return await self.admit(plan, question.request, owner, idempotency_key, **named)

    async def admit(
        self,
        plan: Plan,
        read: Callable[[], Awaitable[Request]],
        owner: str,
        idempotency_key: str | None = None,
        *,
        run_id: str | None = None,
        follow_up: str | None = None,
    ) -> str:
        """Start a run if there is room. Only then is its request `read`, which can be slow."""
        repeated = idempotency_key and await self.runs.store.id_for_key(owner, idempotency_key)
        async with self.place(needed=not repeated):
            run_id = await self.runs.start(
                plan,
                await read(),
                run_id=run_id,
                follow_up=follow_up,
                owner=owner,
                idempotency_key=idempotency_key,
            )
        if not repeated:
            facts = {"run_id": run_id, "panel": plan.name}
            log.info("Run %s has started.", run_id, extra={"facts": facts})
        return run_id

    async def resume(
        self,
        run_id: str,
        owner: str = NOBODY,
        reply: str | None = None,
        pause_id: str | None = None,
        max_cost: float | None = None,
        brief: bool = False,
    ) -> int:
        """Set a run going again. Returns the event id to follow it from."""
        run = await self.runs.store.run(run_id, owner)
        if max_cost is not None:
            plan = self.plans.get(run["panel"]) or self.plan(None)
            _check_cap(max_cost, plan.limits.max_cost)
        only_follows = reply is None and max_cost is None and not brief
        if run["status"] == "running" and run["detached"] and only_follows:
            return (await self.runs.store.last_event(run_id)).id - 1  # It needs only following.
        async with self.place(needed=run["status"] in ("paused", "failed")):
            return await self.runs.resume(
                run_id,
                reply=reply,
                pause_id=pause_id,
                overrides=Overrides(max_cost=max_cost, brief=brief),
                owner=owner,
            )

    async def cancel(self, run_id: str, owner: str = NOBODY) -> Result:
        before = (await self.runs.store.run(run_id, owner))["status"]
        result = await self.runs.cancel(run_id, owner)
        if before != result.status == "cancelled":  # No runner sees such a result.
            await record(self.runs.store, result)
        return result

    async def queued(self) -> int:
        """The runs that are under way or waiting their turn, on every replica."""
        return sum(run["detached"] for run in await self.runs.store.unfinished())

    @asynccontextmanager
    async def place(self, needed: bool = True) -> AsyncIterator[None]:
        """Raises `BusyError` unless there is room for more work."""
        # Requests that arrive together may not be in the store yet. Near the limit, they queue.
        ahead, admitted = set(self._admitting), asyncio.get_running_loop().create_future()
        self._admitting.add(admitted)
        try:
            if needed and len(ahead) + await self.queued() >= self.most_queued:
                if ahead:
                    await asyncio.wait(ahead)
                if await self.queued() >= self.most_queued:
                    raise BusyError(
                        f"The server is at its limit of {self.most_queued:,} unfinished runs. "
                        "Try again shortly."
                    )
            yield
        finally:
            self._admitting.remove(admitted)
            admitted.set_result(None)


def _check_cap(asked: float | None, cap: float) -> None:
    if asked is not None and asked > cap:
        raise InputError(
            f"`max_cost` is ${asked:g}, but this server allows a run ${cap:g}. Ask for no more, "
            "or have its operator raise --max-cost."
        )


def _load(panels: Sequence[str], workflows: Sequence[str]) -> dict[str, Plan]:
    """Plans by name. A file takes the place of the preset that shares its stem."""
    shipped = map(Panel.load, presets("panel"))
    # One that names its models would let any client spend a key that the operator never offered.
    plans: dict[str, Plan] = {
        it.name: it for it in shipped if all(member.model is None for member in it.members)
    }
    plans |= {name: Workflow.load(name) for name in presets("workflow")}
    given: dict[str, str] = {}
    for sources, load in ((panels, Panel.load), (workflows, Workflow.load)):
        for source in sources:
            name = Path(source).stem
            if given.setdefault(name, source) != source:
                raise PanelError(f"{given[name]} and {source} are both `{name}`. Rename one.")
            plans[name] = load(source).model_copy(update={"name": name})
    return plans
