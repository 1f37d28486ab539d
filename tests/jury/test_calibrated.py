"""A jury that counts by a calibration."""

import json
import math
from pathlib import Path

import pytest

from moot import InputError, Panel, ask, resume
from moot.panel import Overrides
from tests.juries import calibration_of, drafters
from tests.scripted import panel_of, prefers, says

MODELS = ["gemini-2.5-flash", "gemini-2.5-pro"]


def calibrated(held, weights, ceiling=0.99, early_exit=True, **settings):
    panel = panel_of(*held, early_exit=early_exit)
    calibration = calibration_of(panel.members, *weights, ceiling=ceiling)
    return ask("Which?", panel=panel, calibration=calibration, **settings)


@pytest.fixture
def file(gemini):
    calibration = calibration_of(Overrides(model=MODELS).panel(None).members, 1, 2)
    Path("triage.json").write_text(calibration.as_json())
    return Path("triage.json")


def test_the_best_are_asked_first_and_their_agreement_gives_the_chance():
    result = calibrated("BAA", (0.5, 1, 2))
    assert (result.position, result.decided_by, drafters(result)) == ("A", "vote", ["m2", "m1"])
    assert result.chance == round(math.exp(3) / (math.exp(3) + 1), 3)
    assert "95.3%" in result.as_text()


def test_a_strong_member_outweighs_two_weak_ones():
    result = calibrated("ABB", (1.6, 1, 0.5), early_exit=False)
    assert [(it.position, it.votes) for it in result.tally] == [("A", 1), ("B", 2)]
    assert (result.position, result.support, result.chance) == ("A", 0.333, 0.475)


def test_it_asks_until_it_is_sure():
    result = calibrated("AAAAA", (1,) * 5, sure=0.95)
    assert (result.status, result.usage.calls, result.chance) == ("decided", 3, 0.953)


def test_above_the_ceiling_nothing_is_decided_and_nothing_more_is_bought():
    result = calibrated("AAAAA", (2,) * 5, ceiling=0.93, sure=0.95)
    assert (result.status, result.stop_reason, result.decided_by) == ("undecided", "unsure", None)
    assert (result.position, result.chance, result.usage.calls) == ("A", 0.93, 2)


def test_an_unsure_run_pauses_and_no_further_turn_makes_it_sure():
    panel = panel_of(*map(prefers, "ABB"), early_exit=False)
    calibration = calibration_of(panel.members, 1.6, 1, 0.5)
    paused = ask("Which?", panel=panel, calibration=calibration, sure=0.9, ask_me=True)
    assert "only 47.5% sure" in paused.pause.question
    assert [it.position for it in paused.pause.choices] == ["A", "B"]
    assert resume(paused.run_id, reply="again: check it", panel=panel).status == "paused"
    result = resume(paused.run_id, reply="B", panel=panel)
    assert (result.position, result.decided_by, result.chance) == ("B", "human", 0.429)


def test_a_debate_can_move_the_position_but_not_its_chance():
    result = calibrated([prefers(*it) for it in ("AC", "BC", "C")], (1, 0.9, 0.8), debate=True)
    assert (result.position, result.turns, result.chance) == ("C", 1, 0.265)


def test_a_member_that_cannot_decide_is_replaced():
    result = calibrated([says({"cannot_decide": True}), *"AAB"], (3, 2, 1, 0.5))
    assert (result.position, drafters(result)) == ("A", ["m0", "m1", "m2"])


def test_the_file_stands_in_for_a_panel(file, moot):
    done = moot("ask", "Which?", "--calibration", file, "--sure", 0.96)
    assert done.returncode == 5
    assert "Leading answer: Take" in done.stdout and "right is 95.3%" in done.stdout
    assert ask("Which?", calibration=file, model=MODELS[::-1]).chance == 0.953


def test_it_is_frozen_into_the_run(file):
    paused = ask("Which?", calibration=file, sure=0.99, ask_me=True)
    file.unlink()
    with pytest.raises(InputError, match="another `model`"):
        resume(paused.run_id, reply="1", model="gemini-2.0-flash")
    assert resume(paused.run_id, reply="1").chance == 0.953


def test_a_panel_file_finds_it_beside_itself(file):
    Path("team").mkdir()
    file.rename("team/fitted.json")
    Path("team/triage.toml").write_text('calibration = "fitted.json"\nsure = 0.9')
    panel = Panel.load("team/triage.toml")
    assert (panel.jury, panel.brief, [it.model for it in panel.members]) == (True, True, MODELS)


@pytest.mark.parametrize(
    ("changes", "flags", "named"),
    [
        ({}, ["--model", MODELS[0]], "another `model` for `gemini-2.5-pro`"),
        ({}, ["--panel", "council"], "other members"),
        ({}, ["--sure", 0.9, "--debate"], "drafts alone"),
        ({}, ["--sure", 95], "between 0 and 1"),
        ({"prompts": "1-abc"}, [], "another version of moot's prompts"),
        ({"format": 2}, [], "Upgrade moot"),
        ({"ceiling": 1.5}, [], "triage.json: ceiling"),
        ({"members": []}, [], "each of the `members`"),
    ],
)
def test_what_it_does_not_fit_is_refused_before_any_call(changes, flags, named, file, moot, gemini):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))
    done = moot("ask", "Which?", "--calibration", file, *flags)
    assert (done.returncode, gemini.asked) == (2, []) and named in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_editor_may_save_it_again(file, encoding):
    clean = Panel(calibration=file)
    file.write_text(file.read_text(), encoding, newline="\r\n")
    assert Panel(calibration=file) == clean


@pytest.mark.parametrize(("sure", "is_warned"), [(0.99, False), (0.995, True)])
def test_a_batch_that_can_decide_nothing_says_so_first(file, moot, caplog, sure, is_warned):
    Path("rows.csv").write_text("question\nWhich?\n")
    flags = ("--calibration", file, "--sure", sure, "--output", "out.csv", "--dry-run")
    done = moot("batch", "rows.csv", *flags)
    assert done.returncode == 0
    assert ("no chance above 0.99, so --sure" in caplog.text) == is_warned


def test_an_unknown_flag_points_to_the_help_that_lists_the_flags(moot):
    done = moot("ask", "Which?", "--suer", 0.9)
    assert done.returncode == 2 and "--suer 0.9. See `moot ask --help`" in done.stderr
