"""Compares what members say by its words. This may end a loop, but never merges votes."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from moot.protocol.equality import fold, same_answer
from moot.protocol.transcript import ProposalEntry

REWORDING_OVERLAP = 0.6
ON_TOPIC_OVERLAP = 0.2
STEM_LETTERS = 5
# Ideographs are words of their own, since those scripts have no spaces.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+(?:['’]t)?")
_PIVOT = re.compile(r"\d|^(no|not|never|without|against|不|没)$|n['’]t$")
_FILLER = {"a", "an", "the", "to", "of", "we", "i", "it", "is", "be", "our", "should", "think"}


def words(text: str) -> list[str]:
    return _WORD.findall(fold(text))


def stems(text: str) -> set[str]:
    """The starts of the words that carry meaning, as short ones of the Latin script seldom do."""
    telling = (it for it in words(text) if len(it) > 3 or not (it.isascii() and it.isalpha()))
    return {it[:STEM_LETTERS] for it in telling if it not in _FILLER}


def distinct(texts: Iterable[str]) -> list[str]:
    """The first spelling of each text that is not blank."""
    first: dict[str, str] = {}
    for text in filter(str.strip, texts):
        first.setdefault(fold(text).rstrip("."), text)
    return list(first.values())


def is_alike(one: str, other: str) -> bool:
    """Whether most of their words are shared, with no number or negation changed."""
    ours, theirs = _word_set(one), _word_set(other)
    is_close = len(ours & theirs) > REWORDING_OVERLAP * len(ours | theirs)
    return is_close and not any(_PIVOT.search(word) for word in ours ^ theirs)


@lru_cache(maxsize=1024)  # Each finding is compared with every other.
def _word_set(text: str) -> frozenset[str]:
    return frozenset(words(text)) - _FILLER


def is_rewording(before: str, after: str) -> bool:
    return is_alike(before, after) or same_answer(before, after)


def is_small_talk(
    subject: Iterable[str],
    before: Mapping[str, ProposalEntry],
    revisions: Collection[ProposalEntry],
) -> bool:
    """Whether a whole round of revisions left the subject, with nobody joining anybody."""
    camps = {fold(it.position) for it in revisions if not it.cannot_decide}
    if not 1 < len(camps) == len(revisions):
        return False
    topic = stems(" ".join(subject))

    def is_off_topic(text: str) -> bool:
        return len((said := stems(text)) & topic) < ON_TOPIC_OVERLAP * len(said)

    def is_unmoved(it: ProposalEntry) -> bool:
        return it.sender in before and is_rewording(before[it.sender].position, it.position)

    return all(
        is_off_topic(it.main_response) and (is_off_topic(it.position) or is_unmoved(it))
        for it in revisions
    )
