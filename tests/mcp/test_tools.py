"""The MCP tools, through the SDK's own client."""

import os
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from moot import InputError
from moot.server.gateway import Gateway
from moot.server.mcp.local import allowed_folders, local_question
from moot.server.mcp.tools import create_mcp
from tests.a2a.agents import INJECTION
from tests.standin import gemini_error, split_by_role


@asynccontextmanager
async def in_process(allow=(), models=()):
    question = local_question(allowed_folders(allow), models)
    async with (
        Gateway(model=models or None).open(detached=False) as gateway,
        Client(create_mcp(gateway, question)) as client,
    ):
        yield client


@asynccontextmanager
async def over_http(server, key, **options):
    async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}) as session:
        transport = streamable_http_client(f"{server.url}/mcp", http_client=session)
        async with Client(transport, **options) as client:
            yield client


async def call(client, tool, **arguments):
    """The structured result, or the error's text."""
    reply = await client.call_tool(tool, arguments)
    return reply.content[0].text if reply.is_error else reply.structured_content


async def ask_with_progress(client):
    steps = []

    async def note(done, total, message):
        steps.append((done, message))

    asked = {"question": "Which?", "options": ["Tea", "Coffee"]}
    result = (await client.call_tool("ask_panel", asked, None, note)).structured_content
    assert (result["position"], result["decided_by"]) == ("Tea", "consensus")
    assert [done for done, _ in steps] == [1, 2, 3]
    assert steps[1][1].startswith(f"Run {result['run_id']}: analyze")
    return result


async def test_stdio_serves_the_tools_and_shares_the_store(gemini):
    command = StdioServerParameters(
        command=sys.executable, args=["-m", "moot", "mcp"], env=dict(os.environ)
    )
    async with Client(command) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        result = await ask_with_progress(client)
        misnamed = await call(client, "ask_panel", question="Which?", choices=["A", "B"])
    assert "Unknown argument `choices`" in misnamed
    assert str(Path.cwd()) in tools["ask_panel"].input_schema["properties"]["paths"]["description"]
    assert "council (panel, the default)" in tools["ask_panel"].description
    assert "cost" in tools.pop("estimate_cost").output_schema["properties"]
    assert all("decided_by" in tool.output_schema["properties"] for tool in tools.values())
    async with in_process() as client:
        assert await call(client, "get_run", run_id=result["run_id"]) == result
        whole = await call(client, "get_run", run_id=result["run_id"], transcript=True)
    assert whole["transcript"] and not result["transcript"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_http_needs_a_key_and_keeps_runs_apart(keyed, mode):
    assert keyed.post("/mcp", json={}).status_code == 401
    async with over_http(keyed, "key-of-ann", mode=mode) as ann:
        run_id = (await ask_with_progress(ann))["run_id"]
        for name in ("paths", "model"):
            assert "Unknown argument" in await call(ann, "ask_panel", question="?", **{name: ["a"]})
    async with over_http(keyed, "key-of-bob", mode=mode) as bob:
        for tool in ("get_run", "resume_run", "cancel_run"):
            assert "There is no run" in await call(bob, tool, run_id=run_id)
        assert "There is no run" in await call(bob, "answer_pause", run_id=run_id, reply="1")
        assert "There is no run" in await call(bob, "ask_panel", question="So?", follow_up=run_id)


async def test_a_pause_is_answered(gemini):
    gemini.behave = split_by_role
    async with in_process() as client:
        paused = await call(client, "ask_panel", question="Which?", panel="product", ask_me=True)
        answer = {"run_id": paused["run_id"], "reply": "2", "pause_id": paused["pause"]["id"]}
        result = await call(client, "answer_pause", **answer)
        assert "awaits no reply" in await call(client, "answer_pause", **answer)
    assert result["position"] == paused["pause"]["choices"][1]["position"]


async def test_a_long_run_can_be_cancelled_or_resumed_later(release):
    async with in_process() as client:
        kept = await call(client, "ask_panel", question="Which?", wait_seconds=0.05)
        dropped = await call(client, "ask_panel", question="And?", wait_seconds=0)
        assert kept["status"] == "running"
        assert (await call(client, "cancel_run", run_id=dropped["run_id"]))["status"] == "cancelled"
    release.set()
    async with in_process() as client:
        assert (await call(client, "resume_run", run_id=kept["run_id"]))["status"] == "decided"


async def test_bad_input_and_failures_are_explained(gemini):
    async with in_process() as client:
        assert "100,000" in await call(client, "ask_panel", question="x" * 100_001)
        assert "council" in await call(client, "ask_panel", question="Which?", panel="/etc/x.toml")
        memo = [{"name": "memo.txt", "text": INJECTION}]
        blocked = await call(client, "ask_panel", question="Which?", attachments=memo)
        assert blocked["blocked"]["source"] == "memo.txt" and not gemini.asked
        gemini.behave = lambda asked: gemini_error(403, "No access")
        assert "No access" in (await call(client, "ask_panel", question="Which?"))["error"]


async def test_paths_are_read_within_the_allowed_folders(gemini, tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "plan.md").write_text("The ferry costs 42.")
    (project / ".env").write_text("PASSWORD=swordfish")
    (tmp_path / "diary.md").write_text("swordfish")
    (project / "link.md").symlink_to(tmp_path / "diary.md")
    async with in_process([str(project)]) as client:
        asked = {"question": "How much?", "panel": "validated"}
        for path, cause in [
            ("../diary.md", "outside"),
            (str(tmp_path), "outside"),
            ("link.md", "outside"),
            (".env", "secrets"),
            ("", "empty"),
        ]:
            assert cause in await call(client, "ask_panel", **asked, paths=[path])
        for path in ("plan.md", "."):
            assert (await call(client, "ask_panel", **asked, paths=[path]))["status"] == "decided"
            assert "costs 42" in [it for it in gemini.asked if it.phase == "analyze"][-1].prompt
    assert not any("swordfish" in it.prompt for it in gemini.asked)


async def test_the_working_folder_is_allowed_unless_it_holds_the_home(
    gemini, tmp_path, monkeypatch
):
    assert allowed_folders([]) == [tmp_path]
    with pytest.raises(InputError, match="not one"):
        allowed_folders(["nowhere"])
    monkeypatch.setenv("HOME", str(tmp_path / "ann"))
    Path("plan.md").write_text("Private.")
    async with in_process() as client:
        assert "--allow" in await call(client, "ask_panel", question="So?", paths=["plan.md"])


async def test_models_are_chosen_among_those_listed(gemini):
    models = [f"google_genai:gemini-{it}" for it in ("3.8-flash", "3.5-flash-lite", "4-neon")]
    async with in_process(models=models) as client:
        chosen = await call(client, "ask_panel", question="Which?", model=models[1:], brief=True)
        assert [*chosen["usage"]["by_model"]] == models[1:] and len(gemini.asked) == 2
        named = await call(
            client, "estimate_cost", question="So?", model=models[:1], panel="product"
        )
        assert [*named["by_model"]] == models[:1]
        assert "4-neon" in await call(client, "ask_panel", question="So?", model=["openai:gpt-6"])
