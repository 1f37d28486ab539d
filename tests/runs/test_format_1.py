"""A store that the first release wrote, with a run in every state, and what that release showed."""

import gzip
import json

import pytest

from moot import resume
from tests.runs.make_sample import SAMPLES
from tests.standin import split_by_role

SHOWN = json.loads(gzip.decompress((SAMPLES / "format-1-every-state.shown.json.gz").read_bytes()))


@pytest.fixture(autouse=True)
def store(home, gemini):
    home.mkdir()
    packed = (SAMPLES / "format-1-every-state.db.gz").read_bytes()
    (home / "moot.db").write_bytes(gzip.decompress(packed))
    gemini.behave = split_by_role


def holds(now, before):
    """Whether all that `before` had is unchanged. Fields may have been added."""
    if isinstance(before, dict):
        return all(holds(now[key], it) for key, it in before.items())
    if isinstance(before, list):
        return len(now) == len(before) and all(map(holds, now, before))
    return now == before


def replies(transcript):
    said = (it for it in transcript if "usage" in it["payload"] and "absent" not in it["payload"])
    return {(it["sender"], it["type"], it["timestamp"]) for it in said}


def test_every_run_shows_exactly_as_it_did(moot):
    for run_id, before in SHOWN.items():
        assert moot("show", run_id).stdout == before["text"]
        assert moot("show", run_id, "--markdown").stdout == before["markdown"]
        assert holds(json.loads(moot("show", run_id, "--json").stdout), before["json"]), run_id


@pytest.mark.parametrize(
    ("run_id", "reply", "bought"),
    [
        ("failed-drafting", None, {"analyze": 3, "critique": 5, "write_up": 1}),
        ("failed-voting", None, {"vote": 5}),
        ("failed-follow-up", None, {"critique": 5, "write_up": 1}),
        ("paused-open", "2", {}),
        ("flow-refused", "Say more.", {"analyze": 1, "critique": 1, "synthesize": 1, "gate": 1}),
        ("flow-no-approver", None, {"gate": 1}),
        ("flow-at-gate", "approve", {}),
        ("flow-at-decision", "2", {"gate": 1}),
        ("flow-interrupted", None, {"synthesize": 1, "gate": 1}),
    ],
)
def test_an_unfinished_run_finishes_and_keeps_every_reply(run_id, reply, bought, gemini):
    before, result = SHOWN[run_id]["json"], resume(run_id, reply=reply)
    assert result.status == "decided", result.error
    assert replies(before["transcript"]) <= replies(result.model_dump()["transcript"])
    phases = [asked.phase for asked in gemini.asked]
    assert {it: phases.count(it) for it in phases} == bought
    if reply == "2":
        assert result.position == before["pause"]["choices"][1]["position"]
    if reply == "approve":
        assert result.stages[1].deliverable == before["pause"]["deliverable"]
    if run_id == "failed-follow-up":
        assert all("Where should we keep orders?" in it.prompt for it in gemini.asked)


def test_a_reply_that_fits_nothing_leaves_an_old_run_paused_with_the_same_choices():
    still = resume("paused-open", reply="Neither")
    assert "not one of" in still.pause.problem
    assert holds(
        still.model_dump()["pause"]["choices"], SHOWN["paused-open"]["json"]["pause"]["choices"]
    )
    assert resume("paused-open", reply="1").decided_by == "human"
