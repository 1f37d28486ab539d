"""Discussion must not undo a sound vote, and a reply is passed over only if it can't matter."""

import random
from collections import Counter
from dataclasses import replace
from itertools import permutations, product
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moot.protocol.late_replies import is_settled, late_after
from moot.protocol.policy import next_step
from moot.protocol.steps import End
from moot.result import Usage
from tests.protocol.simulation import Unlimited, critique, drafted, to_the_end

RIGHT, WRONG = "Right", ["Tempting", "Odd", "Wild"]
QUESTIONS = 600


def gain(accuracy, rank):
    """In points, over the drafts' own vote with ties drawn. Errors cluster on one wrong answer."""
    draw, gains = random.Random(accuracy), []
    for seed in range(QUESTIONS):
        chance = draw.betavariate(4 * accuracy, 4 * (1 - accuracy))
        drafts = [
            RIGHT if draw.random() < chance else draw.choices(WRONG, [6, 3, 1])[0] for _ in range(5)
        ]
        counts = Counter(drafts)
        leaders = [it for it in counts if counts[it] == max(counts.values())]
        winner = to_the_end(drafted(drafts, seed), lambda shown: rank(shown, draw))
        gains.append((winner == RIGHT) - (RIGHT in leaders) / len(leaders))
    return 100 * fmean(gains)


def at_random(shown, draw):
    return draw.sample(shown, len(shown))


def seeing(chance):
    """A critic who knows the right answer when it sees it, so much of the time."""

    def rank(shown, draw):
        sees = draw.random() < chance
        return sorted(at_random(shown, draw), key=lambda it: sees and it != RIGHT)

    return rank


@pytest.mark.parametrize("accuracy", [0.45, 0.7])
@pytest.mark.parametrize("rank", [at_random, lambda shown, draw: shown])
def test_critics_who_know_nothing_cost_at_most_three_points(accuracy, rank):
    assert gain(accuracy, rank) >= -3


def test_good_critics_rescue_a_right_minority():
    assert gain(0.45, seeing(0.5)) >= 4
    assert gain(0.45, seeing(0.9)) >= 15


@st.composite
def phases(draw):
    """A critique phase with some replies in, and who is still to reply."""
    positions = draw(st.lists(st.sampled_from(["Bus", "Tram", "Train"]), min_size=3, max_size=6))
    run = drafted(positions, agreement=draw(st.sampled_from([0.5, 0.5, 0.75]))).at(1)
    members, shown = draw(st.permutations(run.panel.members)), sorted(set(positions))
    late = draw(st.integers(1, 2))
    for member in members[late:]:
        same = draw(st.sampled_from([[], [], [shown[:2]], [shown]]))
        run = run.after(critique(member.name, 1, shown, draw(st.permutations(shown)), same))
    return run, members[:late], shown


@settings(max_examples=150)
@given(phases())
def test_a_critique_is_passed_over_only_if_no_reply_could_change_the_winner(phase):
    run, late, shown = phase
    if not is_settled(run, "critique", late):
        return
    winner = run.tally.winner()
    replies = list(product(permutations(shown), [[], [shown[:2]], [shown]]))
    for said in product(replies, repeat=len(late)):
        heard = run
        for member, (ranking, same) in zip(late, said, strict=True):
            heard = heard.after(critique(member.name, 1, shown, list(ranking), same))
        step = next_step(heard, Unlimited())
        assert isinstance(step, End) and step.position == winner


def test_a_last_critique_is_awaited_only_while_it_could_overturn_the_majority():
    def is_passed_over(*firsts):
        run = drafted(["Bus", "Bus", "Bus", "Tram", "Tram"]).at(1)
        for number, first in enumerate(firsts):
            run = run.after(critique(f"m{number}", 1, ["Bus", "Tram"], [first]))
        return is_settled(run, "critique", run.panel.members[len(firsts) :])

    assert is_passed_over("Bus", "Tram", "Tram", "Tram")
    assert not is_passed_over("Tram", "Tram", "Tram", "Tram")
    assert not is_passed_over("Bus", "Bus")


@given(phases(), st.randoms())
def test_the_order_of_the_entries_never_changes_the_winner(phase, draw):
    run, *_ = phase
    drafts, said = run.entries[: len(run.panel.members)], run.entries[len(run.panel.members) :]
    again = drafted([it.position for it in drafts], agreement=run.panel.limits.agreement)
    assert again.after(draw.sample(said, len(said))).tally.winner() == run.tally.winner()


@pytest.mark.parametrize(("last_model", "seconds"), [("quick", 13), ("thorough", 39)])
def test_a_slower_model_gets_longer_but_one_slow_draft_does_not(last_model, seconds):
    def took(entry, seconds, model="quick"):
        return entry.model_copy(update={"model": model, "usage": Usage(seconds=seconds)})

    run = drafted(["Bus", "Bus", "Tram"])
    first, second, last = run.entries
    run = replace(run, entries=[took(first, 20), took(second, 20), took(last, 60, last_model)])
    heard = [took(critique(name, 1, ["Bus", "Tram"], [])[0], 10) for name in ("m0", "m1")]
    assert late_after(run, heard, [run.panel.member("m2")]) == pytest.approx(seconds)
