"""The database and the dispatcher that the settings ask for."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from moot import settings
from moot.errors import InputError, missing_extra
from moot.runs.database import Database
from moot.runs.runner import Dispatcher, Runner
from moot.runs.sqlite import SqliteDatabase
from moot.runs.store import Store


@asynccontextmanager
async def open_store(home: Path | None = None) -> AsyncIterator[Store]:
    store = Store(await (SqliteDatabase.open(home) if home else _open_database()))
    try:
        yield store
    finally:
        await store.close()


async def _open_database() -> Database:
    if url := settings.database_url():
        try:
            from moot.runs.postgres import PostgresDatabase
        except ImportError:
            raise missing_extra("MOOT_DATABASE_URL", "postgres") from None
        return await PostgresDatabase.open(url)
    if settings.temporal_address():
        raise InputError("Workers need a database to share. Set MOOT_DATABASE_URL too.")
    return await SqliteDatabase.open(settings.home())


def open_dispatcher(store: Store, live_text: bool) -> Dispatcher:
    runner = Runner(store, live_text)
    if not settings.temporal_address():
        return runner
    try:
        from moot.runs.cluster.dispatcher import TemporalDispatcher
    except ImportError:
        raise missing_extra("MOOT_TEMPORAL_ADDRESS", "cluster") from None
    return TemporalDispatcher(store, runner)
