"""The default database: one SQLite file under MOOT_HOME, readable by its owner only."""

import asyncio
import hashlib
import os
import sqlite3
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from moot.errors import StoreError
from moot.forking import thread_pool
from moot.runs.database import CURRENT_VERSION, VERSION_TABLE, Row, Statement, upgrade_from

if TYPE_CHECKING:
    from filelock import FileLock

    from moot.runs.checkpoints import Checkpointer

T = TypeVar("T")

BUSY_SECONDS = 10
_FIXES = {
    "SQLITE_FULL": "Free some disk space, then resume the run.",
    "SQLITE_IOERR": "Check the disk and its free space, then resume the run.",
    "SQLITE_BUSY": "Close the program that holds it, then try again.",
    "SQLITE_CORRUPT": "Restore it from a backup, or move it away to start an empty one.",
    "SQLITE_NOTADB": "Restore it from a backup, or move it away to start an empty one.",
}
# SQLite has one writer at a time, so one thread serves the process, in the order asked.
_thread = thread_pool(1, "moot-sqlite")


class SqliteDatabase:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._saver: Checkpointer | None = None
        self.location = str(home / "moot.db")

    @classmethod
    async def open(cls, home: Path) -> Self:
        database = cls(home)
        await database.call(database._connect)
        return database

    async def call(self, function: Callable[..., T], *args: Any, **kwargs: Any) -> T:
        work = _thread().submit(partial(function, *args, **kwargs))
        try:
            # A write that was asked for must land, even if its caller is then cancelled.
            return await asyncio.shield(asyncio.wrap_future(work))
        except (sqlite3.Error, OSError) as error:
            code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            fix = _FIXES.get(code, "Check that MOOT_HOME is a folder you can write to.")
            raise StoreError(f"Can't use the store {self.location}: {error}. {fix}") from None

    def _connect(self) -> None:
        self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
        # SQLite gives its side files this file's mode. Never reopen it: closing any handle to a
        # database drops every lock that the process holds on it.
        with suppress(FileExistsError):
            os.close(os.open(self.location, os.O_CREAT | os.O_EXCL, 0o600))
        with self._lock("schema").acquire(timeout=BUSY_SECONDS):
            connection = sqlite3.connect(self.location, BUSY_SECONDS, check_same_thread=False)
            with ExitStack() as on_failure:
                on_failure.callback(connection.close)
                connection.execute("PRAGMA journal_mode = WAL")
                connection.execute("PRAGMA synchronous = NORMAL")
                connection.execute("PRAGMA secure_delete = ON")
                connection.execute(VERSION_TABLE)
                (version,) = connection.execute(CURRENT_VERSION).fetchone()
                if statements := upgrade_from(version):
                    connection.executescript(";".join(["BEGIN IMMEDIATE", *statements, "COMMIT"]))
                on_failure.pop_all()
        self._connection = connection

    async def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        def read() -> list[Row]:
            cursor = self._connection.execute(sql, parameters)
            names = [column[0] for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor]

        return await self.call(read)

    async def transact(self, condition: Statement | None, *statements: Statement) -> bool:
        def write() -> bool:
            with self._connection as connection:
                if holds := not condition or connection.execute(*condition).rowcount > 0:
                    for statement in statements:
                        connection.execute(*statement)
                return holds

        return await self.call(write)

    async def checkpointer(self) -> "Checkpointer":
        if not self._saver:
            from langgraph.checkpoint.sqlite import SqliteSaver

            from moot.runs.checkpoints import Checkpointer, Drafting, strict_serializer

            class Drafter(Drafting, SqliteSaver):
                pass

            reader = SqliteSaver(self._connection, serde=strict_serializer())
            await self.call(reader.setup)
            self._saver = Checkpointer(
                lambda method, **arguments: self.call(getattr(reader, method), **arguments),
                Drafter(self._connection, serde=reader.serde),
                lambda statements: self.transact(None, *statements),
            )
        return self._saver

    async def scrub(self) -> None:
        await self.query("PRAGMA wal_checkpoint(TRUNCATE)")

    def _lock(self, name: str) -> "FileLock":
        from filelock import FileLock

        (folder := self._home / "locks").mkdir(mode=0o700, exist_ok=True)
        return FileLock(folder / name, mode=0o600, thread_local=False)

    @asynccontextmanager
    async def claim(self, run_id: str) -> AsyncIterator[bool]:
        def take() -> "FileLock | None":
            lock = self._lock(hashlib.sha256(run_id.encode()).hexdigest()[:32])
            with suppress(TimeoutError):
                lock.acquire(blocking=False)
                return lock
            return None

        lock = await self.call(take)
        try:
            yield lock is not None
        finally:
            if lock:
                with suppress(OSError):
                    os.unlink(lock.lock_file)
                lock.release()

    async def close(self) -> None:
        await self.call(self._connection.close)
