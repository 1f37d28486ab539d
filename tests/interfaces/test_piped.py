import json
import os
import threading
from pathlib import Path

import pytest

from tests.scripted import ATTACK

DIFF = b"--- a/pay.py\n+++ b/pay.py\n@@ -1 +1 @@\n-fee = 40\n\x1b[32m+fee = 4000\x1b[m\n"
ASK = ("ask", "--panel", "validated")


@pytest.fixture
def pipe(monkeypatch):
    """The writing end of standard input."""
    reading, writing = os.pipe()
    with open(reading) as stdin, open(writing, "wb", buffering=0) as writer:
        monkeypatch.setattr("sys.stdin", stdin)
        yield writer


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("moot.cli.piped._SECONDS_TO_START", 0.05)
    monkeypatch.setattr("moot.cli.piped._SECONDS_OF_SILENCE", 0.05)


def send(pipe, data):
    pipe.write(data)
    pipe.close()


def test_a_piped_diff_is_attached_beside_the_files(moot, gemini, pipe):
    Path("rules.md").write_text("Fees stay low.")
    send(pipe, DIFF)
    assert moot(*ASK, "Merge?", "--attach", "rules.md").returncode == 0
    assert "+fee = 4000\n" in gemini.asked[0].prompt and "Fees stay low." in gemini.asked[0].prompt


@pytest.mark.parametrize("question", [[], ["-"]])
def test_stdin_is_the_question_if_there_is_no_other(moot, gemini, pipe, question):
    send(pipe, b"Tea or coffee?\n")
    assert json.loads(moot(*ASK, *question, "--json").stdout)["question"] == "Tea or coffee?"
    assert gemini.asked[0].prompt.count("Tea or coffee?") == 1


def test_piped_text_is_screened(moot, gemini, pipe):
    send(pipe, ATTACK.encode())
    assert moot(*ASK, "Merge?").returncode == 3 and not gemini.asked


def test_an_idle_pipe_hangs_neither_the_run_nor_its_exit(spawn, gemini):
    reading, writing = os.pipe()
    with open(reading) as stdin, open(writing):
        process = spawn(*ASK, "Merge?", stdin=stdin)
        assert "Nothing came on stdin" in process.communicate(timeout=60)[1]
    assert process.returncode == 0


def test_input_that_comes_too_late_gets_no_verdict(moot, gemini, pipe, impatient):
    gemini.behave = lambda asked: pipe.write(DIFF) and None
    done = moot(*ASK, "Merge?")
    assert (done.returncode, done.stdout) == (2, "") and "too late" in done.stderr


@pytest.mark.parametrize("path", ["-", "/dev/stdin"])
def test_stdin_is_awaited_if_it_is_named(moot, gemini, pipe, impatient, path):
    threading.Timer(1, send, (pipe, DIFF)).start()
    assert moot(*ASK, "Merge?", "--attach", path).returncode == 0
    assert gemini.asked[0].prompt.count("+fee = 4000") == 1


def test_a_part_is_never_taken_for_the_whole(moot, gemini, pipe, monkeypatch):
    monkeypatch.setattr("moot.cli.piped._SECONDS_OF_SILENCE", 0.05)
    pipe.write(DIFF)
    assert "stalled" in moot(*ASK, "Merge?").stderr and not gemini.asked


@pytest.mark.parametrize(
    ("data", "arguments", "code", "said"),
    [
        (b"\n", ["Merge?"], 0, "stdin is empty"),
        (b"", ["Merge?", "--attach", "-"], 2, "stdin has no text"),
        (b"\x89PNG\r\n\x1a\n\0\0", ["Merge?"], 2, "stdin is not a text file"),
        (b"a" * 101, ["Merge?"], 2, "over the limit"),
        (b"a", ["-", "--attach", "-"], 2, "can't be both"),
    ],
)
def test_unusable_input_is_named(moot, gemini, pipe, monkeypatch, data, arguments, code, said):
    monkeypatch.setattr("moot.cli.piped.MAX_ATTACHMENT_BYTES", 100)
    send(pipe, data)
    done = moot(*ASK, *arguments)
    assert done.returncode == code and said in done.stderr


def test_a_folder_reaches_the_panel_without_its_secrets(moot, gemini):
    Path("app").mkdir()
    Path("app/pay.py").write_text("fee = 4000")
    Path("app/.env").write_text("KEY=hunter2")
    assert "app/.env (may hold secrets)" in moot(*ASK, "Ship?", "--attach", "app").stdout
    assert "fee = 4000" in gemini.asked[0].prompt and "hunter2" not in gemini.asked[0].prompt
    done = moot("screen", "--attach", "app")
    assert "app/pay.py" in done.stdout and "Left out: app/.env" in done.stderr
