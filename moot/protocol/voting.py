"""The tally. Drafts are the only independent evidence, so ballots must be strong to undo them."""

import random
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import permutations

from moot.result import Standing

BALLOTS_A_DRAFT = 3

Ranks = Mapping[str, int]
"""One ballot: the place of each position that its voter was shown, from 0."""


def is_enough(count: int, seats: int, agreement: float) -> bool:
    """Whether `count` is more than `agreement` of the seats; every seat always is."""
    return count == seats or Fraction(count, seats) > Fraction(agreement).limit_denominator(1000)


@dataclass(frozen=True)
class Tally:
    holders: Mapping[str, Sequence[str]]
    """The seats that now hold each position."""
    drafts: Mapping[str, int]
    received: int
    """All the drafts, including those whose position nobody holds any more."""
    seats: int
    agreement: float = 0.5
    ballots: Mapping[str, Sequence[Ranks]] = field(default_factory=dict)
    """By seat, the latest first."""
    finalists: Collection[str] = ()
    """After a revision, only these can win."""
    ranking: Sequence[str] = ()
    """Every position, the winner first, where another rule takes the place of the count."""
    chances: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def _preferring(self) -> dict[tuple[str, str], set[str]]:
        """For each pair, the seats whose latest ballot on the two puts the first one higher."""
        found: dict[tuple[str, str], set[str]] = {it: set() for it in permutations(self.holders, 2)}
        for seat, ballots in self.ballots.items():
            prefers: dict[tuple[str, str], bool] = {}
            for ranks in reversed(ballots):
                prefers |= {(a, b): ranks[a] < ranks[b] for a, b in permutations(ranks, 2)}
            for pair in found.keys() & prefers.keys():
                if prefers[pair]:
                    found[pair].add(seat)
        return found

    def _lead(self, position: str, rival: str, unheard: int = 0) -> int:
        """How far `position` is ahead, in ballots, if `unheard` more all go to `rival`."""
        ours, theirs = self._preferring[position, rival], self._preferring[rival, position]
        lead = len(ours) - len(theirs) - unheard
        ahead = self.drafts[position] - self.drafts[rival]
        # A majority of the drafts falls only to a rival that every seat prefers.
        if 2 * self.drafts[position] > self.received:
            return -1 if len(theirs) + unheard >= self.seats else BALLOTS_A_DRAFT * ahead
        if 2 * self.drafts[rival] > self.received:
            return 1 if len(ours) == self.seats else BALLOTS_A_DRAFT * ahead
        return lead + BALLOTS_A_DRAFT * ahead

    def winner(self, unheard: int = 0) -> str | None:
        """The position that beats each rival with enough seats, whatever `unheard` ballots say."""
        if self.ranking:
            return self.ranking[0]
        for position in self.finalists or self.holders:
            rivals = {*self.finalists} - {position} or self.holders.keys() - {position}
            backers = [self._preferring[position, rival] for rival in rivals] or [set()]
            fewest = min(len({*self.holders[position], *it}) for it in backers)
            beats_all = all(self._lead(position, rival, unheard) > 0 for rival in rivals)
            if beats_all and is_enough(fewest, self.seats, self.agreement):
                return position
        return None

    @cached_property
    def _strengths(self) -> dict[str, tuple[bool, bool, int, int, int]]:
        winner, strengths = self.winner(), {}
        for it, seats in self.holders.items():
            leads = [self._lead(it, rival) for rival in self.holders if rival != it]
            wins = sum(lead > 0 for lead in leads)
            strengths[it] = (it == winner, it in self.finalists, wins, sum(leads), len(seats))
        return strengths

    def _ranked(self, seed: str) -> Sequence[str]:
        """The strongest first, with ties drawn."""
        drawn = random.Random(seed).sample(sorted(self.holders), len(self.holders))
        return self.ranking or sorted(drawn, key=self._strengths.__getitem__, reverse=True)

    def leader(self, seed: str) -> tuple[str, bool]:
        """The strongest position, and whether it had to be drawn from a tie."""
        first, *rest = self._ranked(seed)
        return first, any(self._strengths[it] == self._strengths[first] for it in rest)

    def contenders(self, seed: str) -> list[str]:
        """The top two, and the third if it beats as many rivals as the second does."""
        top = self._ranked(seed)[:3]
        return [it for it in top if self.wins(it) >= self.wins(top[:2][-1])]

    def wins(self, position: str) -> int:
        return self._strengths[position][2]

    def _margin(self, position: str, rival: str) -> int:
        """Seats for minus seats against. One with no ballot on the two counts for what it holds."""
        ours, theirs = self._preferring[position, rival], self._preferring[rival, position]
        unvoted = ({*self.holders[it]} - ours - theirs for it in (position, rival))
        return len(ours) + len(next(unvoted)) - len(theirs) - len(next(unvoted))

    def standings(self) -> list[Standing]:
        return [
            Standing(
                position=it,
                votes=len(self.holders[it]),
                members=list(self.holders[it]),
                margins={rival: self._margin(it, rival) for rival in self.holders if rival != it},
                chance=self.chances.get(it),
            )
            for it in self.ranking
            or sorted(self.holders, key=self._strengths.__getitem__, reverse=True)
        ]
