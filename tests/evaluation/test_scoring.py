from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moot.evaluation.scoring import LabelledQuestion
from moot.evaluation.statistics import mcnemar_p, wilson_interval


def answered(answer, *options):
    return LabelledQuestion("line 1", "What is it?", answer, options)


@pytest.mark.parametrize(
    ("answer", "position", "is_right"),
    [
        ("1200", "$1,200", True),
        ("$1,200", "The answer is 1 200.00 dollars.", True),
        ("1234.5", "1.234,50 €", True),
        ("1,5", "1.5 litres", True),
        ("18", "18 eggs", True),
        ("0.35", "35%", True),
        ("5", "not 5", False),
        ("5", "5 million", False),
        ("5 kg", "5 lb", False),
        ("0.5", ".50", True),
        ("25%", "25 percent", True),
        ("-5", "−$5", True),
        ("5", "-5", False),
        ("18", "18 or 19", False),
        ("18", "180", False),
        ("18", "18.5", False),
        ("1", "1/2", False),
        ("2", "H2O", False),
        ("3.1", "3.1.4", False),
        ("New York", " new  YORK.", True),
        ("York", "New York", False),
        ("Apollo 11", "Route 11", False),
        ("18", None, False),
    ],
)
def test_a_position_is_scored_against_the_answer(answer, position, is_right):
    assert answered(answer).is_right(position) is is_right


def test_options_that_read_as_one_number_stay_apart():
    question = answered("3.10", "3.1", "3.10")
    assert question.is_right("3.10") and not question.is_right("3.1")


@given(st.integers(-(10**12), 10**12), st.sampled_from(["{}", "{:,}", "About {:,} eggs.", "{}.00"]))
def test_a_number_matches_itself_however_it_is_written(number, form):
    assert answered(str(number)).is_right(form.format(number))
    assert not answered(str(number + 1)).is_right(form.format(number))


@given(st.text("0123456789.,-e $'"))
def test_an_answer_always_matches_itself(text):
    assert answered(text).is_right(text)


def test_the_vote_groups_answers_as_they_are_scored():
    question = answered("18")
    assert question.is_right(question.majority(["7", "7", "18 eggs", "$18", "18.0"], "seed"))


@given(st.lists(st.sampled_from("123"), min_size=1), st.text(), st.randoms())
def test_the_vote_ignores_the_order_and_the_answer_key(positions, seed, random):
    winner = answered("1").majority(positions, seed)
    random.shuffle(positions)
    assert answered("2").majority(positions, seed) == winner
    assert positions.count(winner) == max(Counter(positions).values())


def test_ties_fall_both_ways():
    assert {answered("1").majority(["1", "2"], str(seed)) for seed in range(20)} == {"1", "2"}


def test_known_intervals_and_p_values():
    assert wilson_interval(8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert wilson_interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)
    assert mcnemar_p(6, 0) == 2 / 64
    assert mcnemar_p(2, 10) == 2 * (1 + 12 + 66) / 4096
    assert mcnemar_p(0, 0) == 1
    assert mcnemar_p(1100, 1000) == pytest.approx(0.0307, abs=1e-4)


@given(st.integers(0, 200), st.integers(1, 200))
def test_the_statistics_stay_in_bounds(right, wrong):
    low, high = wilson_interval(right, right + wrong)
    assert 0 <= low <= right / (right + wrong) < high <= 1
    assert 0 < mcnemar_p(right, wrong) == mcnemar_p(wrong, right) <= 1
