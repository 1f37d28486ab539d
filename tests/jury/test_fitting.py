"""Fitting and validating a tally, on simulated members whose accuracy is known."""

import random
from statistics import fmean

import pytest

from moot import Member, Panel
from moot.evaluation.advice import advice
from moot.evaluation.fitting import ceiling, fit, highest_level, surest_record
from moot.evaluation.replaying import AnsweredQuestion, Replayed, calibration_error, replay
from moot.evaluation.validation import validate
from tests.juries import calibration_of, drafters
from tests.scripted import deliberate, says


def simulated(accuracies, count, traps=0.0, seed=0):
    """Members err apart, except on a share of `traps`, where all give one wrong answer."""
    rng, rows = random.Random(seed), []
    members = [Member(name=f"m{n}", role="Expert", model=f"x:{n}") for n in range(len(accuracies))]
    for _ in range(count):
        held = ["A" if rng.random() < it else rng.choice("BCD") for it in accuracies]
        answer = "E" if rng.random() < traps else "A"
        rows.append(AnsweredQuestion({f"m{n}": it for n, it in enumerate(held)}, answer))
    return rows, members


def advised(accuracies, count=200, **more):
    rows, members = simulated(accuracies, count, **more)
    return "\n".join(advice(validate(rows, members, {it.name: 0.01 for it in members})))


def test_chances_hold_on_unseen_questions_and_the_tally_beats_a_vote():
    accuracies = (0.5, 0.85, 0.45, 0.7, 0.5)
    calibration = fit(*simulated(accuracies, 400))
    unseen, _ = simulated(accuracies, 1000, seed=1)
    runs = [replay(calibration, row) for row in unseen]
    assert [it.member for it in calibration.weights[:2]] == ["m1", "m3"]
    assert calibration_error(runs) < 0.04 and fmean(len(it.asked) for it in runs) < 3.5
    assert fmean(it.is_right for it in runs) > fmean(row.plain_vote for row in unseen)


def test_the_calibration_error_is_the_mean_gap():
    runs = [Replayed(it, 0.9, ()) for it in (True, False)] + [Replayed(True, 0.3, ())] * 2
    assert calibration_error(runs) == pytest.approx((0.4 + 0.7) / 2)


def test_where_a_consensus_is_right_93_percent_a_fit_seldom_allows_95():
    fits = [fit(*simulated((0.9,) * 3, 200, traps=0.07, seed=seed)) for seed in range(10)]
    ceilings = sorted(it.ceiling for it in fits)
    assert ceilings[0] > 0.85 and ceilings[-2] < 0.95  # One sample in ten may be lucky.
    assert ceiling(20, 20) < 0.95 < ceiling(100, 100)


def test_a_level_must_be_borne_out_by_the_runs_that_would_stop_at_it():
    rows, members = simulated((1,) * 5, 200)
    # The first two share a mistake on every twentieth question, and the others on some more.
    for n, row in enumerate(rows):
        wrong = {0: ("m0", "m1"), 1: ("m2", "m3", "m4")}.get(n % 20, ())
        row.held.update(dict.fromkeys(wrong, "B"))
    hasty = calibration_of(members, *(5,) * 5)
    assert ceiling(*surest_record(hasty, rows)) > 0.97
    assert 0.93 < highest_level(hasty, rows) <= ceiling(190, 200)


def test_the_cheap_are_asked_first_unless_that_costs_accuracy():
    costs = {"m0": 1, "m1": 0.05, "m2": 0.05}
    assert fit(*simulated((0.9, 0.88, 0.88), 300), costs).weights[-1].member == "m0"
    rows, members = simulated((0.9, 1, 1), 300)
    # The cheap two share their mistakes, so their agreement must not end a run.
    rows = [
        AnsweredQuestion(row.held | dict.fromkeys(("m1", "m2"), "AAAB"[n % 4]), "A")
        for n, row in enumerate(rows)
    ]
    calibration = fit(rows, members, costs)
    assert all("m0" in replay(calibration, row).asked for row in rows)


def test_samples_of_one_model_share_a_weight():
    rows, members = simulated((0.7,) * 3, 60)
    samples = [it.model_copy(update={"model": "x:0"}) for it in members]
    assert len({it.weight for it in fit(rows, samples).weights}) == 1


def test_a_replay_ends_as_the_graph_does():
    rows, members = simulated((0.8, 0.6, 0.6, 0.5), 100)
    calibration = fit(rows, members)
    for row in [*rows[:8], AnsweredQuestion({"m0": None, "m1": "B", "m2": "A", "m3": "A"}, "A")]:
        models = [says(it or {"cannot_decide": True}) for it in row.held.values()]
        seats = [it.model_copy(update={"model": m}) for it, m in zip(members, models, strict=True)]
        fitted = calibration.model_copy(update={"members": tuple(seats)})
        result = deliberate(Panel(calibration=fitted, sure=0.9))
        found = Replayed(result.position == "A", result.chance, tuple(drafters(result)))
        assert found == replay(calibration, row, 0.9)


def test_advice():
    lopsided = advised((0.97, 0.5, 0.25), traps=0.1)
    assert "m0 alone is the better buy" in lopsided and "m2 adds nothing" in lopsided
    assert "nothing is decided: even the surest" in lopsided
    even = advised((0.7,) * 5)
    assert "which is beyond chance" in even and "adds nothing" not in even
    assert "too few questions to promise --sure 0.9" in advised((0.8,) * 3, 30)


def test_no_level_above_the_files_ceiling_is_reported_to_decide_anything():
    for seed in range(6):  # Now and then, one fold's ceiling is higher than the whole's.
        rows, members = simulated((0.9, 0.85, 0.75), 200, traps=0.03, seed=seed)
        report = validate(rows, members, {it.name: 0.01 for it in members})
        above = [it for it in report.levels if it.sure > report.calibration.ceiling]
        assert {(it.decided, it.accuracy) for it in above} == {(0, None)}
