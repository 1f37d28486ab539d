"""Which typed answer wins. It is always one member's whole answer, and never a blend.

A typed position is its value as JSON text. Each function takes one position for each seat.
"""

import json
from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import Any

from moot.protocol.equality import fold
from moot.result import Spread

NEAR = 0.25
"""A number is near the median if it is within this share of it."""
_MOST_WORDS_IN_A_VALUE = 6

Path = tuple[str, ...]


def identity(position: str) -> str:
    """The same for answers that differ only in case, spacing, or the order of their keys."""
    return _key(json.loads(position))


def gist(position: str) -> str:
    """Its identity without any prose, which no two members write alike."""
    return _key(json.loads(position), without_prose=True)


def ranking(positions: Sequence[str]) -> list[str]:
    """The distinct positions, the nearest to the median or to the winner of each field first."""
    answers = [_fields(json.loads(it)) for it in positions]
    scores = [[0, 0] for _ in answers]
    for path in {path for it in answers for path in it}:
        values = [it.get(path) for it in answers]
        votes = Counter(keys := [_key(it) for it in values])
        most = max(votes.values())
        winners = [n for n, key in enumerate(keys) if votes[key] == most]
        if all(map(_is_number, values)):
            # A lone number goes by the median. In a field, that only breaks a tie.
            middle = median(numbers := [float(it or 0) for it in values])
            gaps = {n: abs(numbers[n] - middle) for n in (winners if path else range(len(keys)))}
            # The two in the middle are equally near, whatever rounding makes of it.
            winners = [n for n in gaps if gaps[n] <= min(gaps.values()) * (1 + 1e-9)]
        for n, key in enumerate(keys):
            scores[n][0] += n in winners
            scores[n][1] += votes[key]
    order = sorted(range(len(positions)), key=scores.__getitem__, reverse=True)
    return list(dict.fromkeys(positions[n] for n in order))


def spread(positions: Sequence[str]) -> Spread | None:
    """None unless the answers are several numbers."""
    numbers = [json.loads(it) for it in positions]
    if len(numbers) < 2 or not all(map(_is_number, numbers)):
        return None
    return Spread(low=min(numbers), median=median(numbers), high=max(numbers))


def are_far_apart(positions: Sequence[str]) -> bool:
    """Whether they are numbers, of which no majority is near the median."""
    if not (found := spread(positions)):
        return False
    near = (abs(json.loads(it) - found.median) <= NEAR * abs(found.median) for it in positions)
    return 2 * sum(near) <= len(positions)


def field_support(position: str, drafts: Sequence[str | None]) -> dict[str, float]:
    """For each field of an answer, the share of the drafts that gave it the same value."""
    given = [_fields(json.loads(it)) for it in drafts if it]
    return {
        ".".join(path): round(
            sum(_key(it.get(path)) == _key(value) for it in given) / len(drafts), 3
        )
        for path, value in _fields(json.loads(position)).items()
        if path
    }


def _fields(value: Any, path: Path = ()) -> dict[Path, Any]:
    """Nested objects are opened, and a list is one value."""
    if not isinstance(value, dict):
        return {path: value}
    return {at: leaf for key, it in value.items() for at, leaf in _fields(it, (*path, key)).items()}


def _key(value: Any, without_prose: bool = False) -> str:
    def plain(it: Any) -> Any:
        if isinstance(it, dict):
            return {key: plain(inner) for key, inner in it.items() if inner is not None}
        if isinstance(it, list):
            return [*map(plain, it)]
        if not isinstance(it, str):
            return it
        return "" if without_prose and len(it.split()) > _MOST_WORDS_IN_A_VALUE else fold(it)

    return json.dumps(plain(value), sort_keys=True)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
