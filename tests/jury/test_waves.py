"""A jury with no calibration."""

import json
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage

from moot import InputError, Limits, ask, build_graph, resume
from moot.guards.request import Request
from moot.panel import Overrides
from moot.protocol.jury import more_drafts, upset_chance
from moot.runs.estimate import estimate
from tests.juries import drafters, jury_of
from tests.scripted import deliberate, prefers, says
from tests.standin import gemini_error

GARBLED = AIMessage("No JSON here.")


def test_two_who_agree_end_it_as_a_vote_and_only_they_are_seated():
    result = deliberate(jury_of(*"AABBBBBBB"))
    assert (result.position, result.decided_by, result.usage.calls) == ("A", "vote", 2)
    assert (result.support, result.chance, result.points, result.absent) == (1, None, [], [])
    assert [it.sender for it in result.transcript if it.payload["kind"] == "seat"] == ["m0", "m1"]


def test_each_wave_is_the_fewest_that_could_end_it():
    events = build_graph(jury_of(*"ABBBBAAAA")).stream({"question": "Which?"}, stream_mode="custom")
    waves = [it["members"] for it in events if it["type"] == "phase" and it["members"]]
    assert waves == [["m0", "m1"], ["m2", "m3", "m4"]]


def test_a_reply_that_fails_is_replaced():
    result = deliberate(jury_of(says(analyze=GARBLED), *"AABBBBBB"))
    assert (result.position, drafters(result)) == ("A", ["m1", "m2"])
    assert [it.member for it in result.absent] == ["m0"]


def test_the_quorum_counts_the_seats_asked():
    broken = [says(analyze=GARBLED) for _ in range(2)]
    assert drafters(deliberate(jury_of(*broken, *"AAAAAAA"))) == ["m2", "m3", "m4"]
    assert deliberate(jury_of(*broken, *"AA")).stop_reason == "no_quorum"
    assert len(drafters(deliberate(jury_of(*"AAAAAAA", quorum=4)))) == 4


def test_a_model_that_is_down_is_not_tried_in_every_seat_and_the_run_resumes(gemini):
    gemini.behave = lambda asked: gemini_error(403, "API key not valid.")
    failed = ask("Which?", panel="jury")
    assert (failed.stop_reason, len(gemini.asked)) == ("no_quorum", 2)
    gemini.behave = lambda asked: None
    assert drafters(resume(failed.run_id)) == ["juror_1", "juror_2"]


def test_jurors_who_cannot_decide_end_it_early():
    result = deliberate(jury_of(*(says({"cannot_decide": True}) for _ in range(9))))
    assert (result.stop_reason, result.usage.calls) == ("cannot_decide", 2)


def test_a_split_is_not_debated_unless_asked_and_is_not_called_a_win():
    result = deliberate(jury_of(*"ABCA"))
    assert (result.position, result.decided_by, result.turns) == ("A", "rule", 0)
    debated = deliberate(jury_of(*(prefers(*it) for it in ("AB", "B", "CB")), debate=True))
    assert (debated.position, debated.decided_by, debated.turns) == ("B", "vote", 1)
    assert deliberate(jury_of(*"AAB", debate=True)).usage.calls == 2


def test_a_budget_cuts_a_wave_short_and_the_result_says_so():
    result = deliberate(jury_of(*"ABAAAAAAA", max_calls=3))
    assert (result.position, result.stop_reason, result.usage.calls) == ("A", "budget", 3)


def test_models_take_turns_on_a_short_form_at_a_temperature(gemini, moot):
    gemini.behave = lambda asked: {"position": str(len(asked.path))}
    models = ("--model", "gemma-4-31b-it", "--model", "gemma-4-26b-a4b-it")
    done = moot("ask", "How many?", "--panel", "jury", *models, "--samples", 11, "--json")
    assert [it["votes"] for it in json.loads(done.stdout)["tally"]] == [6, 5]
    asked = gemini.asked[0]
    assert [*asked.schema["properties"]] == [
        "main_response",
        "position",
        "confidence",
        "cannot_decide",
    ]
    assert asked.request["generationConfig"]["temperature"] == 0.7


def test_the_estimate_is_for_the_drafts_expected_and_any_debate(gemini):
    plans = [Overrides(debate=it).jury(None) for it in (False, True)]
    assert [estimate(it, Request(question="Which?")).calls for it in plans] == [4, 8]


def test_any_panel_can_be_asked_as_a_jury(gemini):
    assert deliberate(Overrides().jury("council")).usage.calls == 2
    assert deliberate(Overrides().jury("validated")).decided_by == "review"


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"debate": True}, "always debates"),
        ({"samples": 3}, "--panel jury"),
        ({"panel": "jury", "sure": 0.9}, "needs a calibration"),
        ({"panel": "jury", "samples": 33}, "32"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(settings, named):
    with pytest.raises(InputError, match=named):
        ask("Which?", **settings)


def test_the_chance_of_an_upset():
    # After 1 to 0 the next draft is the rival's one time in three, and that makes a tie.
    assert upset_chance(1, 0, 1) == Fraction(1, 6)
    assert upset_chance(3, 3, 5) == Fraction(1, 2)
    assert upset_chance(5, 1, 3) == 0


@given(st.lists(st.sampled_from(["A", "B", "C", None]), min_size=1, max_size=15))
def test_a_jury_stops_early_only_on_a_lead_with_a_quorum(replies):
    asked, votes = 0, []
    while more := more_drafts(votes, asked, len(replies) - asked, Limits()):
        asked += more
        votes = sorted(replies[:asked].count(it) for it in "ABC")
    assert 0 < asked <= len(replies)
    if asked < len(replies):
        assert votes[-1] > votes[-2] and 2 * sum(votes) > asked
