"""What the store needs from a database, and the schema, in SQL that every one of them takes."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any, Protocol

from moot.errors import StoreError

if TYPE_CHECKING:
    from moot.runs.checkpoints import Checkpointer

Statement = tuple[str, Sequence[Any]]
Row = dict[str, Any]

VERSION_TABLE = "CREATE TABLE IF NOT EXISTS moot_format (version INTEGER NOT NULL)"
CURRENT_VERSION = "SELECT COALESCE(MAX(version), 0) AS version FROM moot_format"

# One entry for each format version. A released entry never changes: add another.
MIGRATIONS = [
    [
        """CREATE TABLE runs (
            id TEXT PRIMARY KEY,
            owner TEXT NOT NULL,
            created_at DOUBLE PRECISION NOT NULL,
            updated_at DOUBLE PRECISION NOT NULL,
            status TEXT NOT NULL,
            panel TEXT NOT NULL,
            question TEXT NOT NULL,
            position TEXT,
            detached INTEGER NOT NULL,
            idempotency_key TEXT,
            epoch INTEGER NOT NULL DEFAULT 0,
            attempts INTEGER NOT NULL DEFAULT 0,
            stamp TEXT NOT NULL,
            pending TEXT,
            UNIQUE (owner, idempotency_key)
        )""",
        "CREATE INDEX runs_by_age ON runs (created_at, id)",
        "CREATE INDEX runs_by_owner ON runs (owner, created_at, id)",
        "CREATE INDEX runs_unfinished ON runs (created_at) WHERE status = 'running'",
        """CREATE TABLE run_inputs (
            run_id TEXT PRIMARY KEY,
            plan TEXT NOT NULL,
            request TEXT NOT NULL
        )""",
        """CREATE TABLE run_events (
            run_id TEXT NOT NULL,
            seq INTEGER NOT NULL,
            type TEXT NOT NULL,
            data TEXT NOT NULL,
            PRIMARY KEY (run_id, seq)
        )""",
    ],
    # A run's checkpoints can be read only by the graph of their own format.
    [
        "ALTER TABLE runs ADD COLUMN format INTEGER NOT NULL DEFAULT 1",
        "ALTER TABLE run_events ADD COLUMN packed BYTEA",
        "ALTER TABLE runs ADD COLUMN decided_by TEXT",
        "ALTER TABLE runs ADD COLUMN follows TEXT",
        "CREATE INDEX runs_by_followed ON runs (follows) WHERE follows IS NOT NULL",
        "CREATE TABLE attachment_texts (digest TEXT PRIMARY KEY, text TEXT NOT NULL)",
        # Apart from the text, which SQLite would write anew with each change of the count.
        "CREATE TABLE attachment_uses (digest TEXT PRIMARY KEY, runs INTEGER NOT NULL)",
    ],
]
FORMAT = len(MIGRATIONS)


def upgrade_from(version: int) -> list[str]:
    """The statements that bring a store at `version` up to date."""
    if version > FORMAT:
        raise StoreError(
            f"The store has format {version}, and this moot reads up to {FORMAT}. Upgrade moot."
        )
    return [
        statement
        for number, migration in enumerate(MIGRATIONS[version:], version + 1)
        for statement in (*migration, f"INSERT INTO moot_format VALUES ({number})")
    ]


class Database(Protocol):
    """Statements mark their parameters with `?`. Faults are raised as `StoreError`."""

    location: str

    async def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]: ...

    async def transact(self, condition: Statement | None, *statements: Statement) -> bool:
        """Run all in one transaction if `condition` changes a row; say whether it did.

        If a connection is lost at the commit, all of it is sent again, and must do no harm.
        """

    async def checkpointer(self) -> "Checkpointer": ...

    async def scrub(self) -> None:
        """Remove what lingers of deleted rows, as far as that is ours to do."""

    def claim(self, run_id: str) -> AbstractAsyncContextManager[bool]:
        """Try for a lock on the run that ends with this process; yields whether it is held."""

    async def close(self) -> None: ...
