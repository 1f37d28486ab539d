"""`moot batch` stops and goes on, here or on a server."""

import asyncio
import json
import random
import time
from pathlib import Path

import pytest

from moot import estimate_batch
from moot.runs import pool
from tests.batch.test_tables import csv_rows
from tests.interfaces.test_costs import DEAREST, MODEL, bill
from tests.server.conftest import serve  # noqa: F401
from tests.standin import gemini_error

COMMAND = (
    "batch",
    "in.csv",
    "--question=Urgent? {text}",
    "--option=Yes",
    "--option=No",
    "--output=out.csv",
)


def tickets(count):
    Path("in.csv").write_text("\n".join(["text", *(f"Ticket {n}." for n in range(count))]))


def column(name):
    header, *rows = csv_rows("out.csv")
    return [row[header.index(name)] for row in rows]


@pytest.mark.parametrize("is_remote", [False, True])
def test_at_the_cap_it_writes_what_it_has_and_then_buys_the_rest(moot, gemini, serve, is_remote):  # noqa: F811
    tickets(8)
    charges = bill(gemini, 9000)
    command = (*COMMAND, f"--server={serve(model=DEAREST).url}" if is_remote else MODEL)
    assert moot(*command, "--max-cost=1").returncode == 2 and not Path("out.csv").exists()
    stopped = moot(*command)
    assert stopped.returncode == 1 and "Stopped at the cap" in stopped.stderr
    assert 4 < sum(charges) <= 5
    done = column("status").count("decided")
    assert 0 < done < 8 and set(column("status")) == {"decided", "pending"}
    assert json.loads(moot(*command, "--dry-run", "--json").stdout)["calls"] <= 4 * (8 - done)
    report = json.loads(moot(*command, "--json").stdout)
    assert report["statuses"] == {"decided": 8} and len([it for it in charges if it > 0.45]) == 16
    assert report["cost"] == pytest.approx(sum(charges)) == sum(map(float, column("cost")))
    assert "Every answer is stored" in moot(*command).stderr
    assert (
        column("run_id")[0] in moot("show", column("run_id")[0], *command[-1:] * is_remote).stdout
    )


def test_the_cap_holds_with_many_in_flight_when_every_request_takes_all_it_may(moot, gemini):
    tickets(30)
    charges = bill(gemini, None)
    assert moot(*COMMAND, MODEL, "--max-cost=20").returncode == 1
    assert 15 < sum(charges) <= 20


def test_after_a_kill_only_what_is_missing_is_bought(moot, gemini, spawn):
    tickets(4)
    gemini.behave = lambda asked: gemini.hang() if "Ticket 3" in asked.prompt else None
    process, deadline = spawn(*COMMAND, "--concurrency=1"), time.monotonic() + 60
    while len(gemini.asked) < 8 and time.monotonic() < deadline:
        time.sleep(0.02)
    process.kill()
    process.wait()
    gemini.behave, gemini.asked = (lambda _: None), []
    assert (
        estimate_batch("in.csv", "out.csv", question="Urgent? {text}", options=["Yes", "No"]).calls
        == 4
    )
    assert moot(*COMMAND).returncode == 0
    assert ["Ticket 3" in it.prompt for it in gemini.asked] == [True, True]
    assert sorted(it.name for it in Path().glob("*.*")) == ["in.csv", "out.csv"]


def test_a_failed_row_stops_nothing_else_but_a_bad_key_does(moot, gemini, monkeypatch):
    tickets(8)
    monkeypatch.setattr("moot.batch.deciding.LOSSES_TO_STOP", 2)
    refusal = gemini_error(400, "API key not valid.")
    gemini.behave = lambda _: refusal
    stopped = moot(*COMMAND, "--concurrency=1")
    assert stopped.returncode == 1 and "API key not valid" in stopped.stderr
    assert column("status") == ["failed"] * 2 + ["pending"] * 6
    gemini.behave = lambda it: (
        refusal if "Ticket 0" in it.prompt or "Ticket 1" in it.prompt else None
    )
    assert moot(*COMMAND, "--concurrency=1").returncode == 1
    assert column("status") == ["failed"] * 2 + ["decided"] * 6


def test_a_required_option_gets_a_column_and_the_exit_code(moot, gemini):
    tickets(2)
    gemini.behave = lambda asked: {"position": "No" if "Ticket 1" in asked.prompt else "Yes"}
    assert moot(*COMMAND, "--require=Yes").returncode == 6
    assert column("met") == ["true", "false"]


def test_a_typed_answer_gets_a_column(moot, gemini):
    tickets(1)
    gemini.behave = lambda _: {"position": 7}
    done = moot("batch", "in.csv", "--question=Hours? {text}", "--type=number", "--output=out.csv")
    assert done.returncode == 0, done.stdout
    assert [*map(float, column("value"))] == [7]


async def test_rows_come_in_order_with_few_in_flight_and_few_held(monkeypatch):
    monkeypatch.setattr(pool, "ROUNDS_AHEAD", 4)
    draw, begun, ended, taken = random.Random(0), [], [], []

    async def work(number):
        begun.append(number)
        assert len(begun) - len(ended) <= 3 and len(begun) - len(taken) <= 12
        for _ in range(draw.choice([0, 1, 200])):
            await asyncio.sleep(0)
        ended.append(number)
        return number

    async for number in pool.in_order(work, range(100), 3):
        taken.append(number)
    assert taken == list(range(100)) != ended
