"""A jury is asked in waves: who is in the next one, and whether it has ended split."""

import math
from collections import Counter
from collections.abc import Collection
from fractions import Fraction
from functools import cache

from moot.panel import Limits, Member, Panel
from moot.panel.calibration import FEWEST_DRAFTS
from moot.panel.limits import quorum_of
from moot.protocol.calibration import next_members
from moot.protocol.deliberation import Deliberation
from moot.protocol.transcript import AbsenceEntry, DraftEntry
from moot.protocol.values import gist
from moot.protocol.voting import is_enough

UNLIKELY = Fraction(1, 10)
# For estimates: most questions end with the first wave, and a few take every seat.
_LATER_DRAFTS = 2


def next_wave(run: Deliberation) -> list[Member]:
    """The fewest seats whose agreement would end the run. Nobody, if it has heard enough."""
    panel, limits = run.panel, run.panel.limits
    waiting = [it for it in panel.drafters if it not in run.seats]
    if not limits.early_exit:
        return waiting
    if calibration := panel.calibration:
        names = next_members(calibration, run.drafted, len(run.options), panel.sure, limits.quorum)
        return [panel.member(it) for it in names]
    waiting = [it for it in waiting if not _is_down(run, it)]
    # Those who cannot decide are a camp too, so a question with no answer ends as soon as any.
    held = (run.drafted[it.sender] for it in run.every(DraftEntry))
    votes = Counter(gist(it) if it and run.answer_type else it for it in held)
    return waiting[: more_drafts(votes.values(), len(run.seats), len(waiting), limits)]


def _is_down(run: Deliberation, seat: Member) -> bool:
    """Whether its model has failed for good in another seat, and replied in none."""
    alike = {
        it.name
        for it in run.seats
        if (it.model is seat.model or (isinstance(it.model, str) and it.model == seat.model))
        and (it.base_url, it.api_key_env) == (seat.base_url, seat.api_key_env)
    }
    has_failed = any(it.lasting and it.sender in alike for it in run.every(AbsenceEntry))
    return has_failed and not any(it.sender in alike for it in run.every(DraftEntry))


def more_drafts(votes: Collection[int], asked: int, left: int, limits: Limits) -> int:
    """How many of the `left` seats to ask now. A failed reply is `asked`, but not in `votes`."""
    first, second, *_ = *sorted(votes, reverse=True), 0, 0
    clear = [
        count
        for count in range(left + 1)
        if sum(votes) + count >= max(FEWEST_DRAFTS, quorum_of(asked + count, limits.quorum))
        and upset_chance(first + count, second, left - count) < UNLIKELY
    ]
    winning = (it for it in clear if is_enough(first + it, asked + it, limits.agreement))
    return next(winning, clear[0] if clear else left)


@cache
def upset_chance(first: int, second: int, left: int) -> Fraction:
    """The chance that `left` more drafts put the runner-up ahead, counting a tie as half.

    It assumes, cautiously, that each goes to one of the two. With a uniform prior on their
    shares, the runner-up's gain is beta-binomial.
    """
    halves = 0
    for gain in range(left + 1):
        lead = first + left - gain - (second + gain)
        ways = math.comb(second + gain, gain) * math.comb(first + left - gain, first)
        halves += ways * ((lead < 0) + (lead <= 0))
    return Fraction(halves, 2 * math.comb(first + second + left + 1, left))


def is_split(run: Deliberation) -> bool:
    """Whether the drafts have left enough doubt for a debate to settle."""
    if len(run.holders) < 2:
        return False
    if run.chances:
        return max(run.chances.values()) <= 0.5
    first, second, *_ = sorted(run.tally.drafts.values(), reverse=True)
    return first - second < 2 or not run.tally.winner()


def expected_seats(panel: Panel) -> list[Member]:
    """Those whom a run is expected to ask."""
    seats, limits = panel.drafters, panel.limits
    if not (panel.jury and limits.early_exit):
        return seats
    if calibration := panel.calibration:
        first = next_members(calibration, {}, 0, panel.sure, limits.quorum)
        count = math.ceil(calibration.calls) + len(first) - FEWEST_DRAFTS
        return [panel.member(it.member) for it in calibration.weights[:count]]
    return seats[: more_drafts([], 0, len(seats), limits) + _LATER_DRAFTS]
