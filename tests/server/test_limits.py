"""A file's `[limits]` hold through every interface, and a paused run uses none of the server's."""

import json
from pathlib import Path

import pytest
from mcp import Client

from moot import Limits, ask, flow
from moot.models.call import Call
from moot.server.gateway import Gateway
from moot.server.mcp.tools import create_mcp
from tests.server.calls import outcome, start, write_pair
from tests.standin import Raw, gemini_error, gemini_reply, split_by_role

MEMBERS = "".join(
    f'[[members]]\nname = "{it}"\nrole = "{it}"\ncan_decide = {str(it == "a").lower()}\n'
    for it in "abc"
)


def write(limits, rest=""):
    Path("mine.toml").write_text(f"[limits]\n{limits}\n{MEMBERS}{rest}")
    return "mine.toml"


def wander(asked):
    """No two members ever agree, and none holds a position twice."""
    if asked.phase in ("analyze", "synthesize"):
        return {"position": f"Route {id(asked)}"}
    return deadlock(asked)


def deadlock(asked):
    """Each member keeps a position of its own, and ranks that alone."""
    return split_by_role(asked) if asked.phase == "analyze" else None


def two_to_one(asked):
    return (
        {"position": "Trams" if asked.role == "c" else "Buses"} if asked.phase == "analyze" else {}
    )


def wordy(asked):
    reply = gemini_reply(json.dumps(asked.reply(**wander(asked) or {})))
    counts = {"promptTokenCount": 100, "candidatesTokenCount": 4000, "totalTokenCount": 4100}
    return Raw(200, reply | {"usageMetadata": counts})


def one_is_gone(asked):
    return gemini_error(404, "Gone.") if asked.role == "c" else None


CASES = {
    "decision_required_after": (1, wander, {"stop_reason": "decision_required", "turns": 1}),
    "max_turns": (1, wander, {"stop_reason": "max_turns", "turns": 1}),
    "loop_threshold": (3, deadlock, {"stop_reason": "loop", "turns": 2}),
    "agreement": (1, two_to_one, {"decided_by": "forced"}),
    "quorum": (3, one_is_gone, {"stop_reason": "no_quorum"}),
    "early_exit": (False, lambda asked: None, {"turns": 1}),
    "max_calls": (4, wander, {"stop_reason": "budget"}),
    "max_tokens": (4000, wander, {"stop_reason": "budget"}),
    "max_cost": (0.2, wordy, {"stop_reason": "budget"}),
    "max_seconds": (1e-6, wander, {"stop_reason": "budget"}),
}


@pytest.mark.parametrize("name", CASES)
def test_each_limit_in_a_file_changes_how_the_run_ends(gemini, name):
    value, gemini.behave, expected = CASES[name]

    def ending(limits):
        result = ask("Which?", panel=write(limits))
        return {field: getattr(result, field) for field in expected}

    assert ending(f"{name} = {json.dumps(value)}") == expected != ending("")


def test_the_limits_of_a_single_call_reach_it(gemini, monkeypatch):
    seen, reply = [], Call.reply
    monkeypatch.setattr(Call, "reply", lambda it, sent: seen.append(it.limits) or reply(it, sent))
    ask("Which?", panel=write("call_timeout = 33\nhedge = false\nanswer_words = 77"))
    assert {(it.call_timeout, it.hedge) for it in seen} == {(33, False)}
    assert all("77 words" in asked.prompt for asked in gemini.asked)


def test_no_limit_is_left_without_a_test():
    of_a_call = {"call_timeout", "hedge", "answer_words"}
    elsewhere = {"max_tool_steps", "tool_timeout", "stop_at_max_cost"}  # With tools and batches.
    assert Limits.model_fields.keys() - CASES.keys() == of_a_call | elsewhere


async def test_a_served_files_limits_hold_over_http_a2a_and_mcp(serve, gemini):
    gemini.behave, panels = wander, [write("max_turns = 1")]
    http = serve(panels=panels)
    message = {"messageId": "1", "role": "ROLE_USER", "parts": [{"text": "Which?"}]}
    call = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message}}
    task = http.post("/a2a", json=call, headers={"A2A-Version": "1.0"}).json()["result"]["task"]
    results = [outcome(http, start(http)), task["artifacts"][1]["parts"][0]["data"]]
    async with (
        Gateway(panels).open(detached=False) as gateway,
        Client(create_mcp(gateway)) as client,
    ):
        reply = await client.call_tool("ask_panel", {"question": "Which?"})
    for result in (*results, reply.structured_content):
        assert (result["stop_reason"], result["turns"]) == ("max_turns", 1)


def test_a_workflows_limits_hold_in_its_stages(gemini):
    gemini.behave = wander
    stage = '[[stages]]\nname = "plan"\ndescription = "Plan it."\nrequired = ["a", "b"]\n'
    flow("Task", workflow=write("max_turns = 1", stage))
    assert [asked.phase for asked in gemini.asked].count("synthesize") == 2


def test_a_paused_run_takes_no_place_in_the_queue(serve, gemini, monkeypatch, tmp_path):
    monkeypatch.setenv("MOOT_MAX_QUEUED_RUNS", "1")
    gemini.behave = split_by_role
    http = serve(panels=[write_pair(tmp_path / "pair.toml")])
    assert outcome(http, start(http, ask_me=True))["status"] == "paused"
    assert outcome(http, start(http))["status"] == "decided"
