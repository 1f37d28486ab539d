"""The real LangSmith client, in a process of its own because it caches its settings."""

import json
import os
from email.parser import BytesParser

import pytest

from tests.standin import Loopback, gemini_error, split_by_role


class LangSmith(Loopback):
    answers = True

    def __init__(self):
        super().__init__()
        self.uploads = []

    def respond(self, handler, body):
        self.uploads.append((handler.headers["Content-Type"], body))
        if not self.answers:
            self.closing.wait()
        handler.send(200 if handler.command == "GET" else 202, "{}")

    def spans(self):
        spans = {}
        for kind, body in filter(lambda upload: upload[1], self.uploads):
            form = BytesParser().parsebytes(f"Content-Type: {kind}\r\n\r\n".encode() + body)
            for part in form.get_payload():
                _, span_id, *field = part.get_param("name", header="content-disposition").split(".")
                value = json.loads(part.get_payload(decode=True))
                spans.setdefault(span_id, {}).update({field[0]: value} if field else value)
        return list(spans.values())


@pytest.fixture
def langsmith(monkeypatch, gemini):
    with LangSmith() as server:
        monkeypatch.setenv("LANGSMITH_ENDPOINT", server.url)
        monkeypatch.setenv("LANGSMITH_TRACING", "true")
        monkeypatch.setenv("LANGSMITH_API_KEY", "tracing-key")
        yield server


def test_a_run_is_one_trace_with_a_span_per_node_and_call(langsmith, gemini, spawn):
    def behave(asked):
        if asked.phase == "critique" and asked.role == "Risk analyst":
            return gemini_error(403, f"The key {os.environ['GOOGLE_API_KEY']} is suspended.")
        return split_by_role(asked)

    gemini.behave = behave
    assert spawn("ask", "What now?", "--run-id", "traced").wait() == 0
    spans = langsmith.spans()
    assert len({span["trace_id"] for span in spans}) == 1
    assert {"guard", "analyze", "critique", "synthesize", "vote", "finish"} <= {
        it["name"] for it in spans
    }
    calls = [span for span in spans if span["run_type"] == "llm"]
    wanted = {"moot_run_id:traced", "panel:council", "member:risk_analyst", "turn:1"}
    assert len(calls) == len(gemini.asked) and any(wanted <= set(call["tags"]) for call in calls)
    assert "stand-in-key" not in json.dumps(spans) and "is suspended" in json.dumps(spans)


def test_with_no_key_nothing_leaves(langsmith, spawn, monkeypatch):
    monkeypatch.delenv("LANGSMITH_API_KEY")
    assert spawn("ask", "What now?").wait() == 0 and langsmith.uploads == []


def test_a_dead_endpoint_neither_fails_the_run_nor_hangs_exit(langsmith, spawn):
    langsmith.answers = False
    assert spawn("ask", "What now?").wait(timeout=60) == 0 and langsmith.uploads
