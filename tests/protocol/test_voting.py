from collections import Counter
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from moot.protocol.voting import Tally, is_enough
from moot.protocol.wording import is_rewording


def test_a_negation_or_a_new_number_is_not_a_rewording():
    assert not is_rewording(
        "Ship the new release on Friday", "Don't ship the new release on Friday"
    )
    assert not is_rewording(
        "Hire 3 more backend engineers now", "Hire 9 more backend engineers now"
    )


def test_a_share_must_be_exceeded_exactly():
    assert [is_enough(n, 10, 0.7) for n in (7, 8)] == [False, True]
    assert [is_enough(n, 3, 2 / 3) for n in (2, 3)] == [False, True]
    assert [is_enough(n, 5, 1) for n in (4, 5)] == [False, True]


def tally_of(held, rankings, absent=0, agreement=0.5):
    holders = {it: [f"m{n}" for n in range(len(held)) if held[n] == it] for it in held}
    ballots = {f"m{n}": [{it: at for at, it in enumerate(one)}] for n, one in enumerate(rankings)}
    return Tally(holders, Counter(held), len(held), len(held) + absent, agreement, ballots)


def test_with_no_majority_a_draft_counts_as_three_ballots():
    assert tally_of("AABCD", ["BACD"] * 3 + ["ABCD"] * 2).leader("") == ("A", False)
    assert tally_of("AABCD", ["BACD"] * 4 + ["ABCD"]).winner() is None
    assert tally_of("AABCD", ["BACD"] * 5).winner() == "B"


@st.composite
def tallies(draw):
    held = draw(st.lists(st.sampled_from("ABCDE"), min_size=1, max_size=9))
    rankings = draw(st.lists(st.permutations(sorted(set(held))), max_size=len(held)))
    return tally_of(held, rankings, draw(st.integers(0, 2)), draw(st.sampled_from([0.5, 0.75, 1])))


@given(tallies())
def test_a_winner_leads_untied(tally):
    if winner := tally.winner():
        assert tally.leader("any seed") == (winner, False)
        assert tally.standings()[0].position == winner


@given(tallies())
def test_a_majority_of_drafts_loses_only_to_a_rival_on_every_seats_ballot(tally):
    ((most, count),) = Counter(tally.drafts).most_common(1)
    if 2 * count > tally.received and (winner := tally.winner()) not in (None, most):
        ballots = [it for (it,) in tally.ballots.values()]
        assert sum(it[winner] < it[most] for it in ballots) == tally.seats


@given(tallies())
def test_no_seat_counts_twice(tally):
    margins = {it.position: it.margins for it in tally.standings()}
    for position, by_rival in margins.items():
        for rival, margin in by_rival.items():
            assert margin == -margins[rival][position] and abs(margin) <= tally.seats


@given(tallies())
def test_the_order_of_members_does_not_matter(tally):
    holders, ballots = dict(reversed(tally.holders.items())), dict(reversed(tally.ballots.items()))
    mirrored = replace(tally, holders=holders, ballots=ballots)
    assert (mirrored.winner(), mirrored.leader("s")) == (tally.winner(), tally.leader("s"))
