import json
import logging
from collections import Counter

import pytest
from prometheus_client.parser import text_string_to_metric_families

from moot.runs import observability
from tests.server.calls import outcome, start, until, write_pair
from tests.standin import gemini_error, split_by_role


def totals(http):
    found = Counter()
    for family in text_string_to_metric_families(http.get("/metrics").text):
        for sample in family.samples:
            kind = sample.labels.get("outcome") or sample.labels.get("direction") or ""
            if sample.name.startswith("moot_") and sample.name.endswith(("_total", "_count")):
                found[f"{sample.name} {kind}".strip()] += sample.value
    return found


def resumed(http, run_id, **body):
    after = http.post(f"/runs/{run_id}/resume", json=body).json()["last_event_id"]
    return outcome(http, run_id, after)


def test_resumed_runs_are_counted_once(serve, gemini, tmp_path):
    http = serve(panels=[write_pair(tmp_path / "pair.toml")])
    before = totals(http)
    gemini.behave = lambda asked: asked.role == "left" and gemini_error(403, "Refused.")
    run_id = start(http, ask_me=True)
    assert outcome(http, run_id)["status"] == "failed"
    gemini.behave = split_by_role
    assert resumed(http, run_id)["status"] == "paused"
    assert resumed(http, run_id, reply="1")["status"] == "decided"
    other = start(http, ask_me=True)
    assert outcome(http, other)["status"] == "paused"
    for _ in range(2):
        http.post(f"/runs/{other}/cancel")

    until(lambda: (totals(http) - before)["moot_retries_total decided"])
    spent = [http.get(f"/runs/{it}").json()["usage"]["cost"] for it in (run_id, other)]
    replies = len(gemini.asked) - 1
    assert totals(http) - before == {
        "moot_runs_total failed": 1,
        "moot_runs_total cancelled": 1,
        "moot_retries_total decided": 1,
        "moot_pauses_total": 2,
        "moot_absences_total": 1,
        "moot_model_calls_total": replies + 1,
        "moot_model_seconds_count": replies,
        "moot_tokens_total input": 100 * replies,
        "moot_tokens_total output": 20 * replies,
        "moot_cost_dollars_total": pytest.approx(sum(spent)),
    }


def test_logs_hold_no_question_and_no_key(monkeypatch, capsys):
    monkeypatch.setenv("GOOGLE_API_KEY", "a-long-secret")
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging, "captureWarnings", lambda _: None)
    monkeypatch.setattr(observability.log, "level", observability.log.level)
    question = "Whom do we lay off?"
    monkeypatch.setenv("MOOT_LOG_FORMAT", "json")
    observability.set_up_logging()
    try:
        raise KeyError(question)
    except KeyError:
        logging.getLogger("any.library").exception("Failed with a-long-secret")
    logging.getLogger("mcp.server").warning("Invalid request: %s", question)

    written = capsys.readouterr().err
    first, second = map(json.loads, written.splitlines())
    assert (first["message"], second["severity"]) == ("Failed with [hidden]", "WARNING")
    assert first["stack"].endswith("KeyError") and question not in written
