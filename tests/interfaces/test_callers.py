"""The ways in which programs and shells call moot."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

from moot import ask
from tests.standin import split_by_role

FORKING = """
import multiprocessing, moot

def status(question):
    return moot.ask(question, panel="validated").status

first = status("Before?")
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(first, *pool.map_async(status, ["One?", "Two?"]).get(30), status("After?"))
"""


def test_a_forked_child_and_its_parent_can_both_ask(gemini):
    printed = subprocess.check_output([sys.executable, "-c", FORKING], text=True, timeout=90)
    assert printed.split() == ["decided"] * 4


def test_an_async_on_event_is_awaited(gemini):
    seen = []

    async def note(event):
        await asyncio.sleep(0)
        seen.append(event["type"])

    ask("Q", panel="validated", on_event=note)
    assert (seen[0], seen[-1]) == ("started", "result")


def test_chat_goes_on_after_a_line_that_is_too_long(spawn, gemini):
    process = spawn("chat", "--panel", "validated", stdin=subprocess.PIPE)
    output, notes = process.communicate("a" * 100_001 + "\nTrams or buses?\n")
    assert (process.returncode, output.count("Decision:")) == (0, 1) and "100,000" in notes


def test_erasing_by_age_spares_a_paused_run_unless_asked(moot, gemini):
    ask("Q", panel="validated")
    gemini.behave = split_by_role
    assert ask("Q", panel="product", ask_me=True).status == "paused"
    done = moot("erase", "--older-than=0s")
    assert done.stdout == "Erased 1 run.\n" and "--unfinished" in done.stderr
    assert "paused" in moot("runs").stdout
    assert moot("erase", "--older-than=0s", "--unfinished").stdout == "Erased 1 run.\n"


def test_files_get_utf_8_and_no_terminal_escapes(spawn, gemini):
    gemini.behave = lambda asked: {"main_response": "x ≈ 3 \x1b]0;title\x07"}
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    with open("record.md", "wb") as record:
        spawn("flow", "Build it", "--out", "out", stdout=record, env=windows).communicate()
    deliverables = list(Path("out").iterdir())
    assert deliverables
    for file in (Path("record.md"), *deliverables):
        assert "x ≈ 3" in file.read_text("utf-8") and b"\x1b" not in file.read_bytes()
