"""Stores that earlier releases wrote must still open, and their runs resume."""

import gzip
import json

import pytest

from tests.runs.make_sample import SAMPLES
from tests.standin import split_by_role


@pytest.mark.parametrize("version", [1])
def test_a_sample_store_opens_and_resumes(version, home, gemini, moot):
    home.mkdir()
    packed = (SAMPLES / f"format-{version}.db.gz").read_bytes()
    (home / "moot.db").write_bytes(gzip.decompress(packed))
    gemini.behave = split_by_role

    def answer(*arguments):
        return json.loads(moot(*arguments, "--json").stdout)

    statuses = {run["run_id"]: run["status"] for run in answer("runs")}
    assert statuses == {"decided": "decided", "paused": "paused", "interrupted": "running"}
    assert answer("resume", "decided")["position"] == "Plan of the Creative innovator"
    answered = answer("resume", "paused", "--reply", "SQLite")
    assert (answered["position"], answered["decided_by"]) == ("SQLite", "human")
    assert gemini.asked == []
    resumed = answer("resume", "interrupted")
    assert (resumed["status"], resumed["usage"]["calls"]) == ("decided", len(gemini.asked) + 7)
