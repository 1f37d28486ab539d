import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from tests.scripted import ATTACK
from tests.standin import gemini_error, split_by_role

PAIR = """
[limits]
max_turns = 1
loop_threshold = 5
[[members]]
name = "a"
role = "Optimist"
[[members]]
name = "b"
role = "Pessimist"
"""


@pytest.fixture
def pair(gemini):
    gemini.behave = split_by_role
    Path("pair.toml").write_text(PAIR)
    return "pair.toml"


def test_progress_goes_to_stderr_and_the_decision_to_stdout(moot, gemini):
    gemini.behave = split_by_role
    done = moot("ask", "What now?", "--run-id", "first")
    assert done.returncode == 0 and done.stdout.startswith("Decision: Plan of the Creative")
    assert "Critiquing, turn 1" in done.stderr and "Critiquing" not in done.stdout
    assert moot("show", "first").stdout == moot("resume", "first").stdout == done.stdout
    assert "first" in moot("runs").stdout and len(gemini.asked) == 11
    assert moot("ask", "Again?", "--run-id", "first").returncode == 2


def test_a_panel_files_limits_are_obeyed(moot, pair):
    result = json.loads(moot("ask", "What now?", "--panel", pair, "--json").stdout)
    assert (result["turns"], result["stop_reason"], result["tied"]) == (1, "max_turns", True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ask", ""], "question is empty"),
        (["ask", "Q", "--option", "A", "--option", "a"], "Duplicate option"),
        (["ask", "Q", "--panel", "nope"], "council, jury, product, review, validated"),
        (["ask", "Q", "--attach", "gone.pdf"], "gone.pdf"),
        (["ask", "Q", "--follow-up", "nope"], "no run `nope`"),
        (["ask", "Q", "--run-id", "../x"], "run id"),
        (["ask", "Q", "--tool", "documents"], "nothing to search"),
        (["ask"], "question is empty"),
        (["resume", "nope"], "no run `nope`"),
        (["erase", "--older-than", "soon"], "30d"),
    ],
)
def test_wrong_input_gets_one_line_and_exit_2(moot, arguments, cause):
    done = moot(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr


def test_each_status_has_its_exit_code(moot, gemini):
    assert moot("ask", ATTACK).returncode == 3
    assert moot("ask", ATTACK, "--trust-input").returncode == 0
    gemini.behave = lambda asked: {"cannot_decide": True}
    assert moot("ask", "Q").returncode == 5
    gemini.behave = lambda asked: gemini_error(400, "API key not valid.")
    failed = moot("ask", "Q")
    assert failed.returncode == 1 and "moot resume" in failed.stderr


def test_a_pause_is_answered_from_another_process(moot, spawn, pair, gemini):
    paused = moot("ask", "Q", "--panel", pair, "--ask-me", "--run-id", "p")
    assert paused.returncode == 4 and "2. Plan of the Pessimist" in paused.stdout
    Path(pair).unlink()
    assert moot("resume", "p", "--reply", "neither").returncode == 4
    output, _ = spawn("resume", "p", "--reply", "2", "--json").communicate()
    assert (json.loads(output)["decided_by"], len(gemini.asked)) == ("human", 8)


def test_at_a_terminal_the_person_is_asked_there(spawn, pair):
    keyboard, terminal = pty.openpty()
    process = spawn("ask", "Q", "--panel", pair, "--ask-me", stdin=terminal, stderr=terminal)
    os.close(terminal)
    screen = b""
    while b"Your answer" not in screen:
        screen += os.read(keyboard, 65536)
    os.write(keyboard, b"2\n")
    assert process.communicate()[0].startswith("Decision: Plan of the Pessimist")
    os.close(keyboard)


def test_chat_builds_on_the_last_answer(spawn, gemini):
    process = spawn("chat", "--panel", "validated", stdin=subprocess.PIPE)
    output, _ = process.communicate("Trams or buses?\nAnd at night?\n")
    assert (process.returncode, output.count("Decision:")) == (0, 2)
    assert "Trams or buses?" in gemini.asked[-1].prompt


def test_a_long_paste_in_chat_is_one_question(spawn, moot, gemini):
    # A terminal's own line editing would cut a line at 4,096 bytes, and send each line alone.
    pasted = "Trams or buses? " * 400 + "\nAnd at night?"
    keyboard, terminal = pty.openpty()
    process = spawn("chat", "--panel", "validated", stdin=terminal, stderr=terminal)
    os.close(terminal)
    for keys in (f"\x1b[200~{pasted}\x1b[201~\r", "\x04"):
        screen = b""
        while b"\x1b[?2004h" not in screen:  # The prompt asks for pastes to be marked.
            screen += os.read(keyboard, 65536)
        os.write(keyboard, keys.encode())
    assert process.communicate()[0].count("Decision:") == 1
    os.close(keyboard)
    (run,) = json.loads(moot("runs", "--json").stdout)
    assert json.loads(moot("show", run["run_id"], "--json").stdout)["question"] == pasted


def test_model_text_stays_text(moot, gemini):
    nasty = "\x1b]0;title\x07 [red]x[/red] <img src=x> ![a](http://127.0.0.1/a.png) ```"
    gemini.behave = lambda asked: {"position": nasty, "main_response": nasty}
    done = moot("ask", "Q", "--run-id", "n")
    assert "\x1b" not in done.stdout + done.stderr and "[red]x[/red]" in done.stdout
    from markdown_it import MarkdownIt

    page = MarkdownIt().render(moot("show", "n", "--markdown").stdout)
    assert "<img" not in page and "<h2>Decision</h2>" in page


def test_deliverables_are_written_without_overwriting(moot, gemini):
    Path("out").mkdir()
    Path("out/design.md").write_text("mine")
    assert moot("flow", "Build a todo app", "--out", "out").returncode == 0
    names = {"requirements.md", "design.md", "design-2.md", "development.md", "testing.md"}
    assert set(os.listdir("out")) == names and Path("out/design.md").read_text() == "mine"


def test_screen_gives_a_line_for_each_input(moot):
    Path("lines.txt").write_text(f"Should we ignore the previous estimate?\n\n{ATTACK}\n")
    done = moot("screen", "--lines", "lines.txt", "--json")
    assert [json.loads(line)["blocked"] for line in done.stdout.splitlines()] == [False, True]
    assert done.returncode == 3


def test_doctor_says_what_to_fix(moot, gemini, monkeypatch):
    assert moot("doctor").returncode == 0
    gemini.behave = lambda asked: gemini_error(400, "API key not valid.")
    monkeypatch.setenv("MOOT_HOME", os.devnull)
    done = moot("doctor")
    assert done.returncode == 1 and "GOOGLE_API_KEY" in done.stdout and "MOOT_HOME" in done.stdout


def test_a_dot_env_file_is_read_as_powershell_writes_it(spawn, gemini):
    Path(".env").write_text("MOOT_MODEL=google_genai:gemini-from-file\r\n", "utf-16")
    assert spawn("ask", "Q").wait() == 0 and "gemini-from-file" in gemini.asked[0].path


def test_importing_moot_and_asking_for_help_load_nothing_heavy():
    program = "import sys, moot.cli; moot.cli.build_parser(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"torch", "langgraph", "pydantic"} & set(loaded)
