"""Compares the measures of several plans by their words.

Asked to merge plans, a small model repeats the commonest measure and cites at random.
"""

import re
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

from moot.protocol.wording import STEM_LETTERS, stems

MOST_MEASURES = 7
LEAST_NOVELTY = 0.4  # With a smaller share of new words, a measure repeats one already taken.
MOST_OWN_WORDS = 1  # With more words that no other plan has, a finding is also its author's alone.
_VAGUE = stems(
    "comprehensive system program plan network service strategy initiative policy option more "
    "with that their such through into from which will based including implement develop introduce"
)
# Plans that name one thing don't agree if one of them wants less of it.
_AGAINST = re.compile(
    r"\b(?:not?|never|less|fewer|instead|without|against|ban(?:ning)?|end|cut(?:ting)?"
    r"|(?:reduc|remov|limit|restrict|stop|avoid|eliminat|discourag|replac|minimi|phas)\w*)\b.*",
    re.IGNORECASE,
)


def merged(winner: str, others: Iterable[str]) -> list[str]:
    """The winning plan's measures, and from each other plan the one that adds most to them."""
    taken = _measures(winner)
    for plan in others:
        said = stems(" ".join(taken)) | _VAGUE
        novelty = {it: len(stems(it) - said) / (len(stems(it)) + 1) for it in _measures(plan)}
        if max(novelty.values(), default=0) >= LEAST_NOVELTY:
            taken.append(max(novelty, key=novelty.__getitem__))
    return taken[:MOST_MEASURES]


def shared(plans: Mapping[str, str], findings: Mapping[str, str], question: str) -> list[Any]:
    """A point for each thing that several plans call for, citing them and its findings by id."""
    # A measure's first word is its verb.
    terms = {
        label: _terms(re.sub(r"(?m)^\d+\. +\S+", "", _wanted(plan)))
        for label, plan in plans.items()
    }
    found = {id: _terms(_wanted(text)) for id, text in findings.items()}
    names = {key: name for it in found.values() for key, name in it.items()}
    holders = {
        key: [label for label in plans if key in terms[label]]
        for key in names
        if not key <= stems(question)
    }

    def adds_little(id: str) -> bool:
        rare = (it for it in stems(findings[id]) - _VAGUE if _count(it, plans.values()) < 2)
        return len([*rare]) <= MOST_OWN_WORDS

    points, named = [], set[str]()
    for key in sorted(holders, key=lambda it: -len(holders[it])):
        ids = [id for id in findings if key in found[id]]
        if len(holders[key]) > 1 and not named.issuperset(ids):
            named.update(ids)
            sources = [*holders[key], *filter(adds_little, ids)]
            points.append({"text": names[key][0].upper() + names[key][1:], "sources": sources})
    return points


def _measures(plan: str) -> list[str]:
    return re.findall(r"(?m)^\d+\. +(.+)", plan)


def _count(stem: str, texts: Iterable[str]) -> int:
    return sum(stem in stems(it) for it in texts)


def _wanted(text: str) -> str:
    return _AGAINST.sub("", text)


def _terms(text: str) -> dict[frozenset[str], str]:
    """Each pair of telling words in a row, by their stems."""
    terms = {}
    for one, other in pairwise(re.finditer(r"\w+", text)):
        is_joined = text[one.end() : other.start()] in (" ", "-")
        if is_joined and _is_telling(one[0]) and _is_telling(other[0]):
            key = frozenset(it[0].lower()[:STEM_LETTERS] for it in (one, other))
            terms[key] = text[one.start() : other.end()]
    return terms


def _is_telling(word: str) -> bool:
    is_grammar = len(word) < 3 or word.lower() in ("and", "the", "for", "all", "new", "are", "can")
    return not (is_grammar or stems(word) & _VAGUE)
