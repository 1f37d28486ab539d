"""Estimates, and caps that hold for one run and for a job of many."""

import json
from pathlib import Path

import pytest

import moot as library
from moot.cli import costs
from tests.a2a.agents import message, post
from tests.mcp.test_tools import call, in_process
from tests.server.conftest import serve  # noqa: F401
from tests.standin import Raw, gemini_reply, split_by_role

# It has no known price, so it counts as dearer than any vendor's leading model.
DEAREST = "google_genai:unheard-of"
MODEL = f"--model={DEAREST}"


@pytest.fixture(autouse=True)
def quiz(home):
    rows = [f"Is {n} even?,Yes|No,{'No' if n % 2 else 'Yes'}" for n in range(4)]
    Path("quiz.csv").write_text("\n".join(["question,options,answer", *rows]))


def bill(gemini, tokens):
    """Each reply takes so many tokens, or is cut off where its request says. Gives the charges."""
    charges = []

    def behave(asked):
        most = asked.request["generationConfig"].get("maxOutputTokens", 65_536)
        fields = asked.reply(**split_by_role(asked) or {})
        body = gemini_reply(
            json.dumps(fields), "MAX_TOKENS" if tokens and tokens > most else "STOP"
        )
        sent, written = len(asked.prompt) // 4, min(tokens or most, most)
        body["usageMetadata"] = {"promptTokenCount": sent, "candidatesTokenCount": written}
        charges.append((10 * sent + 50 * written) / 1e6)
        return Raw(200, body)

    gemini.behave = behave
    return charges


@pytest.mark.parametrize(
    "command",
    [
        ["ask", "Which?"],
        ["flow", "Build it"],
        ["eval", "quiz.csv", "--limit=1"],
        ["eval", "--guard"],
    ],
    ids=" ".join,
)
def test_no_command_passes_its_cap_when_every_request_takes_all_it_may(moot, gemini, command):
    charges = bill(gemini, None)
    done = moot(*command, MODEL)
    assert 2 < sum(charges) <= 5, done.stderr


def test_an_ordinary_run_on_the_dearest_models_is_not_starved(moot, gemini):
    charges = bill(gemini, 4000)
    result = json.loads(moot("ask", "Which?", MODEL, "--json").stdout)
    assert (result["stop_reason"], result["absent"], len(charges)) == ("agreement", [], 11)
    assert result["usage"]["cost"] == pytest.approx(sum(charges))


def test_a_job_stops_at_its_cap_and_goes_on_to_the_same_answers(moot, gemini):
    command = ("eval", "--guard", "quiz.csv", MODEL, "--json")
    charges = bill(gemini, 9000)
    stopped = moot(*command, "--max-cost=2")
    assert (stopped.returncode, stopped.stdout) == (1, "")
    assert "Stopped at the cap" in stopped.stderr and 1.5 < sum(charges) <= 2
    assert json.loads(moot(*command, "--dry-run").stdout)["calls"] == 4
    report = json.loads(moot(*command).stdout)
    assert [it["review"]["rating"] for it in report["scenarios"]] == [5] * 4
    assert len([it for it in charges if it > 0.45]) == 8


def test_a_run_that_stops_at_its_cap_keeps_its_replies_and_resumes(serve, gemini):  # noqa: F811
    charges, server = bill(gemini, 4000), serve(model=DEAREST)
    asked = {"question": "Which?", "max_cost": 1.5, "stop_at_max_cost": True, "run_id": "r"}
    server.post("/runs", json=asked, headers={"Accept": "text/event-stream"})
    result = server.get("/runs/r").json()
    assert (result["status"], result["stop_reason"], len(charges)) == ("failed", "max_cost", 5)
    server.post("/runs/r/resume", json={"max_cost": 5})
    server.get("/runs/r/events")
    assert (server.get("/runs/r").json()["stop_reason"], len(charges)) == ("agreement", 11)


@pytest.mark.parametrize("command", [["ask", "Which?"], ["eval", "quiz.csv", "--limit=1"]])
def test_over_the_cap_it_refuses_unless_a_person_agrees(moot, gemini, monkeypatch, command):
    refused = moot(*command, MODEL, "--max-cost=0.05")
    assert refused.returncode == 2 and "Expect about $" in refused.stderr
    replies = ["", "y"]

    async def typed(_):
        return replies.pop(0)

    monkeypatch.setattr(costs, "is_interactive", lambda: True)
    monkeypatch.setattr(costs, "read_line", typed)
    assert (moot(*command, MODEL, "--max-cost=0.05").returncode, gemini.asked) == (2, [])
    assert moot(*command, MODEL, "--max-cost=0.05").returncode == 0


def test_a_dry_run_is_the_same_everywhere_and_buys_nothing(moot, serve, gemini):  # noqa: F811
    server, expected = serve(), library.estimate("Which?").model_dump()
    assert expected["calls"] == 11 and expected["cost"] > 0
    for where in ([], ["--server", server.url]):
        assert json.loads(moot("ask", "Which?", "--dry-run", "--json", *where).stdout) == expected
        flow = json.loads(moot("flow", "Build", "--dry-run", "--json", *where).stdout)
        assert flow == library.estimate_flow("Build").model_dump()
    assert server.post("/estimate", json={"question": "Which?"}).json() == expected
    asked = message("Which?", {"data": {"dry_run": True}})
    reply = post(f"{server.url}/a2a", "SendMessage", {"message": asked}).json()
    assert reply["result"]["message"]["parts"][1]["data"] == expected
    assert "over the cap" in moot("ask", "Which?", "--dry-run", "--max-cost=0.001").stdout
    assert (gemini.asked, server.get("/runs").json()) == ([], [])


async def test_a_dry_run_over_mcp(gemini):
    async with in_process() as client:
        assert (await call(client, "estimate_cost", question="Which?", brief=True))["calls"] == 10
    assert gemini.asked == []


def test_a_job_on_a_server_holds_to_its_cap_too(moot, serve, gemini):  # noqa: F811
    charges, server = bill(gemini, 9000), serve(model=DEAREST)
    command = ("eval", "--guard", "quiz.csv", "--server", server.url)
    assert moot(*command, "--max-cost=2").returncode == 1 and sum(charges) <= 2
    assert moot(*command, "--max-cost=50").returncode == 0
    assert len([it for it in charges if it > 0.45]) == 8
