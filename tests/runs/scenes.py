"""Panels and steps that the tests of the runs service share."""

import asyncio

from moot.guards.request import Request
from moot.runs.packing import unpack
from tests.scripted import panel_of, says


def question(text="Which plan?", **fields):
    return Request.checked(question=text, trust_input=True, **fields)


def calls(panel):
    return sum(len(member.model.asked) for member in panel.members)


class Held:
    """A step that waits to be let go."""

    def __init__(self, step=None):
        self.step = step or {}
        self.reached, self.go, self.dropped = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def __call__(self, asked):
        self.reached.set()
        try:
            await self.go.wait()
        except asyncio.CancelledError:
            self.dropped.set()
            raise
        return self.step


async def held_run(runs, **options):
    """A run whose third member is yet to draft, and whose other drafts are stored."""
    held = Held("A")
    panel = panel_of("A", "A", says(analyze=held))
    run_id = await runs.start(panel, question(), **options)
    await held.reached.wait()
    await soon(lambda: stored_replies(runs, run_id, at_least=2))
    return run_id, panel, held


async def paused_run(runs, **options):
    panel = panel_of("A", "B")
    run_id = await runs.start(panel, question(ask_me=True), **options)
    assert (await runs.outcome(run_id)).status == "paused"
    return run_id, panel


async def stored_replies(runs, run_id, at_least=0):
    said = [it for it in (await runs.get(run_id)).transcript if "usage" in it.payload]
    return said if len(said) >= at_least else None


async def soon(condition):
    async with asyncio.timeout(30):
        while not (value := await condition()):
            await asyncio.sleep(0.01)
    return value


async def rows(runs):
    """Every row of every table, by table."""
    database = runs.store.database
    await database.checkpointer()
    tables = (
        "SELECT tablename AS name FROM pg_tables WHERE schemaname = 'public'"
        if database.location.startswith("postgresql:")
        else "SELECT name FROM sqlite_master WHERE type = 'table'"
    )
    names = {row["name"] for row in await database.query(tables)}
    kept = sorted(names - {"moot_format", "checkpoint_migrations"})
    return {name: await database.query(f"SELECT * FROM {name}") for name in kept}


async def stored_bytes(runs):
    tables = await rows(runs)
    tables["run_events"] = [vars(it) for it in unpack(tables["run_events"])]
    values = (it for table in tables.values() for row in table for it in row.values())
    return b"".join(it if isinstance(it, bytes) else str(it).encode() for it in values)
