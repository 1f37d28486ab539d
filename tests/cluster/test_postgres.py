"""What only Postgres has: restarts, a password, and sessions that hold locks."""

import asyncio

import psycopg
import pytest

from moot.errors import RunConflictError, StoreError
from moot.runs import Runs
from moot.runs.postgres.server import PostgresServer
from tests.runs.scenes import calls, held_run, soon

pytestmark = pytest.mark.cluster


@pytest.fixture
def url(postgres, monkeypatch):
    monkeypatch.setenv("MOOT_DATABASE_URL", url := postgres.new_database())
    return url


@pytest.mark.parametrize("crash", [False, True])
async def test_a_reply_that_arrives_during_a_restart_is_kept(url, postgres, crash):
    async with Runs.open() as runs, Runs.open() as elsewhere:
        run_id, panel, held = await held_run(runs)
        following = asyncio.create_task(elsewhere.outcome(run_id))
        await asyncio.to_thread(postgres.stop, crash)
        held.go.set()
        await asyncio.sleep(0.5)
        await asyncio.to_thread(postgres.start)
        assert (await following).status == "decided"
        assert calls(panel) == 4  # Three drafts and the write-up.


async def test_a_claim_is_taken_again_after_a_restart(url, postgres):
    async with Runs.open() as runs, Runs.open() as elsewhere:
        run_id, panel, _ = await held_run(runs)
        await asyncio.to_thread(postgres.stop)
        await asyncio.to_thread(postgres.start)
        locks = "SELECT pid FROM pg_locks WHERE locktype = 'advisory'"
        await soon(lambda: elsewhere.store.database.query(locks))
        with pytest.raises(RunConflictError):
            await elsewhere.resume(run_id, plan=panel)


async def test_a_long_outage_leaves_the_run_resumable(url, postgres, monkeypatch):
    monkeypatch.setattr("moot.runs.postgres.server.PATIENCE_SECONDS", 0)
    async with Runs.open() as runs:
        run_id, panel, held = await held_run(runs)
        await asyncio.to_thread(postgres.stop)
        try:
            held.go.set()
            await soon(lambda: asyncio.sleep(0, runs.dispatcher.failure(run_id)))
        finally:
            await asyncio.to_thread(postgres.start)
        assert isinstance(runs.dispatcher.failure(run_id), StoreError)
    async with Runs.open() as runs:
        await runs.resume(run_id, plan=panel)
        assert (await runs.outcome(run_id)).status == "decided"
        assert calls(panel) == 5  # The reply that could not be stored is bought again.


async def test_a_process_frozen_inside_a_transaction_cannot_hold_a_run(url):
    async with Runs.open() as runs, await PostgresServer(url).connect() as frozen:
        run_id, _, _ = await held_run(runs)
        await PostgresServer.configure(frozen)
        await frozen.execute("BEGIN")
        await frozen.execute("UPDATE runs SET status = 'failed'")
        assert (await runs.cancel(run_id)).status == "cancelled"
        with pytest.raises(psycopg.Error):
            await frozen.commit()


@pytest.mark.parametrize(
    ("form", "code", "cause"),
    [
        ("postgresql://moot:sesame-open@{}/postgres", 1, "password authentication failed"),
        ("postgresql://moot:open@sesame@{}/postgres", 2, "percent-encoded"),
        ("postgresql://moot:sesame/sesame@{}/postgres", 2, "percent-encoded"),
        ("postgresql://moot:12/sesame@{}/postgres", 2, "percent-encoded"),
        ("postgresql://moot:sesame%zz@{}/postgres", 2, "percent-encoded"),
        ("mysql://moot:sesame@{}/postgres", 2, "must look like postgresql://"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(
    postgres, moot, monkeypatch, form, code, cause
):
    monkeypatch.setenv("MOOT_DATABASE_URL", form.format(f"127.0.0.1:{postgres.port}"))
    done = moot("runs")
    assert (done.returncode, done.stderr.count("\n")) == (code, 1)
    assert cause in done.stderr
    assert "sesame" not in done.stderr
