"""Which wordings are one position: those that code finds equal, or most critics call the same."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, groupby, product

from moot.protocol.equality import group_answers, values_differ
from moot.protocol.transcript import CritiqueEntry

FEWEST_CRITICS = 2

Groups = dict[str, int]
"""A number for each wording. Those with the same number are one position."""
Pair = tuple[int, int]


def grouped(wordings: Iterable[str], critiques: Sequence[CritiqueEntry]) -> Groups:
    texts = list(dict.fromkeys(wordings))
    groups = {texts[index]: same[0] for same in group_answers(texts) for index in same}
    for _, of_a_turn in groupby(critiques, lambda it: it.turn):
        groups = _merged(groups, _verdicts(groups, list(of_a_turn)))
    return groups


def is_settled(groups: Groups, critiques: Sequence[CritiqueEntry], unheard: int) -> bool:
    """Whether `unheard` more critics could change no verdict of this turn's `critiques`."""
    now = _verdicts(groups, critiques)
    extremes = (_verdicts(groups, critiques, *more) for more in ((unheard, 0), (0, unheard)))
    return all(it == now for it in extremes)


def _verdicts(
    groups: Groups, critiques: Sequence[CritiqueEntry], same: int = 0, different: int = 0
) -> dict[Pair, bool]:
    """For each pair that enough critics saw, whether most of them called it one conclusion."""

    def pairs(wordings: Iterable[str]) -> set[Pair]:
        return set(combinations(sorted({groups[it] for it in wordings if it in groups}), 2))

    saw = Counter(pair for it in critiques for pair in pairs(it.labels.values()))
    agreed = Counter(
        pair for it in critiques for pair in set().union(*map(pairs, it.same_conclusion))
    )
    shown = pairs(wording for it in critiques for wording in it.labels.values())
    return {
        pair: 2 * (agreed[pair] + same) > critics
        for pair in shown
        if (critics := saw[pair] + same + different) >= FEWEST_CRITICS
    }


def _merged(groups: Groups, verdicts: Mapping[Pair, bool]) -> Groups:
    """Two camps join if most verdicts between them say so, so one odd pair chains nothing."""
    camps = {number: {number} for number in groups.values()}
    for first, second in sorted(pair for pair, is_same in verdicts.items() if is_same):
        ours, theirs = camps[first], camps[second]
        across = [verdicts.get((min(it), max(it))) for it in product(ours, theirs)]
        wordings = ([it for it in groups if groups[it] in camp] for camp in (ours, theirs))
        if across.count(True) > across.count(False) and not any(
            values_differ(*pair) for pair in product(*wordings)
        ):
            camps |= dict.fromkeys(ours | theirs, ours | theirs)
    return {wording: min(camps[number]) for wording, number in groups.items()}
