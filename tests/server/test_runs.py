import base64
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from moot.errors import PanelError, StoreError
from moot.server import streams
from moot.server.gateway import Gateway
from tests.server.calls import STREAM, events, outcome, start, until, write_pair
from tests.standin import split_by_role


def test_a_streamed_run_is_stored_listed_and_erased(http):
    question = {"question": "Which\u2028one?", "options": ["Tea", "Coffee"]}
    with http.stream("POST", "/runs", json=question, headers=STREAM) as response:
        seen = list(httpx2.EventSource(response))
    result = seen[-1].json()["result"]
    path = f"/runs/{result['run_id']}"

    assert [int(it.id) for it in seen] == list(range(1, len(seen) + 1))
    assert [it.event for it in seen] == [it.json()["type"] for it in seen]
    assert {"started", "phase", "text", "message", "result"} <= {it.event for it in seen}
    assert (result["position"], result["question"]) == ("Tea", question["question"])
    assert response.headers["Location"] == path
    assert http.get(path).json() == result
    assert "**Tea**" in http.get(f"{path}/markdown").text
    assert events(http, result["run_id"], after=len(seen)) == []

    second = start(http)
    assert [it["run_id"] for it in http.get("/runs?limit=1").json()] == [second]
    assert [it["run_id"] for it in http.get(f"/runs?before={second}").json()] == [result["run_id"]]
    assert http.delete(path).status_code == 204
    assert http.get(path).status_code == 404


def test_a_client_that_drops_loses_nothing(http, release, monkeypatch):
    monkeypatch.setattr(streams, "KEEP_ALIVE_SECONDS", 0.05)
    with http.stream("POST", "/runs", json={"question": "Now?"}, headers=STREAM) as response:
        ids = []
        for line in response.iter_lines():
            ids += [int(line[4:])] if line.startswith("id: ") else []
            if line.startswith(":") and ids:  # A keep-alive.
                break
    release.set()
    rest = events(http, response.headers["Location"].removeprefix("/runs/"), after=ids[-1])

    assert ids + [int(it.id) for it in rest] == list(range(1, int(rest[-1].id) + 1))
    assert rest[-1].json()["result"]["status"] == "decided"


def test_cancel_stops_the_calls(http, gemini, release):
    run_id = start(http, panel="validated")
    until(lambda: gemini.asked)
    assert http.post(f"/runs/{run_id}/cancel").json()["status"] == "cancelled"
    release.set()

    assert outcome(http, run_id)["status"] == "cancelled"
    assert outcome(http, start(http, panel="validated"))["status"] == "decided"
    assert [it.phase for it in gemini.asked] == ["analyze", "analyze", "review"]


def test_a_served_file_pauses_resumes_and_is_followed_up(serve, gemini, tmp_path):
    http = serve(panels=[write_pair(tmp_path / "pair.toml")])
    served = {it["name"]: it for it in http.get("/panels").json()}
    assert [name for name in served if served[name]["default"]] == ["pair"]
    assert served["delivery"]["kind"] == "workflow" and served["delivery"]["stages"]
    gemini.behave = split_by_role
    run_id = start(http, ask_me=True)
    pause = outcome(http, run_id)["pause"]
    path = f"/runs/{run_id}/resume"

    assert http.post(path, json={"reply": "2", "pause_id": "stale"}).status_code == 409
    resumed = http.post(path, json={"reply": "2", "pause_id": pause["id"]})
    result = outcome(http, run_id, resumed.json()["last_event_id"])
    assert (result["decided_by"], result["panel"]) == ("human", "pair")
    assert result["position"] == pause["choices"][1]["position"]
    assert http.post(path, json={"reply": "1"}).status_code == 409

    later = start(http, question="And then?", follow_up=run_id, panel="validated")
    assert outcome(http, later)["follows"] == run_id
    assert result["position"] in gemini.asked[-1].prompt
    assert [it["run_id"] for it in http.get(f"/runs/{run_id}/follow-ups").json()] == [later]
    http.delete(f"/runs/{run_id}", params={"with_follow_ups": True})
    assert http.get("/runs").json() == []


def test_two_files_cannot_share_a_name(tmp_path):
    (tmp_path / "other").mkdir()
    with pytest.raises(PanelError, match="both `pair`"):
        Gateway([write_pair(tmp_path / "pair.toml"), write_pair(tmp_path / "other/pair.toml")])


def test_attachments_come_as_text_or_as_files(http, gemini):
    saved = base64.encodebytes("Der Preis: 40 €\r\n".encode("utf-16")).decode()
    attachments = [{"name": "a.txt", "data": saved}, {"name": "/etc/b.md", "text": "Due in May"}]
    outcome(http, start(http, panel="validated", attachments=attachments))
    prompt = gemini.asked[0].prompt
    assert 0 < prompt.index("Der Preis: 40 €") < prompt.index("Due in May")


def test_a_full_queue_refuses_all_but_retries(serve, release, monkeypatch):
    monkeypatch.setenv("MOOT_MAX_QUEUED_RUNS", "3")
    http = serve()
    once, body = {"Idempotency-Key": "once"}, {"question": "Now?", "panel": "validated"}
    with ThreadPoolExecutor(8) as pool:
        (first,) = set(pool.map(lambda _: start(http, once, **body), range(3)))
        burst = list(pool.map(lambda _: http.post("/runs", json=body), range(8)))
    assert sorted(it.status_code for it in burst) == [202] * 2 + [429] * 6
    assert int(http.post("/api/query", json={"query": "Now?"}).headers["Retry-After"]) > 0
    assert start(http, once, **body) == first
    assert http.post("/runs", json={"question": "Other?"}, headers=once).status_code == 409

    http.post(f"/runs/{first}/cancel")
    assert start(http, **body) != first


def test_a_store_outage_is_reported_without_its_address(http, release, monkeypatch):
    async def fail(*_):
        raise StoreError("Can't use the store /secret/place.")

    run_id = start(http, panel="validated")
    with monkeypatch.context() as outage, http.stream("GET", f"/runs/{run_id}/events") as stream:
        outage.setattr("moot.server.health.FRESH_SECONDS", 0)
        outage.setattr(http.gateway.runs.store.database, "query", fail)
        release.set()
        last = list(httpx2.EventSource(stream))[-1]
        refused, status = http.get("/runs"), http.get("/status")

    assert (last.event, refused.status_code, status.status_code) == ("error", 503, 503)
    assert status.json()["agents"]["manager"] == {"status": "Unavailable"}
    assert "secret" not in last.data + refused.text + status.text
    until(lambda: http.get(f"/runs/{run_id}").json()["status"] == "decided")
