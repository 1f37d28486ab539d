import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moot.server.keys import Keys
from moot.server.middleware import MAX_BODY_BYTES, MAX_JSON_ITEMS, MAX_PLAIN_BODY_BYTES
from tests.server.calls import ANN, BOB, outcome, start

BAD_FIELDS = [
    ({"model": "local:x"}, "`model` is not a field"),
    ({"trust_input": True}, "`trust_input` is not a field"),
    ({"background": "x"}, "`background` is not a field"),
    ({"panel": "panel.toml"}, "No panel or workflow `panel.toml`"),
    ({"question": " "}, "empty"),
    ({"question": 7}, "`question`"),
    ({"question": "x" * 100_001}, "100,000"),
    ({"options": [str(it) for it in range(51)]}, "limit is 50"),
    ({"options": ["a", "b"], "panel": "delivery"}, "takes no options"),
    ({"attachments": ["notes.txt"]}, "`attachments #1`"),
    ({"attachments": [{"name": "notes.txt"}]}, "either `text` or `data`"),
    ({"attachments": [{"name": "a", "data": "é!"}]}, "not base64"),
    ({"attachments": [{"name": "a", "text": "x"}] * 1001}, "1000"),
    ({"attachments": [{"name": "a", "text": " "}]}, "`a` has no text"),
    ({"run_id": "../x"}, "A run id takes"),
]


def test_bad_input_gets_one_line_and_starts_nothing(http, tmp_path):
    (tmp_path / "panel.toml").write_text('[[members]]\nname = "a"\nrole = "b"')
    for fields, expected in BAD_FIELDS:
        response = http.post("/runs", json={"question": "Now?", **fields})
        assert response.status_code == 422, fields
        assert expected in response.json()["detail"]
    for body in (b"{", b"[]", b"\xff", b"[" * 100_000, b'{"question": "a", "\\ud800": 1}'):
        response = http.post("/runs", content=body, headers={"Content-Type": "application/json"})
        assert response.status_code in (400, 422)
        assert isinstance(response.json()["detail"], str)
    assert http.get("/runs").json() == []
    assert http.put("/runs").headers["Allow"] == "POST, GET"


def test_a_large_body_is_refused_before_it_has_been_sent(http):
    def answer(path, header, body=b""):
        with socket.create_connection(("127.0.0.1", http.base_url.port), timeout=30) as client:
            client.sendall(f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{header}\r\n\r\n".encode())
            client.sendall(body)
            return client.recv(12)

    for path in ("/runs", "/a2a", "/mcp"):
        assert answer(path, f"Content-Length: {MAX_BODY_BYTES + 1}") == b"HTTP/1.1 413"
    endless = b"fffffff\r\n" + b" " * (MAX_PLAIN_BODY_BYTES + 1)
    assert answer("/api/query", "Transfer-Encoding: chunked", endless) == b"HTTP/1.1 413"
    assert http.post("/runs", json={"options": [{}] * MAX_JSON_ITEMS}).status_code == 413
    as_text = {"name": "a.json", "text": '{"\\":[1,' * MAX_JSON_ITEMS}
    refused = http.post("/runs", json={"question": "", "attachments": [as_text]})
    assert "question is empty" in refused.text  # Its size was no fault.
    pieces, form = iter([b'{"question":', b'"Now?"}']), {"Content-Type": "application/json"}
    assert http.post("/runs", content=pieces, headers=form).status_code == 202


def test_other_sites_are_kept_out(http):
    foreign = [{"Host": it} for it in ("site.example", "localhost.site.example", "192.0.2.1")]
    foreign += [{"Origin": it} for it in ("https://site.example", "null", "http://127.0.0.1:1")]
    for headers in foreign:
        for path in ("/runs", "/status", "/a2a", "/mcp"):
            assert http.get(path, headers=headers).status_code == 403, headers
    for headers in ({"Host": "LOCALHOST:80"}, {"Host": "[::1]:9001"}, {"Origin": http.url}):
        assert http.get("/runs", headers=headers).status_code == 200
    assert "default-src 'self'" in http.get("/").headers["Content-Security-Policy"]
    assert http.get("/docs").status_code == 404


def test_a_public_name_is_allowed_by_a_setting(serve, monkeypatch):
    monkeypatch.setenv("MOOT_API_KEYS", "key-of-ann")
    monkeypatch.setenv("MOOT_ALLOWED_HOSTS", "*.Moot.example")
    http = serve()
    own = {"Host": "a.moot.example", "Origin": "https://a.moot.example"}
    assert http.get("/runs", headers=ANN | own).status_code == 200
    assert http.get("/runs", headers=ANN | {"Host": "192.0.2.1:9001"}).status_code == 200
    assert http.get("/runs", headers=ANN | {"Host": "moot.example.org"}).status_code == 403
    assert http.get("/status", headers={"Host": "probe"}).status_code == 200


def test_a_run_is_visible_only_to_its_key(keyed, home):
    once = {"Idempotency-Key": "same"}
    run_id = start(keyed, ANN | once)
    assert outcome(keyed, run_id, headers=ANN)["status"] == "decided"
    uses = ["GET /", "GET /events", "GET /markdown", "POST /resume", "POST /cancel", "DELETE /"]
    for method, tail in map(str.split, uses):
        path = f"/runs/{run_id}{tail}".rstrip("/")
        assert keyed.request(method, path).status_code == 401
        theirs = keyed.request(method, path, headers=BOB)
        nobodys = keyed.request(method, path.replace(run_id, "none"), headers=BOB)
        assert (theirs.status_code, theirs.text.replace(run_id, "none")) == (404, nobodys.text)
    for field, status in (("follow_up", 404), ("run_id", 422)):
        body = {"question": "Now?", field: run_id}
        assert keyed.post("/runs", json=body, headers=BOB).status_code == status
    assert keyed.get(f"/runs?before={run_id}", headers=BOB).status_code == 404
    assert keyed.get("/runs", headers=BOB).json() == []
    assert start(keyed, BOB | once) != run_id

    for path in ("/runs", "/panels", "/metrics", "/a2a", "/mcp", "/api/query"):
        assert keyed.get(path, headers={"Authorization": "Bearer key-of"}).status_code == 401
    for path in ("/", "/static/index.html", "/status", "/openapi.json"):
        assert keyed.get(path).status_code == 200
    keyed.stop()
    assert b"key-of-ann" not in (home / "moot.db").read_bytes()


@given(st.text(), st.sampled_from(["", "Bearer ", "Basic ", "Bearer first"]))
def test_only_a_listed_key_has_an_owner(text, prefix):
    keys, header = Keys(["first", "second"]), prefix + text
    is_listed = header.split() in (["Bearer", "first"], ["Bearer", "second"])
    assert (keys.owner(header) is not None) == is_listed


@pytest.mark.parametrize(
    ("setting", "arguments", "expected"),
    [
        ({}, ["--host", "0.0.0.0"], "Set MOOT_API_KEYS"),
        ({}, ["--host", ""], "Set MOOT_API_KEYS"),
        ({}, ["--port", "70000"], "no port 70000"),
        ({}, ["--panel", "missing.toml"], "no panel `missing.toml`"),
        ({"MOOT_API_KEYS": " , "}, [], "only commas"),
        ({"MOOT_ALLOWED_HOSTS": "moot.example"}, ["--port", "0"], "Set MOOT_API_KEYS"),
        ({"MOOT_ALLOWED_HOSTS": "https://moot.example"}, ["--port", "0"], "no scheme"),
        ({"MOOT_API_KEYS": "two words"}, [], "HTTP can't carry"),
        ({"MOOT_MAX_QUEUED_RUNS": "many"}, [], "whole number"),
    ],
)
def test_serve_refuses_a_bad_set_up(moot, monkeypatch, setting, arguments, expected):
    monkeypatch.setattr("moot.runs.observability.set_up_logging", lambda: None)
    for name, value in setting.items():
        monkeypatch.setenv(name, value)
    done = moot("serve", *arguments)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert expected in done.stderr


def test_serve_names_a_store_that_cannot_open(moot, monkeypatch, home):
    monkeypatch.setattr("moot.runs.observability.set_up_logging", lambda: None)
    home.write_text("A file, not a folder.")
    done = moot("serve", "--port", 0)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "MOOT_HOME" in done.stderr
