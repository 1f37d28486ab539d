import asyncio
import itertools
import os
import sqlite3
import stat

import pytest

from moot import Panel
from moot.errors import StoreError
from moot.runs import Runs
from moot.runs import database as schema
from tests.runs.scenes import held_run, paused_run, question, rows, stored_bytes
from tests.scripted import panel_of, says
from tests.standin import gemini_error


async def test_stored_bytes_grow_linearly_with_turns(runs):
    numbers = itertools.count()

    def restless(asked):
        return {"position": f"Plan {next(numbers)}", "main_response": "word " * 400}

    sizes = []
    for turns in (2, 6, 10):
        members = [says(analyze=restless, synthesize=restless) for _ in range(2)]
        panel = panel_of(*members, max_turns=turns, decision_required_after=turns)
        run_id = await runs.start(panel, question())
        assert (await runs.outcome(run_id)).turns == turns
        sizes.append(len(await stored_bytes(runs)))
        await runs.delete(run_id)
    assert sizes[2] - sizes[1] < 1.05 * (sizes[1] - sizes[0])


async def test_a_run_that_has_ended_keeps_its_events_and_ids_in_little_room(runs, elsewhere):
    run_id, _, held = await held_run(runs)
    before = await elsewhere.store.events(run_id)
    assert (await rows(runs))["checkpoints"]
    held.go.set()
    result, after = await runs.outcome(run_id), await elsewhere.store.events(run_id)
    assert after[: len(before)] == before and after[-1].data["result"] == result.model_dump()
    assert [it.id for it in after] == list(range(1, len(after) + 1))
    assert [it async for it in elsewhere.events(run_id, len(before))] == after[len(before) :]
    tables = await rows(runs)
    (packed,) = tables["run_events"]
    assert not tables["checkpoints"] and len(packed["packed"]) < len(after[-1].json) / 2


async def test_no_key_is_stored_even_when_a_provider_quotes_it(runs, gemini, monkeypatch):
    monkeypatch.setenv("GOOGLE_API_KEY", key := "a-very-secret-key")
    gemini.behave = lambda asked: gemini_error(400, f"Bad {key}") if "Risk" in asked.role else None
    result = await runs.outcome(await runs.start(Panel.load("council"), question("Ship it?")))
    assert "Bad" in result.absent[0].reason
    stored = await stored_bytes(runs)
    assert b"Ship it?" in stored
    assert key.encode() not in stored
    assert b"of-the-database" not in stored


async def test_odd_and_large_text_survives_a_pause(runs, elsewhere):
    odd = "nul \0, lone \ud800, \\u0000, 100% ? %s, 決定 🎉"
    written = {"position": "A", "main_response": odd.replace("\ud800", "")}
    panel = panel_of(says(analyze=written, synthesize=written), "B")
    panel = panel.model_copy(update={"name": "panel\0"})
    attachment = {"name": odd, "text": odd + os.urandom(500_000).hex(" ", 4)}
    asked = question(odd, attachments=[attachment], ask_me=True)
    run_id = await runs.start(panel, asked)
    assert (await runs.outcome(run_id)).status == "paused"
    seen = await elsewhere.resume(run_id, reply="A", plan=panel)
    result = await elsewhere.outcome(run_id, after=seen)
    assert result.question == "nul \ufffd, lone \ufffd, \\u0000, 100% ? %s, 決定 🎉"
    assert result.answer.endswith("\\u0000, 100% ? %s, 決定 🎉")


async def test_processes_may_set_up_the_schema_together(database, spawn):
    starting = [spawn("runs") for _ in range(2)]

    async def version():
        async with Runs.open() as runs:
            return await runs.store.database.query("SELECT version FROM moot_format")

    expected = [{"version": n + 1} for n in range(len(schema.MIGRATIONS))]
    assert await asyncio.gather(*(version() for _ in range(6))) == [expected] * 6
    assert [process.wait() for process in starting] == [0, 0]


async def test_an_older_store_is_upgraded_and_a_newer_one_refused(database, monkeypatch):
    async with Runs.open() as runs:
        run_id, panel = await paused_run(runs)
    with monkeypatch.context() as later:
        later.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, ["ALTER TABLE runs ADD x TEXT"]])
        async with Runs.open() as runs:
            assert "x" in await runs.store.run(run_id)
            seen = await runs.resume(run_id, reply="A", plan=panel)
            assert (await runs.outcome(run_id, after=seen)).status == "decided"
    with pytest.raises(StoreError, match="Upgrade moot"):
        async with Runs.open():
            pass


async def test_a_given_home_overrides_the_settings(tmp_path, monkeypatch):
    for name in ("MOOT_DATABASE_URL", "MOOT_TEMPORAL_ADDRESS"):
        monkeypatch.setenv(name, "not/usable")
    async with Runs.open(home=tmp_path / "own") as runs:
        assert (await runs.outcome(await runs.start(panel_of("A"), question()))).position == "A"
    assert (tmp_path / "own" / "moot.db").exists()


def files_in(home):
    return [path for path in home.rglob("*") if path.is_file()]


async def test_files_are_for_their_owner_only(home):
    umask = os.umask(0)
    try:
        async with Runs.open() as runs, runs.store.database.claim("a-run"):
            await runs.outcome(await runs.start(panel_of("A"), question()))
            modes = {it.name: stat.S_IMODE(it.stat().st_mode) for it in [home, *home.rglob("*")]}
    finally:
        os.umask(umask)
    assert {"moot.db", "moot.db-wal", "locks"} <= modes.keys()
    assert set(modes.values()) == {0o700, 0o600}


async def test_an_erased_question_is_in_no_file_even_while_the_store_is_open(home):
    async with Runs.open() as runs:
        run_id = await runs.start(panel_of("A", "B"), question("Acquire Initech?"))
        await runs.outcome(run_id)
        assert any(b"Initech" in path.read_bytes() for path in files_in(home))
        await runs.delete(run_id)
        assert not any(b"Initech" in path.read_bytes() for path in files_in(home))


def test_a_damaged_file_is_named_and_left_as_it_is(moot, home):
    home.mkdir()
    (home / "moot.db").write_bytes(junk := b"not a database" * 100)
    done = moot("runs")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "moot.db" in done.stderr
    assert "backup" in done.stderr
    assert (home / "moot.db").read_bytes() == junk


async def test_a_locked_file_is_named(home, monkeypatch):
    monkeypatch.setattr("moot.runs.sqlite.BUSY_SECONDS", 0.05)
    async with Runs.open() as runs:
        holder = sqlite3.connect(home / "moot.db")
        holder.execute("BEGIN IMMEDIATE")
        with pytest.raises(StoreError, match=r"locked\. Close the program"):
            await runs.start(panel_of("A"), question())
        holder.close()


def test_workers_need_a_shared_database(moot, monkeypatch):
    assert "MOOT_TEMPORAL_ADDRESS" in moot("worker").stderr
    monkeypatch.setenv("MOOT_TEMPORAL_ADDRESS", "127.0.0.1:1")
    done = moot("runs")
    assert (done.returncode, "Set MOOT_DATABASE_URL" in done.stderr) == (2, True)
