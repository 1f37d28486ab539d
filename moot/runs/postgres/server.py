"""How to reach the Postgres server, and how to speak of it without its password."""

import asyncio
import json
import re
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from psycopg import AsyncConnection, Error, OperationalError
from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import IdleInTransactionSessionTimeout
from psycopg.rows import DictRow, dict_row
from psycopg.types.json import set_json_dumps

from moot.errors import InputError, StoreError
from moot.text import one_line, redact, storable

T = TypeVar("T")
Connection = AsyncConnection[DictRow]

PATIENCE_SECONDS = 20
"""How long a statement waits for a server that is restarting."""
# A frozen process must not keep a run's row locked against the one that takes over.
_SESSION = "SET idle_in_transaction_session_timeout = '4s'"
_DEFAULTS = {
    "application_name": "moot",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 15_000,
}
_FIXES = {
    "53100": "Free some disk space on the server, then resume the run.",
    "25006": "Point MOOT_DATABASE_URL at the primary server.",
    "42501": "Give moot's role the right to create and write its tables.",
    "42P07": "Give moot a database or schema of its own.",
}
_ESCAPES = re.compile(r"\\(\\|u0000)")


class PostgresServer:
    def __init__(self, url: str) -> None:
        try:
            given = {name: str(value) for name, value in conninfo_to_dict(url).items()}
        except Error:
            given = {}  # The parser's own message quotes the URL.
        host, port, name = (given.get(part, "") for part in ("host", "port", "dbname"))
        # An unescaped `@` or `/` in the password moves the rest of it into these parts.
        if not given or "@" in host + name or not re.fullmatch(r"[\d,]*", port):
            raise InputError(
                "MOOT_DATABASE_URL must look like postgresql://user:password@host:5432/database, "
                "with any @ / ? # or % in the password percent-encoded."
            )
        self._password = given.get("password", "")
        self.location = f"postgresql://{host}{port and f':{port}'}/{name}"
        self.arguments: dict[str, Any] = {
            **_DEFAULTS,
            **given,
            "client_encoding": "UTF8",
            "autocommit": True,
            "row_factory": dict_row,
        }

    async def connect(self) -> Connection:
        return await Connection.connect(**self.arguments)

    @staticmethod
    async def configure(connection: Connection) -> None:
        set_json_dumps(_storable_json, connection)
        await connection.execute(_SESSION)

    def fault(self, error: Error) -> StoreError:
        # Lines after the first can quote a row.
        said = redact(str(error).partition("\n")[0], [self._password]).rstrip(".")
        fix = _FIXES.get(error.sqlstate or "", "Check that it is up, and MOOT_DATABASE_URL.")
        return StoreError(f"Can't use the store {self.location}: {one_line(said, 300)}. {fix}")

    async def patiently(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Try again while the fault is a lost connection, as it is during a restart."""
        deadline, wait = time.monotonic() + PATIENCE_SECONDS, 0.005
        while True:
            try:
                return await attempt()
            except Error as error:
                if not _is_lost_connection(error) or time.monotonic() > deadline:
                    raise self.fault(error) from None
            await asyncio.sleep(wait := min(2 * wait, 0.25))


def _is_lost_connection(error: Error) -> bool:
    if isinstance(error, OperationalError):
        return error.sqlstate is None or error.sqlstate.startswith(("08", "57P"))
    return isinstance(error, IdleInTransactionSessionTimeout)


def _storable_json(value: Any) -> str:
    """JSONB refuses a NUL even when it is escaped."""
    text = storable(json.dumps(value, ensure_ascii=False))
    return _ESCAPES.sub(lambda escape: "\ufffd" if escape[1] == "u0000" else escape[0], text)
