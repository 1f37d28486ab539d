"""A calibration, `sure`, `debate` and typed answers, over HTTP, A2A and MCP."""

import json
from pathlib import Path

import pytest

from moot import InputError, Member, Panel, ask
from moot.panel import Overrides
from moot.server.gateway import Gateway
from tests.a2a.agents import result_of, send
from tests.a2a.conftest import host, part  # noqa: F401
from tests.juries import calibration_of
from tests.mcp.test_tools import call, in_process
from tests.server.calls import outcome, start
from tests.server.conftest import serve  # noqa: F401

POINT = {"properties": {"x": {"type": "integer"}, "tags": {"type": "array", "maxItems": 2}}}


def write_calibration(**changes):
    members = Overrides(samples=2).jury(None).members
    Path("fit.json").write_text(calibration_of(members, 1, 2, **changes).as_json())


def test_a_served_panel_carries_a_calibration_and_a_request_says_how_sure(serve, moot, gemini):  # noqa: F811
    write_calibration()
    http = serve(calibration="fit.json", sure=0.9)
    assert outcome(http, start(http))["chance"] == 0.953
    assert outcome(http, start(http, sure=0.99))["stop_reason"] == "unsure"
    assert moot("ask", "Which?", "--server", http.url, "--sure", 0.99).returncode == 5
    assert moot("ask", "Which?", "--server", http.url, "--calibration", "fit.json").returncode == 2
    for refused in (
        {"panel": "council", "sure": 0.9},
        {"calibration": "fit.json"},
        {"answer_type": "fit.json"},
    ):
        assert http.post("/runs", json={"question": "Which?", **refused}).status_code == 422

    gemini.behave = lambda asked: {"position": 7}
    done = moot("ask", "How many?", "--server", http.url, "--panel=jury", "--type=number", "--json")
    assert json.loads(done.stdout)["value"] == 7
    gemini.behave = lambda asked: {"position": '{"x": 3}'}
    asked = {"data": {"question": "Where?", "panel": "jury", "answer_type": POINT}}
    assert result_of(send(http.url, asked))["value"] == {"x": 3}


def test_a_server_does_not_start_on_a_stale_calibration(gemini):
    write_calibration(prompts="1-old")
    with pytest.raises(InputError, match="another version"):
        Gateway(calibration="fit.json")


async def test_over_mcp(gemini):
    gemini.behave = lambda asked: {"position": 7}
    async with in_process() as client:
        asked = {"question": "How many?", "panel": "jury"}
        assert (await call(client, "ask_panel", **asked, answer_type="number"))["value"] == 7
        assert (await call(client, "estimate_cost", **asked, debate=True))["calls"] == 8
        assert "needs a calibration" in await call(client, "ask_panel", **asked, sure=0.9)


def test_a_remote_juror_gives_a_typed_answer(part, gemini):  # noqa: F811
    gemini.behave = lambda asked: {"position": 7.5}
    far = Member(name="far", role="Expert", model=part("processor"))
    result = ask("How many?", panel=Panel(members=[far], jury=True), answer_type="number")
    assert result.value == 7.5 and "key_insights" not in gemini.asked[0].schema["properties"]
