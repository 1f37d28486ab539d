"""The real `langgraph dev` server, driven by the LangGraph SDK as Studio drives it."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest
from langgraph_sdk import get_sync_client

from tests.standin import GeminiStandIn, split_by_role

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studio")
    shutil.copy(ROOT / "langgraph.json", folder)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    quiet = {"LANGGRAPH_NO_VERSION_CHECK": "true", "LANGGRAPH_CLI_NO_ANALYTICS": "1"}
    command = [Path(sys.executable).with_name("langgraph"), "dev", "--no-browser", "--no-reload"]
    with GeminiStandIn(split_by_role) as gemini, (folder / "log").open("w") as log:
        server = subprocess.Popen(
            [*command, "--port", str(port)],
            cwd=folder,
            env={"PATH": os.environ["PATH"], "HOME": str(folder)} | quiet | gemini.environment,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            client = get_sync_client(url=f"http://127.0.0.1:{port}", api_key=None)
            for _ in range(600):
                assert server.poll() is None, (folder / "log").read_text()
                try:
                    client.assistants.search()
                    break
                except httpx.TransportError:
                    time.sleep(0.2)
            yield client
        finally:
            os.killpg(server.pid, signal.SIGKILL)
            server.wait()


def test_the_graph_and_its_form_are_drawn(studio):
    (council,) = studio.assistants.search(graph_id="council")
    nodes = {node["id"] for node in studio.assistants.get_graph(council["assistant_id"])["nodes"]}
    assert {"guard", "analyze", "critique", "synthesize", "vote", "decide", "finish"} < nodes
    schemas = studio.assistants.get_schemas(council["assistant_id"])
    assert {"question", "options", "messages"} <= schemas["input_schema"]["properties"].keys()
    assert not {"trust_input", "run_id", "moot_handover"} & {*schemas["input_schema"]["properties"]}
    assert {"panel", "model", "max_cost", "limits"} <= {*schemas["context_schema"]["properties"]}
    assert "messages" in schemas["state_schema"]["properties"]


def test_runs_start_from_a_form_and_from_chat(studio):
    thread = studio.threads.create()["thread_id"]
    form = studio.runs.wait(thread, "council", input={"question": "Which?", "options": ["A", "B"]})
    assert form["result"]["position"] == "A"
    chat = studio.runs.wait(
        thread, "council", input={"messages": [{"type": "human", "content": "Why?"}]}
    )
    assert (chat["result"]["question"], chat["result"]["usage"]["calls"]) == ("Why?", 11)
    assert [it["type"] for it in chat["messages"]] == ["ai", "human", "ai"]


def test_an_edited_question_keeps_its_options_and_members_are_streamed_by_name(studio):
    thread, asked = (
        studio.threads.create()["thread_id"],
        {"question": "Which?", "options": ["A", "B"]},
    )
    studio.runs.wait(thread, "council", input=asked, interrupt_before=["guard"])
    studio.threads.update_state(thread, {"question": "Which is cheaper?"})
    streaming = {"stream_mode": "messages-tuple", "context": {"panel": "validated"}}
    parts = list(studio.runs.stream(thread, "council", **streaming))
    assert [it.data[0]["name"] for it in parts if it.event == "messages"] == [
        "processor",
        "critic",
        "moot",
    ]
    result = studio.threads.get_state(thread)["values"]["result"]
    assert (result["question"], result["options"]) == ("Which is cheaper?", ["A", "B"])


def test_a_pause_is_answered(studio):
    thread = studio.threads.create()["thread_id"]
    paused = studio.runs.wait(thread, "product", input={"question": "Which?", "ask_me": True})
    assert paused["__interrupt__"][0]["value"]["kind"] == "decision"
    done = studio.runs.wait(thread, "product", command={"resume": "1"})
    assert done["result"]["decided_by"] == "human"


def test_the_workflow_runs(studio):
    done = studio.runs.wait(None, "delivery", input={"question": "Build a todo app"})
    assert [stage["status"] for stage in done["result"]["stages"]] == ["completed"] * 4
