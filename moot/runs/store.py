"""Runs and their events, in any `Database`.

Whoever takes a run over raises its `epoch`, and every write names the epoch it was made under.
So a process that has lost a run, to a cancel or to another worker, can no longer write to it.
Every write also leaves a `stamp`, by which it knows itself if it has to be sent again.
"""

import asyncio
import secrets
import time
from collections.abc import Mapping, Sequence, Sized
from itertools import count
from typing import Any

from moot.errors import RunNotFoundError
from moot.result import DecidedBy, Record, Result, Status
from moot.runs.attachments import release, stored_apart, with_texts
from moot.runs.database import FORMAT, Database, Row, Statement
from moot.runs.feeds import Feeds
from moot.runs.packing import StoredEvent, encode, pack, unpack
from moot.runs.search import holding
from moot.text import one_line, storable

PREVIEW_CHARACTERS = 200
ITEMS_PER_STATEMENT = 250
_PACKED_INLINE = 100_000  # Compressing more would hold up other runs.
_EVENTS = "SELECT seq, type, data, packed FROM run_events WHERE run_id = ?"
_SET_PLAN = "UPDATE run_inputs SET plan = ? WHERE run_id = ?"


class RunSummary(Record):
    run_id: str
    status: Status
    created_at: float
    updated_at: float
    panel: str
    question: str
    position: str | None
    decided_by: DecidedBy | None = None
    follows: str | None = None
    """The nearest run before it in its conversation that has not been erased."""


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.feeds = Feeds(self)
        self._stamps = map(f"{secrets.token_hex(8)}-{{}}".format, count())

    async def close(self) -> None:
        await self.feeds.close()
        await self.database.close()

    async def add(self, run: Row, plan: str, request: Row, started: Mapping[str, Any]) -> bool:
        """False if the id or the idempotency key is taken."""
        now = time.time()
        row = {name: storable(it) if isinstance(it, str) else it for name, it in run.items()}
        row |= {"status": "running", "created_at": now, "updated_at": now, "format": FORMAT}
        # Drawn, so that an execution of an erased run can't write to a new one of the same id.
        row["epoch"] = secrets.randbelow(2**30)
        row["stamp"] = next(self._stamps)
        row["question"] = one_line(row["question"], PREVIEW_CHARACTERS)
        insert = f"INSERT INTO runs ({', '.join(row)}) VALUES ({_marks(row)})"
        asked, texts = stored_apart(request)
        added = await self.database.transact(
            (f"{insert} ON CONFLICT DO NOTHING", list(row.values())),
            ("INSERT INTO run_inputs VALUES (?, ?, ?)", (run["id"], plan, asked)),
            *texts,
            *_append(run["id"], [started]),
        )
        return added or await self._bears(run["id"], row["stamp"])

    async def _bears(self, run_id: str, stamp: str) -> bool:
        sql = "SELECT id FROM runs WHERE id = ? AND stamp = ?"
        return bool(await self.database.query(sql, (run_id, stamp)))

    async def run(self, run_id: str, owner: str | None = None) -> Row:
        """The run's row. Another owner's run is treated as if it did not exist."""
        rows = await self.database.query("SELECT * FROM runs WHERE id = ?", (storable(run_id),))
        if not rows or owner not in (None, rows[0]["owner"]):
            name = one_line(storable(run_id), 80)
            raise RunNotFoundError(f"There is no run `{name}`. `moot runs` lists them.")
        return rows[0]

    async def id_for_key(self, owner: str, idempotency_key: str) -> str | None:
        sql = "SELECT id FROM runs WHERE owner = ? AND idempotency_key = ?"
        rows = await self.database.query(sql, (owner, storable(idempotency_key)))
        return rows[0]["id"] if rows else None

    async def move_key(self, owner: str, idempotency_key: str, run_id: str | None) -> None:
        """Take the key from the run that has it, and give it to this one in place of its own."""
        change, key = (
            "UPDATE runs SET idempotency_key = ? WHERE owner = ? AND",
            storable(idempotency_key),
        )
        await self.database.transact(
            None,
            (f"{change} idempotency_key = ?", (None, owner, key)),
            (f"{change} id = ?", (key, owner, run_id)),
        )

    async def inputs(self, run_id: str, with_request: bool = True) -> Row:
        """The `plan` as it is stored, and the fields of the `request`."""
        sql = "SELECT plan, request FROM run_inputs WHERE run_id = ?"
        for row in await self.database.query(sql, (run_id,)):
            request = await with_texts(self.database, row["request"]) if with_request else None
            return row | {"request": request}
        raise RunNotFoundError(f"The run `{run_id}` has been erased.")

    async def replace_plan(self, run_id: str, plan: str) -> None:
        await self.database.transact((_SET_PLAN, (plan, run_id)))

    async def change(
        self,
        run_id: str,
        epoch: int,
        columns: Mapping[str, Any],
        events: Sequence[Mapping[str, Any]] = (),
        plan: str | None = None,
        also: Sequence[Statement] = (),
    ) -> bool:
        """Set columns and append events, all or nothing. False if `epoch` has passed."""
        stamp = next(self._stamps)
        columns = {**columns, "updated_at": time.time(), "stamp": stamp}
        assignments = ", ".join(f"{name} = ?" for name in columns)
        update = f"UPDATE runs SET {assignments} WHERE id = ? AND epoch = ? AND stamp <> ?"
        statements = [*also, *_append(run_id, events)]
        if plan:
            statements.append((_SET_PLAN, (plan, run_id)))
        changed = await self.database.transact(
            (update, [*columns.values(), run_id, epoch, stamp]), *statements
        ) or await self._bears(run_id, stamp)
        if changed and events:
            self.feeds.wake(run_id)
        return changed

    async def settle(
        self, result: Result, epoch: int, unwritten: Sequence[Mapping[str, Any]] | None = None
    ) -> bool:
        """Record how the run ended, or paused. One that has ended for good needs no checkpoints.

        Its own execution, which knows that no other event can come, gives those `unwritten`.
        """
        data = result.model_dump()
        events: list[Mapping[str, Any]] = (
            [{"type": "pause", "pause": data["pause"]}] if result.pause else []
        )
        position = result.position and one_line(storable(result.position), PREVIEW_CHARACTERS)
        columns = {"status": result.status, "position": position, "epoch": epoch + 1}
        # A workflow's would tell only of its last stage.
        columns["decided_by"] = None if result.stages else result.decided_by
        run_id, also = result.run_id, list[Statement]()
        events = [*(unwritten or ()), *events, {"type": "result", "result": data}]
        if is_final(result):
            also += (await self.database.checkpointer()).erasure(run_id)
            if unwritten is not None:
                also, events = also + await self._packing(run_id, events), []
        changed = await self.change(run_id, epoch, columns, events, also=also)
        self.feeds.wake(run_id)
        return changed

    async def _packing(self, run_id: str, last: Sequence[Mapping[str, Any]]) -> list[Statement]:
        events = await self.events(run_id)
        events += [
            StoredEvent(n, it["type"], encode(it)) for n, it in enumerate(last, len(events) + 1)
        ]
        is_large = len(events[-1].json) > _PACKED_INLINE
        packed = await asyncio.to_thread(pack, events) if is_large else pack(events)
        return [
            ("DELETE FROM run_events WHERE run_id = ?", (run_id,)),
            (
                "INSERT INTO run_events VALUES (?, ?, 'result', '', ?)",
                (run_id, len(events), packed),
            ),
        ]

    async def events(self, run_id: str, after: int = 0) -> list[StoredEvent]:
        rows = await self.database.query(f"{_EVENTS} AND seq > ? ORDER BY seq", (run_id, after))
        return [event for event in unpack(rows) if event.id > after]

    async def last_event(self, run_id: str) -> StoredEvent:
        if rows := await self.database.query(f"{_EVENTS} ORDER BY seq DESC LIMIT 1", (run_id,)):
            return unpack(rows)[-1]
        raise RunNotFoundError(f"The run `{run_id}` has been erased.")

    async def summaries(
        self,
        owner: str | None,
        limit: int,
        before: Row | None,
        idempotency_key: str | None = None,
        search: str = "",
    ) -> list[RunSummary]:
        filters: dict[str, Sequence[Any]] = {"1 = 1": (), **holding(search)}
        if owner is not None:
            filters["owner = ?"] = (owner,)
        if idempotency_key is not None:
            filters["idempotency_key = ?"] = (storable(idempotency_key),)
        if before:
            filters["(created_at, id) < (?, ?)"] = (before["created_at"], before["id"])
        rows = await self.database.query(
            "SELECT id AS run_id, runs.* "
            f"FROM runs WHERE {' AND '.join(filters)} ORDER BY created_at DESC, id DESC LIMIT ?",
            [*(value for values in filters.values() for value in values), limit],
        )
        return [RunSummary(**row) for row in rows]

    async def unfinished(self) -> list[Row]:
        """Every running run, oldest first."""
        return await self.database.query(
            "SELECT id, epoch, detached, updated_at FROM runs "
            "WHERE status = 'running' ORDER BY created_at"
        )

    async def epochs(self, run_ids: Sequence[str]) -> dict[str, int]:
        return await self._for_each(run_ids, "epoch")

    async def last_event_ids(self, run_ids: Sequence[str]) -> dict[str, int]:
        return await self._for_each(run_ids, "SELECT MAX(seq) FROM run_events WHERE run_id = id")

    async def _for_each(self, run_ids: Sequence[str], value: str) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for some in _in_parts(run_ids):
            sql = f"SELECT id, ({value}) AS value FROM runs WHERE id IN ({_marks(some)})"
            found |= {row["id"]: row["value"] for row in await self.database.query(sql, some)}
        return found

    async def older_than(self, moment: float, unfinished: bool) -> list[str]:
        """Some of the runs that have not changed since then; none only if there are none."""
        which = "" if unfinished else "AND status NOT IN ('running', 'paused')"
        sql = f"SELECT id FROM runs WHERE created_at < ? AND updated_at < ? {which} LIMIT 1000"
        return [row["id"] for row in await self.database.query(sql, (moment, moment))]

    async def erase(self, run_id: str, unless_changed_since: float = float("inf")) -> bool:
        sql = "SELECT created_at, request FROM runs JOIN run_inputs ON run_id = id WHERE id = ?"
        if not (found := await self.database.query(sql, (run_id,))):
            return False
        erased = await self.database.transact(
            (
                "UPDATE runs SET id = id WHERE id = ? AND created_at = ? AND updated_at < ?",
                (run_id, found[0]["created_at"], unless_changed_since),
            ),
            *release(found[0]["request"]),
            # Its follow-ups still quote the runs before it, so they must be found from those.
            (
                "UPDATE runs SET follows = (SELECT follows FROM runs WHERE id = ?) "
                "WHERE follows = ?",
                (run_id, run_id),
            ),
            ("DELETE FROM runs WHERE id = ?", (run_id,)),
            ("DELETE FROM run_inputs WHERE run_id = ?", (run_id,)),
            ("DELETE FROM run_events WHERE run_id = ?", (run_id,)),
            *(await self.database.checkpointer()).erasure(run_id),
        )
        self.feeds.wake(run_id)
        return erased


def is_final(result: Result) -> bool:
    """Whether nothing can set the run going again."""
    return result.status in ("decided", "undecided", "blocked", "cancelled")


def _append(run_id: str, events: Sequence[Mapping[str, Any]]) -> list[Statement]:
    # The transaction's first statement has locked the run's row, so the next numbers are ours.
    return [
        (
            "INSERT INTO run_events (run_id, seq, type, data) "
            "SELECT ?, last + column1, column2, column3 FROM "
            "(SELECT COALESCE(MAX(seq), 0) AS last FROM run_events WHERE run_id = ?) AS stored, "
            f"(VALUES {', '.join(f'({n + 1}, ?, ?)' for n in range(len(some)))}) AS batch",
            [run_id, run_id, *(part for it in some for part in (it["type"], encode(it)))],
        )
        for some in _in_parts(events)
    ]


def _in_parts(items: Sequence[Any]) -> list[Sequence[Any]]:
    """Databases limit the parameters of one statement."""
    return [
        items[at : at + ITEMS_PER_STATEMENT] for at in range(0, len(items), ITEMS_PER_STATEMENT)
    ]


def _marks(values: Sized) -> str:
    return ", ".join("?" * len(values))
