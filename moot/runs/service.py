"""The runs service. `owner` narrows a call to one caller's runs; None means this machine's user."""

import asyncio
import inspect
import json
import logging
import re
import secrets
import time
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from typing import Any, Self

from moot.errors import InputError, MootError, OverBudgetError, RunConflictError
from moot.events import Event
from moot.guards.pairing import check_pairing
from moot.guards.request import Request, checked_text
from moot.guards.tools import check_tools
from moot.loading import collector_paused
from moot.panel import Overrides, Panel
from moot.panel.definition import Source
from moot.result import Estimate, Result, Status
from moot.runs.configured import open_dispatcher, open_store
from moot.runs.database import Row
from moot.runs.followups import following
from moot.runs.packing import StoredEvent
from moot.runs.plans import Plan, dump_plan, plan_to_resume
from moot.runs.runner import Dispatcher, Runner
from moot.runs.snapshot import snapshot
from moot.runs.store import RunSummary, Store
from moot.text import storable
from moot.workflow.definition import Workflow

HANDOVER_SECONDS = 5
RECOVER_SECONDS = 3
MAX_KEY_CHARACTERS = 255
RUN_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}")

log = logging.getLogger("moot")

OnEvent = Callable[[Event], object]


class Runs:
    def __init__(self, store: Store, dispatcher: Dispatcher, detached: bool = False) -> None:
        self.store, self.dispatcher, self._detached = store, dispatcher, detached

    @classmethod
    @asynccontextmanager
    async def open(
        cls, *, live_text: bool = False, detached: bool = False, home: Path | None = None
    ) -> AsyncIterator[Self]:
        """The service on the configured store. Runs still going at exit stay resumable.

        With `live_text`, replies are streamed as `text` events. `detached` runs belong to no
        caller, so `recover` takes them up again. With `home`, runs are kept in that folder and
        executed in this process, whatever the settings say.
        """
        async with open_store(home) as store:
            dispatcher = Runner(store, live_text) if home else open_dispatcher(store, live_text)
            runs = cls(store, dispatcher, detached)
            try:
                yield runs
            finally:
                await runs.dispatcher.close()

    async def start(
        self,
        plan: Plan,
        request: Request,
        *,
        run_id: str | None = None,
        follow_up: str | None = None,
        owner: str | None = None,
        idempotency_key: str | None = None,
    ) -> str:
        """Store a run and set it going. A repeated `idempotency_key` gives the first run's id."""
        run_id = secrets.token_hex(6) if run_id is None else run_id
        if not RUN_ID.fullmatch(run_id):
            raise InputError("A run id takes up to 128 letters, digits, dots, dashes and `_`.")
        if len(idempotency_key or "") > MAX_KEY_CHARACTERS:
            raise InputError(f"An idempotency key takes up to {MAX_KEY_CHARACTERS} characters.")
        plan, request = plan.seated(), await self._whole(plan, request, follow_up, owner)
        if (expected := _estimate(plan, request)).cost > expected.max_cost:
            raise OverBudgetError(expected)
        stages = [it.name for it in plan.in_order()] if isinstance(plan, Workflow) else []
        asked = request.model_dump(mode="json")
        about: Row = {"question": request.question, "panel": plan.name}
        about["follows"] = request.moot_handover.get("follows")
        run = {"id": run_id, "owner": owner or "", "idempotency_key": idempotency_key, **about}
        started: dict[str, Any] = {"type": "started", "run_id": run_id, "stages": stages, **about}
        started["trusted_input"] = request.trust_input
        if await self.store.add(run | self._detachment(plan), dump_plan(plan), asked, started):
            await self.dispatcher.dispatch(run_id, plan)
            return run_id
        first = idempotency_key and await self.store.id_for_key(owner or "", idempotency_key)
        if not first:
            raise RunConflictError(f"The run `{run_id}` exists. Resume it, or choose another id.")
        same_request = await self._request_of(first) == request
        if not same_request or (await self.store.run(first))["panel"] != plan.name:
            raise RunConflictError("That idempotency key was used for a different request.")
        return first

    async def estimate(
        self,
        plan: Plan,
        request: Request,
        *,
        follow_up: str | None = None,
        owner: str | None = None,
    ) -> Estimate:
        """What `start` would expect the run to take. It calls no model and stores nothing."""
        return _estimate(plan.seated(), await self._whole(plan, request, follow_up, owner))

    async def _whole(
        self, plan: Plan, request: Request, follow_up: str | None, owner: str | None
    ) -> Request:
        """The request with all that it carries over from the run that it follows."""
        if isinstance(plan, Workflow) and request.options:
            raise InputError("A workflow takes no options. Leave them out, or ask a panel.")
        check_pairing(plan, bool(request.answer_type))
        # A calling panel wants this one's blocking findings, and judges the requirement itself.
        is_judged = request.require and not request.moot_handover.get("callers")
        if is_judged and isinstance(plan, Panel) and len(plan.drafters) == 1:
            raise InputError(
                f"A requirement takes a consensus or a vote, and `{plan.name}` has one seat. "
                "Choose a panel with more, such as `review`."
            )
        if not follow_up:
            return request
        result = await self.get(follow_up, owner)
        return following(request, await self._request_of(follow_up), result)

    async def _request_of(self, run_id: str) -> Request:
        return Request(**(await self.store.inputs(run_id))["request"])

    def _detachment(self, plan: Plan) -> Row:
        return {"detached": int(self.dispatcher.detaches(plan, self._detached))}

    async def resume(
        self,
        run_id: str,
        *,
        reply: str | None = None,
        pause_id: str | None = None,
        overrides: Overrides | None = None,
        plan: Plan | Source | None = None,
        owner: str | None = None,
    ) -> int:
        """Set a run going again, if it can go on. Returns the event id to follow it from."""
        run = await self.store.run(run_id, owner)
        last = await self.store.last_event(run_id)
        reply = None if reply is None else checked_text(reply, "reply")
        pending = _pending(run, await self.get(run_id), reply, pause_id)
        overrides = overrides or Overrides()
        is_changed = plan is not None or overrides != Overrides()
        is_idle = pending is None and run["status"] != "running"
        if is_idle and not (is_changed and run["status"] == "paused"):
            if overrides.model_copy(update={"model": None}) != Overrides():
                raise RunConflictError(
                    f"The run `{run_id}` is {run['status']}, so new limits can't change it. "
                    "Ask again with them."
                )
            if is_changed:
                log.warning("The run `%s` is %s, so no model is asked.", run_id, run["status"])
            return last.id - 1
        stored = await self.store.inputs(run_id, with_request=False)
        plan = plan_to_resume(stored["plan"], plan, overrides)
        check_tools(plan)
        if is_idle:
            await self.store.replace_plan(run_id, dump_plan(plan))
            return last.id - 1
        if pending is None:
            if not await self.dispatcher.dispatch(run_id, plan):
                how = "being run by, or waiting for," if run["detached"] else "being run by"
                raise RunConflictError(f"The run `{run_id}` is {how} another process.")
            if is_changed:
                await self.store.replace_plan(run_id, dump_plan(plan))
            return last.id
        columns = {"status": "running", "epoch": run["epoch"] + 1, "pending": json.dumps(pending)}
        columns |= {"attempts": 0, **self._detachment(plan)}
        resumed = [{"type": "resumed"}]
        if not await self.store.change(run_id, run["epoch"], columns, resumed, dump_plan(plan)):
            raise RunConflictError(f"Someone else has just resumed the run `{run_id}`.")
        # The process that paused the run may take a moment to let go of it.
        deadline, wait = time.monotonic() + HANDOVER_SECONDS, 0.01
        while not await self.dispatcher.dispatch(run_id, plan):
            if (await self.store.run(run_id))["epoch"] != columns["epoch"]:
                break
            if time.monotonic() > deadline:
                if columns["detached"]:
                    break  # `recover` will see to it.
                raise RunConflictError(
                    f"Another process still holds the run `{run_id}`. Any reply is stored: "
                    "resume the run again without it."
                )
            await asyncio.sleep(wait := min(2 * wait, 0.5))
        return last.id

    async def recover(self) -> None:
        """Take up the detached runs that nobody is executing."""
        await self.dispatcher.recover(
            [it for it in await self.store.unfinished() if it["detached"]]
        )

    async def keep_recovering(self) -> None:
        """Take up what a crash, another process or an outage leaves behind, until cancelled."""
        while True:
            try:
                await self.recover()
            except MootError as error:
                log.warning("Can't take up unfinished runs yet: %s", error)
            await asyncio.sleep(RECOVER_SECONDS)

    async def cancel(self, run_id: str, owner: str | None = None) -> Result:
        """Stop a running or paused run for good. A finished one is left as it is."""
        return await self.end(run_id, "cancelled", owner=owner)

    async def end(
        self, run_id: str, status: Status, error: str | None = None, owner: str | None = None
    ) -> Result:
        while (run := await self.store.run(run_id, owner))["status"] in ("running", "paused"):
            result = snapshot(await self.store.events(run_id), status, error=error)
            if await self.store.settle(result, run["epoch"]):
                await self.dispatcher.stop(run_id)
        return await self.get(run_id)

    async def delete(self, run_id: str, owner: str | None = None) -> None:
        await self.cancel(run_id, owner)
        await self.store.erase(run_id)
        await self.store.database.scrub()

    async def erase_older_than(self, seconds: float, unfinished: bool = False) -> int:
        """Erase and count the runs unchanged for so long; running and paused ones only if asked."""
        moment, erased = time.time() - seconds, 0
        while old := await self.store.older_than(moment, unfinished):
            for run_id in old:
                erased += await self.store.erase(run_id, unless_changed_since=moment)
        await self.store.database.scrub()
        return erased

    async def get(self, run_id: str, owner: str | None = None) -> Result:
        await self.store.run(run_id, owner)
        if (last := await self.store.last_event(run_id)).type == "result":
            return Result(**last.data["result"])
        return snapshot(await self.store.events(run_id), "running")

    async def list(
        self,
        owner: str | None = None,
        limit: int = 20,
        before: str | None = None,
        idempotency_key: str | None = None,
        *,
        before_time: float | None = None,
        search: str = "",
    ) -> list[RunSummary]:
        """The newest runs; with `before`, those older than that run, made at `before_time`."""
        mark: Row | None = None
        if before_time is not None:
            mark = {"created_at": before_time, "id": storable(before or "")}
        elif before:
            mark = await self.store.run(before, owner)
        return await self.store.summaries(owner, limit, mark, idempotency_key, search)

    async def events(
        self, run_id: str, after: int = 0, owner: str | None = None
    ) -> AsyncIterator[StoredEvent]:
        """Every event after the id `after`, as it comes, until the run ends or pauses."""
        await self.store.run(run_id, owner)
        with self.store.feeds.follow(run_id) as feed:
            while True:
                changed, failure = feed.changed, self.dispatcher.failure(run_id)
                batch = await feed.after(after)
                last = feed.events[-1]
                for event in batch:
                    # The result of a pause that has since been answered is not the run's end.
                    if event is last or event.type != "result":
                        yield event
                    after = event.id
                if last.type == "result":
                    return
                if failure and not batch:
                    raise failure
                if not failure:
                    await changed.wait()

    async def outcome(self, run_id: str, on_event: OnEvent | None = None, after: int = 0) -> Result:
        """Wait until the run ends or pauses."""
        if not on_event:  # Then there is no need to read its events as they come.
            await self.dispatcher.executed(run_id)
            if (last := await self.store.last_event(run_id)).type == "result":
                return Result(**last.data["result"])
        async with aclosing(self.events(run_id, after)) as events:  # type: ignore[type-var]
            async for event in events:
                if on_event and inspect.isawaitable(handled := on_event(event.data)):
                    await handled
                if event.type == "result":
                    return Result(**event.data["result"])
        return await self.get(run_id)


def _estimate(plan: Plan, request: Request) -> Estimate:
    with collector_paused():  # This is what first loads LangGraph.
        from moot.runs.estimate import estimate

    return estimate(plan, request)


def _pending(
    run: Row, result: Result, reply: str | None, pause_id: str | None
) -> dict[str, Any] | None:
    """What the next execution must act on; None if the run's state needs no change."""
    before = json.loads(run["pending"] or "{}")
    if result.pause and reply is not None:
        if pause_id not in (None, result.pause.id):
            raise RunConflictError("This was already answered; the run is now at another pause.")
        if pause_id is None and reply == before.get("reply") and not result.pause.problem:
            raise RunConflictError(
                "That reply was already taken, and the run has paused again since. To give it to "
                f"the new question too, name the pause: --pause {result.pause.id}"
            )
        return {"pause_id": result.pause.id, "reply": reply}
    takes_note = result.status == "failed" and result.stages and pause_id is None
    if reply is not None and takes_note and all(it.status != "failed" for it in result.stages):
        raise RunConflictError("A note is for a stage that failed, and none has. Leave it out.")
    if reply is not None and not takes_note:
        is_late = pause_id and pause_id == before.get("pause_id")
        late = "This was already answered. " if is_late else ""
        raise RunConflictError(
            f"{late}The run `{run['id']}` is {result.status} and awaits no reply."
        )
    return before | {"retry": True, "note": reply} if result.status == "failed" else None
