"""Stores that earlier releases wrote must still open, and their runs resume."""

import gzip
import json

import pytest

from moot.runs.database import MIGRATIONS
from tests.runs.make_sample import NOTES, SAMPLES
from tests.standin import split_by_role


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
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
    assert resumed["status"] == "decided"
    assert "analyze" not in {it.phase for it in gemini.asked}
    stored = resumed["usage"]["calls"] - len(gemini.asked)
    if version == 1:
        assert stored == 7
    else:  # The three critiques that were in flight count too, and the attachment is kept.
        assert stored == 10
        assert all(NOTES.strip() in it.prompt for it in gemini.asked)
