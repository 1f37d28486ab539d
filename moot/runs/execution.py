"""Takes one stored run as far as it goes, from wherever its checkpoint stands."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING, Any

from moot import settings
from moot.errors import MaxCostError, MootError, StoreError
from moot.protocol.transcript import AbsenceEntry, CallEntry, from_wire, read
from moot.result import Pause, Result
from moot.runs.attachments import TextReferences
from moot.runs.database import FORMAT, Row, Statement
from moot.runs.journal import Journal, RunLostError
from moot.runs.packing import StoredEvent, encode
from moot.runs.plans import Plan, graph_for, load_plan
from moot.runs.snapshot import snapshot, unanswered
from moot.runs.store import Store, is_final
from moot.text import one_line, redact

if TYPE_CHECKING:
    from langchain_core.runnables import RunnableConfig
    from langgraph.types import StateSnapshot

    from moot.graph import Graph

LETTING_GO_SECONDS = 2
_REPEATABLE = ("text", "request", "wait")

log = logging.getLogger("moot")


class Execution:
    """Whoever runs this must just have raised the run's epoch."""

    def __init__(self, store: Store, run: Row, live_text: bool) -> None:
        self._store, self._run, self._id = store, run, run["id"]
        self.epoch: int = run["epoch"]
        self.journal = Journal(store, self._id, self.epoch)
        self.is_settling = False
        self._config: RunnableConfig = {
            # Nodes report straight to us: the graph's stream could fall behind a checkpoint.
            "configurable": {
                "thread_id": self._id,
                "live_text": live_text,
                "moot_record": self._record,
                "moot_flush": self.journal.flush,
            },
            "metadata": {"moot_run_id": self._id},
            "tags": [f"moot_run_id:{self._id}", f"panel:{run['panel']}"],
        }
        self._pending: dict[str, Any] = json.loads(run["pending"] or "{}")
        self._earlier: list[StoredEvent] = []
        self._seen: set[str] = set()
        self._values: dict[str, Any] = {}
        self._stages: dict[Any, dict[str, Any]] = {}
        self._pauses: list[Pause] = []

    async def run(self, plan: Plan | None) -> Result | None:
        """The recorded result; None if the run was taken away meanwhile.

        A `StoreError` or a cancellation leaves the run `running`, to be taken up again.
        """
        try:
            result = await self._advance(plan)
            unwritten = await (self.journal.close() if is_final(result) else self.journal.flush())
        except StoreError:
            raise
        except RunLostError:
            return None
        except asyncio.CancelledError:
            with suppress(StoreError, RunLostError, TimeoutError):
                async with asyncio.timeout(LETTING_GO_SECONDS):
                    await self.journal.flush()  # A reply may just have come.
            raise
        except MaxCostError as error:
            return await self.fail(str(error), stop_reason="max_cost")
        except Exception as error:
            log.debug("Run %s failed.", self._id, exc_info=True)
            said = str(error) if isinstance(error, MootError) else repr(error)
            return await self.fail(one_line(redact(said), 1000))
        return await self._settle(result, unwritten)

    async def fail(self, error: str, **fields: Any) -> Result | None:
        return await self._settle(await self._so_far("failed", error=error, **fields))

    async def _settle(
        self, result: Result, unwritten: Sequence[Mapping[str, Any]] | None = None
    ) -> Result | None:
        self.is_settling = True
        return result if await self._store.settle(result, self.epoch, unwritten) else None

    async def _advance(self, plan: Plan | None) -> Result:
        inputs = await self._store.inputs(self._id)
        # The graph comes first, since `graph_for` loads LangGraph the quick way.
        graph = graph_for(plan := plan or load_plan(inputs["plan"]))
        from moot.models.latency_cache import remember_latencies

        await asyncio.to_thread(remember_latencies, settings.home())
        saver = (await self._store.database.checkpointer()).through(
            self.journal.commit, self.journal.flush
        )
        graph = graph.copy({"checkpointer": saver})
        request = {**inputs["request"], "run_id": self._id}
        saver.references = TextReferences([it["text"] for it in request.get("attachments", ())])
        if self._run["updated_at"] != self._run["created_at"] or self._run["format"] < FORMAT:
            await self._recall()
        if self._run["format"] < FORMAT:
            from moot.runs import format1

            pending = format1.upgraded(self._pending, self._earlier, plan)
            await self._set_pending(pending, saver.erasure(self._id))
        given = _resuming(request, self._pending.get("resume"))
        if self._earlier and await saver.aget_tuple(self._config):
            given = self._next_input(request, await graph.aget_state(self._config))
        await self._invoke(graph, given)
        if self._pauses and (answered := self._pending.get("answered")):
            from moot.runs import format1

            await self._set_pending(format1.reply_to(answered, self._pauses))
            if self._pending:
                await self._invoke(
                    graph, self._next_input(request, await graph.aget_state(self._config))
                )
        if self._pauses:
            trusted = request["trust_input"]
            return await self._so_far("paused", pause=self._pauses[0], trusted_input=trusted)
        result = Result(**self._values["result"])
        if self._earlier:
            result.usage += unanswered(self._earlier, read(result.transcript))
        return result

    async def _recall(self) -> None:
        """What earlier executions reported isn't reported again, and what they sent is paid for."""
        self._earlier = events = await self._store.events(self._id)
        self._seen = {_identity(it.data) for it in events if it.type not in _REPEATABLE}
        entries = read(it.data["message"] for it in events if it.type == "message")
        self._config["configurable"]["moot_lost_cost"] = unanswered(events, entries).cost
        self._config["configurable"]["moot_reply_costs"] = {
            it.id: ((it.stage, it.attempt), it.usage.cost)
            for it in entries
            if isinstance(it, CallEntry) and it.usage
        }

    async def _set_pending(self, pending: dict[str, Any], also: Sequence[Statement] = ()) -> None:
        self._pending, columns = pending, {"pending": json.dumps(pending), "format": FORMAT}
        if not await self._store.change(self._id, self.epoch, columns, also=also):
            raise RunLostError

    async def _invoke(self, graph: "Graph", given: Any) -> None:
        self._pauses = []
        stream = graph.astream(
            given,
            self._config,
            stream_mode="values",
            subgraphs=True,
            durability="sync",
            version="v2",
        )
        try:
            async with aclosing(stream):  # type: ignore[type-var]
                await self._follow(stream)
        except Exception:
            await self.journal.flush()  # A lost write is the cause, whatever followed from it.
            raise
        if self._pauses:
            await self.journal.flush()

    def _next_input(self, request: dict[str, Any], state: "StateSnapshot") -> Any:
        from langgraph.types import Command

        pending, failed = self._pending, state.values.get("result")
        if any(pause.id == pending.get("pause_id") for pause in state.interrupts):
            return Command(resume={pending["pause_id"]: pending["reply"]})
        if not state.tasks and failed and failed["status"] == "failed" and pending.get("retry"):
            resume = {key: failed[key] for key in ("transcript", "stages")}
            resume |= {"seconds": failed["usage"]["seconds"], "note": pending["note"] or ""}
            return _resuming(request, resume)
        return None

    def _record(self, event: Mapping[str, Any]) -> None:
        if not (self._seen and _identity(event) in self._seen):
            self.journal.record(event)

    async def _follow(self, stream: AsyncIterator[Any]) -> None:
        async for part in stream:
            if not part["ns"]:
                self._values = part["data"]
                self._pauses += [Pause(id=it.id, **it.value) for it in part.get("interrupts", ())]
            elif "record" in part["data"]:
                self._stages[part["ns"]] = part["data"]

    async def _so_far(self, status: Any, **fields: Any) -> Result:
        # A stage's time is added to its workflow's only when the stage ends.
        under_way = (it for it in self._stages.values() if it["record"]["status"] == "running")
        seconds = self._values.get("seconds", 0)
        seconds += max((stage.get("seconds", 0) for stage in under_way), default=0)
        return snapshot(await self._store.events(self._id), status, seconds=seconds, **fields)


def _resuming(request: dict[str, Any], resume: dict[str, Any] | None) -> Any:
    handover = request.get("moot_handover", {})
    return request | {"moot_handover": handover | {"resume": resume}} if resume else request


def _identity(event: Mapping[str, Any]) -> str:
    if event["type"] == "message":
        entry = from_wire(event["message"])
        return f"{entry.id} {isinstance(entry, AbsenceEntry) and entry.retried}"
    return encode(event)
