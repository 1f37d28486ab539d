"""The store's statements and LangGraph's Postgres saver, on one pool of connections."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, Self, TypeVar

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from psycopg import Error
from psycopg_pool import AsyncConnectionPool, PoolTimeout

from moot.errors import StoreError
from moot.runs.checkpoints import Checkpointer, Drafting, strict_serializer
from moot.runs.database import CURRENT_VERSION, VERSION_TABLE, Row, Statement, upgrade_from
from moot.runs.postgres.claims import Claims
from moot.runs.postgres.server import Connection, PostgresServer

T = TypeVar("T")

POOL_SIZE = 8
OLDEST_SERVER = 14
_SCHEMA_LOCK = "SELECT pg_try_advisory_lock(hashtext('moot schema'), 0) AS held"

# Faults are raised, so the pool's warning at each try would only clutter a terminal.
logging.getLogger("psycopg").addHandler(logging.NullHandler())


class _Drafter(Drafting, PostgresSaver):
    pass


class PostgresDatabase:
    def __init__(self, server: PostgresServer) -> None:
        self._server, self.location = server, server.location
        self._pool = AsyncConnectionPool(
            connection_class=Connection,
            kwargs=server.arguments,
            configure=server.configure,
            min_size=1,
            max_size=POOL_SIZE,
            open=False,
            # Short, since the pool would back off ever longer. `patiently` does the waiting.
            timeout=1,
            reconnect_timeout=0.5,
        )
        # Queueing here leaves the pool's timeout to mean that the server is away.
        self._turns = asyncio.Semaphore(POOL_SIZE)
        self._claims = Claims(server)
        self._serde = strict_serializer()
        self._saver = Checkpointer(
            self._read_checkpoints,
            _Drafter(None, serde=self._serde),  # type: ignore[arg-type]
            lambda statements: self.transact(None, *statements),
        )

    @classmethod
    async def open(cls, url: str) -> Self:
        server = PostgresServer(url)
        try:
            async with await server.connect() as connection:
                await _set_up(connection)
        except Error as error:
            raise server.fault(error) from None
        database = cls(server)
        await database._pool.open()
        return database

    async def _with_connection(self, use: Callable[[Connection], Awaitable[T]]) -> T:
        async def attempt() -> T:
            async with self._turns:
                try:
                    connection = await self._pool.getconn()
                except PoolTimeout:
                    await (await self._server.connect()).close()  # Raises the real reason.
                    raise
                try:
                    return await use(connection)
                finally:
                    await self._pool.putconn(connection)

        return await self._server.patiently(attempt)

    async def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        async def read(connection: Connection) -> list[Row]:
            return await (await connection.execute(_marked(sql), parameters)).fetchall()

        return await self._with_connection(read)

    async def transact(self, condition: Statement | None, *statements: Statement) -> bool:
        async def write(connection: Connection) -> bool:
            # No pipeline: the server would wait for the rest of one for ever, locks held.
            cursor, holds = connection.cursor(), True
            await cursor.execute("BEGIN")
            try:
                if condition:
                    holds = (await cursor.execute(_marked(condition[0]), condition[1])).rowcount > 0
                for sql, parameters in statements if holds else ():
                    await cursor.execute(_marked(sql), parameters)
            except Error:
                if not connection.closed:
                    await connection.rollback()
                raise
            await connection.commit()
            return holds

        # A write that was asked for must land, even if its caller is then cancelled.
        work = asyncio.create_task(self._with_connection(write))
        work.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(work)

    async def _read_checkpoints(self, method: str, **arguments: Any) -> Any:
        def read(connection: Connection) -> Any:
            saver = AsyncPostgresSaver(connection, serde=self._serde)
            return getattr(saver, f"a{method}")(**arguments)

        return await self._with_connection(read)

    async def checkpointer(self) -> Checkpointer:
        return self._saver

    async def scrub(self) -> None:
        """Autovacuum does it, and backups are the operator's."""

    def claim(self, run_id: str) -> AbstractAsyncContextManager[bool]:
        return self._claims.claim(run_id)

    async def close(self) -> None:
        await self._claims.close()
        await self._pool.close()


def _marked(sql: str) -> str:
    return sql.replace("?", "%s")


async def _set_up(connection: Connection) -> None:
    """Bring the schema up to date, one process at a time. Closing the connection unlocks."""
    info = connection.info
    if info.server_version < OLDEST_SERVER * 10_000:
        raise StoreError(f"moot needs Postgres {OLDEST_SERVER} or later. Upgrade the server.")
    if info.parameter_status("server_encoding") not in ("UTF8", "SQL_ASCII"):
        raise StoreError("The database can't hold all text. Create it with ENCODING 'UTF8'.")
    # Waiting inside Postgres would deadlock with LangGraph's CREATE INDEX CONCURRENTLY.
    while not (await (await connection.execute(_SCHEMA_LOCK)).fetchall())[0]["held"]:
        await asyncio.sleep(0.05)
    async with connection.transaction():
        await connection.execute(VERSION_TABLE)
        (current,) = await (await connection.execute(CURRENT_VERSION)).fetchall()
        for statement in upgrade_from(current["version"]):
            await connection.execute(statement)
    await AsyncPostgresSaver(connection).setup()
