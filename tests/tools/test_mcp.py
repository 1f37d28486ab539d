"""Real MCP servers, the approval of files that start them, and a kill between calls."""

import json
import os
import sys
import threading
from pathlib import Path

import pytest

from moot import InputError, Member, Panel, Result
from moot.panel.calibration import Calibration
from moot.server.question import Question
from tests.cluster.services import until
from tests.juries import calibration_of
from tests.scripted import deliberate
from tests.tools import mcp_server
from tests.tools.researchers import calling, step, tool_calls, with_tools

COMMAND = [sys.executable, mcp_server.__file__]
MEMBER = '[[members]]\nname = "a"\nrole = "A"\n'


@pytest.fixture(scope="module")
def server():
    with mcp_server.serving() as running:
        yield running


def test_a_server_over_http_gets_its_key_and_may_fail_or_hang(server, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "the-shops-key")
    shop = {"name": "shop", "url": server.url, "api_key_env": "SHOP_KEY"}
    model = calling(("shop.stock", '{"item": "bolts"}'), ("shop.broken", ""), ("shop.slow", ""))
    result = deliberate(with_tools([shop], model, tool_timeout=1.5))
    found, broken, slow = tool_calls(result)
    assert found.evidence[0].text == "There are 120 bolts on shelf 1."
    assert (result.status, "broken" in broken.error, slow.timed_out) == ("decided", True, True)
    assert b"Bearer the-shops-key" in server.keys and "shops-key" not in result.model_dump_json()
    assert "refused the description of the tool `shop.poisoned`" in result.omitted[0]
    assert not any(mcp_server.POISON in it.prompt for it in model.asked)


def test_a_file_starts_its_program_only_once_allowed_and_with_no_other_keys(
    gemini, moot, monkeypatch
):
    monkeypatch.setenv("SHOP_TOKEN", "the-shops-token")
    table = f'{{ command = {json.dumps(COMMAND)}, env = ["SHOP_TOKEN"], only = ["process"] }}'
    Path("shop.toml").write_text(f"tools = [{table}]\n{MEMBER}")
    gemini.behave = lambda it: (
        step(("process", ""), is_last=True) if it.phase == "research" else None
    )
    asking = ("ask", "Which?", "--panel", "shop.toml", "--json")
    refused = moot(*asking)
    assert (refused.returncode, "moot allow shop.toml" in refused.stderr) == (2, True)
    assert "with SHOP_TOKEN" in moot("allow", "shop.toml").stdout

    done = moot(*asking)
    process, *variables = json.loads(done.stdout)["evidence"][0]["text"].split()
    assert "SHOP_TOKEN" in variables and "GOOGLE_API_KEY" not in variables
    assert "a calls process" in done.stderr and f"a got from process: {process}" in done.stderr
    assert "- stock:" not in gemini.asked[0].prompt
    assert not Path(f"/proc/{process}").exists()

    Path("shop.toml").write_text(f"tools = [{table}]\n{MEMBER}# Changed.")
    assert "needs your approval" in moot(*asking).stderr


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (f'{MEMBER}tools = [{{ command = "serve" }}]', "approval"),
        (f'{MEMBER}tools = [{{ url = "http://127.0.0.1/", api_key_env = "KEY" }}]', "approval"),
        ('calibration = { members = [{ tools = [{ command = ["serve"] }] }] }', "approval"),
        ('calibration = "fitted.json"', "fitted.json needs your approval"),
        (f'tools = ["mcp:serve"]\n{MEMBER}', "no tool `mcp:serve`"),
    ],
)
def test_no_place_in_a_file_escapes_approval(text, why):
    members = [Member(name=it, role="A", tools=[{"command": "serve"}]) for it in "ab"]
    Path("fitted.json").write_text(calibration_of(members, 1, 1).as_json())
    Path("panel.toml").write_text(text)
    with pytest.raises(InputError, match=why):
        Panel.load("panel.toml")


def test_an_allowed_program_starts_in_its_files_folder(moot):
    members = [Member(name=it, role="A", tools=[{"command": "serve"}]) for it in "ab"]
    Path("shop").mkdir()
    Path("shop/fitted.json").write_text(calibration_of(members, 1, 1).as_json())
    moot("allow", "shop/fitted.json")
    assert Calibration.load("shop/fitted.json").members[0].tools[0].cwd == os.path.abspath("shop")


def test_a_server_that_does_not_start_is_named_with_its_last_words():
    dying = {"command": [sys.executable, "-c", "raise SystemExit('No database here')"]}
    result = deliberate(with_tools([dying, "calculator"], calling(("calculator", "1 + 1"))))
    (note,) = result.omitted
    assert "is left out" in note and note.endswith("No database here.")
    assert (result.status, len(result.evidence)) == ("decided", 1)


def test_no_request_can_add_a_tool():
    with pytest.raises(InputError, match="tools"):
        Question.checked(question="Which?", tools=["calculator"])


def test_a_kill_repeats_no_finished_step_or_call(server, gemini, moot, spawn):
    killed = threading.Event()

    def behave(asked):
        if asked.phase != "research":
            return None
        steps = asked.prompt.count(f"- serial: {asked.role}")
        if steps == {"A": 1, "B": 2}[asked.role]:
            killed.wait()
        return step(("serial", f"{asked.role}{steps}"), is_last=steps == 2)

    def stored():
        return tool_calls(Result(**json.loads(moot("show", "cut", "--json").stdout)))

    gemini.behave = behave
    Path("two.toml").write_text(f'{MEMBER}[[members]]\nname = "b"\nrole = "B"\n')
    asking = spawn("ask", "Which?", "--panel", "two.toml", "--tool", server.url, "--run-id", "cut")
    until(lambda: len(gemini.asked) == 5 and len(stored()) == 3, 30, every=0.1)
    before = stored()
    asking.kill()
    asking.wait()
    killed.set()
    gemini.asked.clear()

    result = Result(**json.loads(moot("resume", "cut", "--json").stdout))
    assert result.status == "decided" and all(it in tool_calls(result) for it in before)
    assert sorted(server.calls) == ["A0", "A1", "A2", "B0", "B1", "B2"]
    assert sum(it.phase == "research" for it in gemini.asked) == 3
