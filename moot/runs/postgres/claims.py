"""Claims on runs, as advisory locks that one connection holds for the whole process."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from psycopg import Error

from moot.runs.postgres.server import Connection, PostgresServer

PING_SECONDS = 0.5
# The server ends the session of a process that froze or lost its network, and so its claims.
_SESSION = "SET idle_session_timeout = '15s'"
_LOCK = "SELECT pg_try_advisory_lock(hashtextextended(%s, 0)) AS held"
_UNLOCK = "SELECT pg_advisory_unlock(hashtextextended(%s, 0))"


class Claims:
    """A restart of the server drops the locks, so they are taken again on reconnecting.

    If another process is quicker, it takes the run over, and the run's epoch stops this one.
    """

    def __init__(self, server: PostgresServer) -> None:
        self._server = server
        self._connection: Connection | None = None
        self._using = asyncio.Lock()
        self._wanted: set[str] = set()
        self._locked: set[str] = set()
        self._keeper: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def claim(self, run_id: str) -> AsyncIterator[bool]:
        if run_id in self._wanted:  # Postgres would grant a session its own lock again.
            yield False
            return
        self._wanted.add(run_id)
        if self._keeper is None or self._keeper.done():
            self._keeper = asyncio.create_task(self._keep())
        try:
            await self._server.patiently(self._settle)
            if held := run_id in self._locked:
                yield True
        finally:
            self._wanted.remove(run_id)
            if run_id in self._locked:
                await self._try_settling()
        if not held:
            yield False

    async def _keep(self) -> None:
        while self._wanted or self._locked:
            await asyncio.sleep(PING_SECONDS)
            await self._try_settling(ping=True)

    async def _try_settling(self, ping: bool = False) -> None:
        with suppress(Error):
            await self._settle(ping)

    async def _settle(self, ping: bool = False) -> None:
        """Make the session's locks those that are wanted."""
        # Shielded: a statement that is cancelled half-way leaves it unknown what is locked.
        work = asyncio.create_task(self._lock_and_unlock(ping))
        work.add_done_callback(lambda done: done.cancelled() or done.exception())
        await asyncio.shield(work)

    async def _lock_and_unlock(self, ping: bool) -> None:
        async with self._using:
            if not (self._wanted or self._locked):
                return
            try:
                if not self._connection:
                    self._connection = await self._server.connect()
                    await self._connection.execute(_SESSION)
                elif ping:
                    await self._connection.execute("SELECT 1")
                for run_id in self._locked - self._wanted:
                    self._locked.remove(run_id)
                    await self._connection.execute(_UNLOCK, (run_id,))
                for run_id in self._wanted - self._locked:
                    cursor = await self._connection.execute(_LOCK, (run_id,))
                    if (await cursor.fetchall())[0]["held"]:
                        self._locked.add(run_id)
            except Error:
                await self._disconnect()
                raise

    async def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        self._locked.clear()
        if connection:
            await connection.close()

    async def close(self) -> None:
        if self._keeper:
            self._keeper.cancel()
        async with self._using:
            await self._disconnect()
