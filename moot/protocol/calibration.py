"""A tally fitted on labelled questions: each position's chance, whom to ask next, when to stop.

The chances are a conditional logit. A position scores the sum of its holders' weights, and one
more class scores the case that nobody is right.
"""

import math
from collections.abc import Hashable, Mapping
from typing import TypeVar

from moot.panel.calibration import FEWEST_DRAFTS, Calibration
from moot.panel.limits import quorum_of

Position = TypeVar("Position", bound=Hashable)

# While all agree, those not yet asked seldom side against them by more than this share of their
# weight. After a dissent, they all might.
_LIKELY_SWING = 0.5


def chances(
    calibration: Calibration, held: Mapping[str, Position | None], options: int = 0
) -> dict[Position, float]:
    """The chance that each position is right, the leader first.

    `held` has each member asked so far, with None if it gave no answer; equal answers must be one
    position. `options` is how many the question has, or 0 if it is open.
    """
    scores = _scores(calibration, held)
    if not scores:
        return {}
    classes = list(scores.values())
    if len(scores) != options:  # If every option is held, somebody is right.
        nobody = calibration.nobody_right
        classes.append(
            nobody.base
            + nobody.per_weight * sum(classes)
            + nobody.per_split * math.log2(len(scores))
        )
    top = max(classes)
    total = sum(math.exp(score - top) for score in classes)
    return {
        position: min(calibration.ceiling, round(math.exp(score - top) / total, 3))
        for position, score in scores.items()
    }


def next_members(
    calibration: Calibration,
    held: Mapping[str, Position | None],
    options: int = 0,
    sure: float | None = None,
    quorum: int | None = None,
) -> list[str]:
    """Whom to ask now, at once: the fewest whose agreement would end the run. Nobody, to stop.

    A run stops when its leader is unlikely to change or, with `sure`, when the leader's chance
    reaches it. Once `sure` is out of reach, it buys only what it would have bought without.
    """
    waiting = [it.member for it in calibration.weights if it.member not in held]
    positions: list[Hashable] = [*_scores(calibration, held), object()]
    answers = sum(position is not None for position in held.values())
    enough = [
        count
        for count in range(len(waiting) + 1)
        if answers + count >= max(FEWEST_DRAFTS, quorum_of(len(held) + count, quorum))
    ]

    def if_joined(position: Hashable, count: int) -> dict[str, Hashable]:
        return {**held, **dict.fromkeys(waiting[:count], position)}

    if sure is not None:
        for count in enough:
            outcomes = (chances(calibration, if_joined(it, count), options) for it in positions)
            if any(max(it.values()) >= sure for it in outcomes):
                return waiting[:count]
    for count in enough:
        if _is_settled(calibration, if_joined(positions[0], count)):
            return waiting[:count]
    return waiting


def _scores(calibration: Calibration, held: Mapping[str, Position | None]) -> dict[Position, float]:
    """Highest first. A tie goes to the member asked first, whichever reply arrived first."""
    scores: dict[Position, float] = {}
    for it in calibration.weights:
        if (position := held.get(it.member)) is not None:
            scores[position] = scores.get(position, 0) + it.weight
    return dict(sorted(scores.items(), key=lambda item: -item[1]))


def _is_settled(calibration: Calibration, held: Mapping[str, Hashable]) -> bool:
    first, *others = _scores(calibration, held).values()
    unasked = sum(it.weight for it in calibration.weights if it.member not in held)
    return first - others[0] >= unasked if others else first >= _LIKELY_SWING * unasked
