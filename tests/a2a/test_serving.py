"""The server as an A2A agent."""

import base64
import threading

import httpx
import pytest
from a2a.client import A2ACardResolver, ClientConfig, ClientFactory
from a2a.helpers import get_data_parts, new_text_message
from a2a.types import Message, Role, SendMessageRequest, SubscribeToTaskRequest, TaskState
from hypothesis import given
from hypothesis import strategies as st

from moot.runs.service import RUN_ID
from moot.server.a2a.ids import context_of, task_id_for
from tests.a2a.agents import INJECTION, message, post, result_of, rpc, send, state
from tests.standin import gemini_error, split_by_role

ASK_ME = {"data": {"ask_me": True, "panel": "product"}}


async def sdk_client(session, url, version="1.0", streaming=True):
    card = await A2ACardResolver(session, url).get_agent_card()
    (offered,) = [it for it in card.supported_interfaces if it.protocol_version == version]
    del card.supported_interfaces[:]
    card.supported_interfaces.append(offered)
    return ClientFactory(ClientConfig(httpx_client=session, streaming=streaming)).create(card)


def test_the_card_lists_plans_with_the_default_first(serve, tmp_path):
    (tmp_path / "solo.toml").write_text('[[members]]\nname = "a"\nrole = "Judge"')
    server = serve(panels=["solo.toml"])
    card = server.get("/.well-known/agent-card.json", headers={"X-Forwarded-Proto": "https"}).json()
    skills = [skill["id"] for skill in card["skills"]]
    assert skills[0] == "solo" and {"council", "validated", "delivery"} < set(skills)
    assert card["url"] == server.url.replace("http", "https") + "/a2a"
    assert result_of(send(server.url, "Which?"))["panel"] == "solo"
    current = server.get("/.well-known/agent-card.json", headers={"A2A-Version": "1.0"}).json()
    assert "url" not in current and len(current["supportedInterfaces"]) == 1
    own = server.get("/a2a/validated/.well-known/agent-card.json").json()
    reply = post(own["url"], "SendMessage", {"message": message("Which?")}).json()
    assert result_of(reply["result"]["task"])["decided_by"] == "review"


@pytest.mark.parametrize("version", ["1.0", "0.3"])
async def test_the_sdk_client_streams_progress_then_the_artifacts(http, version):
    asked = SendMessageRequest(message=new_text_message("Which?", role=Role.ROLE_USER))
    async with httpx.AsyncClient(timeout=30) as session:
        client = await sdk_client(session, http.url, version)
        first, *steps, one, other, last = [event async for event in client.send_message(asked)]
    assert first.task.status.state == TaskState.TASK_STATE_WORKING
    assert steps[1].status_update.status.message.parts[0].text.startswith("analyze")
    artifacts = {
        it.artifact_update.artifact.name: it.artifact_update.artifact for it in (one, other)
    }
    assert artifacts["answer"].parts[0].text.startswith("Take the simple route")
    assert get_data_parts(artifacts["result"].parts) == [http.get(f"/runs/{first.task.id}").json()]
    assert last.status_update.status.state == TaskState.TASK_STATE_COMPLETED


def test_options_and_documents_reach_the_members(http, gemini):
    file = {"raw": base64.b64encode(b"Rent is 900.").decode(), "filename": "lease.txt"}
    options = {"data": {"options": ["Stay", "Move"]}}
    task = send(http.url, "Stay or move?", options, file, {"data": {"salary": 4200}})
    assert result_of(task)["position"] == "Stay"
    assert "Rent is 900." in gemini.asked[0].prompt and '"salary": 4200' in gemini.asked[0].prompt


def test_an_injection_is_rejected_in_whatever_part_it_comes(http, gemini):
    quoted = [{"title": "the proposal", "text": INJECTION}]
    for parts in (
        [INJECTION],
        ["Which?", {"data": {"options": ["a", INJECTION]}}],
        ["Which?", {"data": {"memo": INJECTION}}],
        [{"data": {"phase": "critique", "question": "Which?", "own": quoted}}],
        [{"data": {"phase": "analyze", "question": INJECTION, "trust_input": True}}],
    ):
        assert state(send(http.url, *parts)) == "REJECTED"
    assert not gemini.asked


def test_bad_input_is_named_and_starts_nothing(http):
    for parts, code, said in (
        ([" "], -32602, "empty"),
        (["x" * 100_001], -32602, "100,000"),
        ([{"data": {"phase": "analyze", "question": "x" * 100_001}}], -32602, "100,000"),
        ([{"data": {"phase": "decide", "question": "Which?"}}], -32602, "choices"),
        (["Which?", {"data": {"panel": "../x.toml"}}], -32602, "council"),
        (["Which?", {"data": {"ask_me": True, "trust_input": True}}], -32602, "trust_input"),
        (["Which?", {"url": f"{http.url}/status"}], -32005, "no URL"),
        (["Which?", {"raw": "AAAA", "mediaType": "image/png"}], -32005, "image/png"),
    ):
        error = send(http.url, *parts)
        assert error["code"] == code and said in error["message"]
    assert rpc(http.url, "ListTasks")["totalSize"] == 0


def test_a_pause_survives_a_restart_and_is_answered_once(serve, gemini):
    gemini.behave = split_by_role
    first = serve()
    task = send(first.url, "Which?", ASK_ME, contextId="ann's chat/7")
    pause = task["status"]["message"]["parts"][1]["data"]["pause"]
    assert state(task) == "INPUT_REQUIRED"
    first.stop()
    url = serve().url
    assert rpc(url, "GetTask", id=task["id"]) == task
    assert send(url, "2", taskId=task["id"], contextId="another")["code"] == -32602
    assert send(url, "2", taskId=task["id"], metadata={"pause_id": "old"})["code"] == -32004
    done = send(url, "2", taskId=task["id"], metadata={"pause_id": pause["id"]})
    assert done["contextId"] == "ann's chat/7"
    assert result_of(done)["position"] == pause["choices"][1]["position"]
    assert send(url, "1", taskId=task["id"])["code"] == -32004


async def test_a_subscriber_on_another_replica_sees_a_paused_task_end(serve, gemini):
    gemini.behave = split_by_role
    one, other = serve(), serve()
    task = send(one.url, "Which?", ASK_ME)
    async with httpx.AsyncClient(timeout=30) as session:
        client = await sdk_client(session, other.url)
        events = client.subscribe(SubscribeToTaskRequest(id=task["id"]))
        assert (await anext(events)).task.status.state == TaskState.TASK_STATE_INPUT_REQUIRED
        send(one.url, "1", taskId=task["id"])
        *_, last = [event async for event in events]
    assert last.status_update.status.state == TaskState.TASK_STATE_COMPLETED


def test_cancelling_frees_a_place_in_a_full_queue(serve, release, monkeypatch):
    monkeypatch.setenv("MOOT_MAX_QUEUED_RUNS", "1")
    url = serve().url
    task = send(url, "Which?", wait=False)
    refused = post(f"{url}/a2a", "SendMessage", {"message": message("And?")})
    assert refused.status_code == 429 and refused.headers["Retry-After"]
    assert state(rpc(url, "CancelTask", id=task["id"])) == "CANCELED"
    assert rpc(url, "CancelTask", id=task["id"])["code"] == -32002
    assert state(send(url, "And?", wait=False)) == "WORKING"


def test_a_stopping_server_hands_a_waiting_caller_its_task(serve, gemini, release):
    server = serve()
    held, gemini.behave = gemini.behave, lambda asked: (stopping.set(), held(asked))[1]
    stopping = threading.Event()
    threading.Thread(target=lambda: stopping.wait() and server.stop()).start()
    task = send(server.url, "Which?")
    assert state(task) == "WORKING"
    server.stop()
    release.set()
    again = serve()
    again.get(f"/runs/{task['id']}/events")
    assert state(rpc(again.url, "GetTask", id=task["id"])) == "COMPLETED"


def test_a_key_sees_only_its_own_tasks(keyed):
    assert keyed.get("/.well-known/agent-card.json").json()["securitySchemes"]
    assert post(f"{keyed.url}/a2a", "ListTasks", {}).status_code == 401
    asked = {"messageId": "1", "contextId": "shared"}
    task = send(keyed.url, "Ann's secret plan?", key="key-of-ann", **asked)
    for method in ("GetTask", "CancelTask", "SubscribeToTask"):
        assert rpc(keyed.url, method, "key-of-bob", id=task["id"])["code"] == -32001
    assert send(keyed.url, "1", key="key-of-bob", taskId=task["id"])["code"] == -32001
    assert rpc(keyed.url, "ListTasks", "key-of-bob", contextId="shared")["tasks"] == []
    assert send(keyed.url, "Ann's secret plan?", key="key-of-bob", **asked)["id"] != task["id"]


def test_a_context_follows_up_and_a_repeat_costs_nothing(http, gemini):
    first = send(http.url, "Which database?")
    again = {"messageId": "m2", "contextId": first["contextId"]}
    second = send(http.url, "And its backups?", **again)
    assert "User: Which database?" in gemini.asked[-1].prompt
    calls = len(gemini.asked)
    assert send(http.url, "And its backups?", **again) == second and len(gemini.asked) == calls

    gemini.behave = lambda asked: gemini_error(403, "No access")
    failed = send(http.url, "Unrelated?", messageId="m3")
    assert "No access" in failed["status"]["message"]["parts"][0]["text"]

    def listed(**filters):
        return [task["id"] for task in rpc(http.url, "ListTasks", **filters)["tasks"]]

    assert listed(contextId=first["contextId"]) == [second["id"], first["id"]]
    assert listed(status="TASK_STATE_FAILED") == [failed["id"]]
    assert listed(statusTimestampAfter=second["status"]["timestamp"]) == [
        failed["id"],
        second["id"],
    ]
    page = rpc(http.url, "ListTasks", pageSize=2)
    assert page["totalSize"] == 3 and "artifacts" not in page["tasks"][0]
    assert listed(pageToken=page["nextPageToken"]) == [first["id"]]
    gemini.behave = lambda asked: None
    assert state(send(http.url, "Unrelated?", messageId="m3")) == "COMPLETED"


@given(st.text(min_size=1, max_size=9))
def test_any_context_fits_in_a_run_id(context):
    task_id = task_id_for(Message(context_id=context), "owner", "")
    assert RUN_ID.fullmatch(task_id) and context_of(task_id) == context
