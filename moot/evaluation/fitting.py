"""Fits a calibration to what each member answered on labelled questions."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from statistics import fmean
from typing import Any

from moot.evaluation.replaying import AnsweredQuestion, replay
from moot.panel import Member
from moot.panel.calibration import Calibration, NobodyRight, Weight, traits
from moot.prompts.version import draft_version
from moot.protocol.calibration import chances

# The standard deviations of the normal priors, in log-odds.
_WEIGHT_SPREAD = 0.5
_OTHER_SPREAD = 2.0
# Models share mistakes, and labels have them too. So a chance above the usual must be earned,
# against the weight of this many questions: a lucky few must not promise 0.95.
_USUAL_CEILING = 0.9
_PRIOR_QUESTIONS = 50
_HIGHEST_CHANCE = 0.999
_STEP = 0.005
# The accuracy that asking cheaper members first may give up.
_NEGLIGIBLE = 0.005

Rows = Sequence[AnsweredQuestion]
Costs = Mapping[str, float]
"""By member, the mean price of a draft in US dollars."""
Patterns = dict[tuple[tuple[tuple[int, ...], ...], int, bool], float]
"""Counts by the seats on each side, the side that was right, and whether none could be."""


def fit(rows: Rows, members: Sequence[Member], costs: Costs | None = None) -> Calibration:
    """It asks the most accurate first, or the most weight for the dollar if that does as well."""
    accuracy = {
        it.name: fmean(row.is_right(twin.name) for twin in _twins(it, members) for row in rows)
        for it in members
    }
    best = _fit_in_order(rows, members, sorted(accuracy, key=lambda name: -accuracy[name]))
    if not (costs and any(costs.values())):
        return best
    # A free member still takes time, so it is priced as a very cheap one.
    least = max(costs.values()) / 100
    by_value = sorted(best.weights, key=lambda it: -it.weight / max(costs[it.member], least))
    if by_value == [*best.weights]:
        return best
    cheap = _fit_in_order(rows, members, [it.member for it in by_value])
    (right, price), (cheap_right, cheap_price) = (_record(it, rows, costs) for it in (best, cheap))
    return cheap if cheap_price < price and cheap_right >= right - _NEGLIGIBLE else best


def _twins(member: Member, members: Sequence[Member]) -> list[Member]:
    """Seats that sample one model alike, between which any difference is luck."""
    if member.model is not None and not isinstance(member.model, str):
        members = [it for it in members if it.model is member.model]
    return [it for it in members if traits(it) == traits(member)]


def _record(calibration: Calibration, rows: Rows, costs: Costs) -> tuple[float, float]:
    runs = [replay(calibration, row) for row in rows]
    return fmean(it.is_right for it in runs), sum(costs[name] for it in runs for name in it.asked)


def _fit_in_order(rows: Rows, members: Sequence[Member], order: Sequence[str]) -> Calibration:
    first_twin = {it.name: _twins(it, members)[0].name for it in members}
    # The first fit tells where each run stops, which is where the second must be right.
    stops = [len(order)] * len(rows)
    for _ in range(2):
        patterns = _patterns(rows, order, stops)
        weights, nobody = _fit_logit(patterns, [first_twin[name] for name in order])
        calibration = Calibration(
            members=tuple(members),
            prompts=draft_version(members),
            questions=len(rows),
            weights=tuple(Weight(member=a, weight=b) for a, b in zip(order, weights, strict=True)),
            nobody_right=nobody,
            ceiling=_HIGHEST_CHANCE,
        )
        stops = [len(replay(calibration, row).asked) for row in rows]
    measured = {"ceiling": highest_level(calibration, rows), "calls": round(fmean(stops), 2)}
    return calibration.model_copy(update=measured)


def highest_level(calibration: Calibration, rows: Rows) -> float:
    """Runs stop as soon as they are sure, so they too must bear out a level above the usual."""
    level = ceiling(*surest_record(calibration, rows))
    while level > _USUAL_CEILING:
        runs = (replay(calibration, row, level) for row in rows)
        right = [it.is_right for it in runs if it.chance >= level]
        if ceiling(sum(right), len(right)) >= level:
            break
        level = max(round(level - _STEP, 3), _USUAL_CEILING)
    return level


def surest_record(calibration: Calibration, rows: Rows) -> tuple[int, int]:
    """How many of the surest questions the tally gets right, and how many they are.

    They are those on which all agree, or the surest third if that is more.
    """
    outcomes = []
    for row in rows:
        if found := chances(calibration, row.held, row.options):
            leader = next(iter(found))
            outcomes.append((len(found) == 1, found[leader], leader == row.answer))
    outcomes.sort(key=lambda outcome: outcome[:2], reverse=True)
    surest = outcomes[: max(sum(agreed for agreed, _, _ in outcomes), len(rows) // 3)]
    return sum(is_right for _, _, is_right in surest), len(surest)


def ceiling(right: int, total: int) -> float:
    """The highest chance that a record of `right` in `total` bears out."""
    earned = (right + _USUAL_CEILING * _PRIOR_QUESTIONS) / (total + _PRIOR_QUESTIONS)
    return min(round(earned, 3), _HIGHEST_CHANCE)


def _patterns(rows: Rows, order: Sequence[str], stops: Sequence[int]) -> Patterns:
    """Each question counts once: half where its run stops, and half where `sure` could take it."""
    patterns: Patterns = defaultdict(float)
    for row, stop in zip(rows, stops, strict=True):
        sides: dict[Hashable, tuple[int, ...]] = {}
        for asked, name in enumerate(order, 1):
            if (position := row.held[name]) is not None:
                sides[position] = (*sides.get(position, ()), asked - 1)
            if sides and asked >= stop:
                right = list(sides).index(row.answer) if row.answer in sides else -1
                is_open = len(sides) != row.options or right < 0
                share = (asked == stop) + 1 / (len(order) - stop + 1)
                patterns[tuple(sides.values()), right, is_open] += share / 2
    return patterns


@cache
def _thread_pools() -> Any:
    """It knows only the libraries that are loaded, so scipy must be."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _fit_logit(patterns: Patterns, kinds: Sequence[str]) -> tuple[list[float], NobodyRight]:
    """The likeliest weights, shrunk towards their mean. Members of one kind share a weight."""
    import numpy as np
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    kind_of = [[*dict.fromkeys(kinds)].index(it) for it in kinds]
    size = max(kind_of) + 1
    # A class for each position that could be held, and a last one for "nobody is right".
    shape = len(patterns), len(kinds) + 1
    holders, seen, possible = np.zeros((*shape, size)), np.zeros(shape), np.zeros(shape, bool)
    for n, ((sides, right, is_open), count) in enumerate(patterns.items()):
        for side, seats in enumerate(sides):
            np.add.at(holders[n, side], [kind_of[it] for it in seats], 1)
        possible[n, : len(sides)], possible[n, -1] = True, is_open
        seen[n, right] = count
    splits = np.log2(possible[:, :-1].sum(axis=1))

    def loss_and_slope(parameters: Any) -> tuple[float, Any]:
        weights, (per_weight, base, per_split) = parameters[:size], parameters[size:]
        scores = holders @ weights
        heard = scores.sum(axis=1)
        scores[:, -1] = base + per_weight * heard + per_split * splits
        logs = log_softmax(np.where(possible, scores, -np.inf), axis=1)
        excess = np.exp(logs) * seen.sum(axis=1, keepdims=True) - seen
        nobody = excess[:, -1]
        by_weight = np.einsum("pc,pck->k", excess + per_weight * nobody[:, None], holders)
        slope = np.array([*by_weight, nobody @ heard, nobody.sum(), nobody @ splits])
        pull = (weights - weights.mean()) / _WEIGHT_SPREAD**2
        pull += weights.mean() / size / _OTHER_SPREAD**2
        pull = np.array([*pull, 0, base / _OTHER_SPREAD**2, per_split / _OTHER_SPREAD**2])
        return float(pull @ parameters / 2 - seen[possible] @ logs[possible]), slope + pull

    bounds = [(0, 20)] * size + [(0, 1)] + [(-20, 20)] * 2
    start = [1] * size + [0.5, 0, 0]
    # On matrices this small, threads mostly wait for each other, above all on a busy machine.
    with _thread_pools().limit(limits=1, user_api="blas"):
        found = minimize(loss_and_slope, start, method="L-BFGS-B", jac=True, bounds=bounds)
    *weights, per_weight, base, per_split = (round(float(it), 3) for it in found.x)
    nobody = NobodyRight(base=base, per_weight=per_weight, per_split=per_split)
    return [weights[it] for it in kind_of], nobody
