"""Fit documents into a token budget, and say what was left out."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import zip_longest

from moot.documents.attachment import Attachment
from moot.documents.marks import unread_parts
from moot.documents.ranking import rank

GAP = "[...]"
_PASSAGE_LENGTHS = (800, 400, 200, 100)
_MIN_PASSAGES = 6
# Matches stop at this part of the budget, so that an opening is always shown at some length.
_MATCH_SHARE = 0.75
_MAX_MISSES = 20
# With fewer tokens than this for each opening, the openings get the whole budget.
_MIN_FLOOR = 16

_CountTokens = Callable[[str], int]
_Place = tuple[int, int]  # A document's position, and a passage's position in it.


def select_passages(
    attachments: Sequence[Attachment], query: str, budget: int, count_tokens: _CountTokens
) -> tuple[list[Attachment], list[str]]:
    """The attachments with at most `budget` tokens of text in all, and notes on what is missing.

    Documents that fit are returned whole. Otherwise each keeps its opening and the passages that
    best match `query`, in their own order. There is one note for each document that was cut, and
    one for each with parts that could not be read.
    """
    unread = unread_notes(attachments)
    texts = tuple(attachment["text"] for attachment in attachments)
    if not texts or all_fit(texts, budget, count_tokens):
        return list(attachments), unread
    selected, notes = [], []
    for attachment, excerpt in zip(
        attachments, _excerpts(texts, query, budget, count_tokens), strict=True
    ):
        selected.append(Attachment(name=attachment["name"], text=excerpt.render()))
        if (shown := excerpt.characters()) < (total := len(attachment["text"])):
            share = f"{100 * shown // total}%" if 100 * shown >= total or not shown else "under 1%"
            notes.append(
                f"{attachment['name']} did not fit: {shown:,} of its {total:,} characters "
                f"({share}) were shown."
            )
    return selected, notes + unread


def unread_notes(attachments: Iterable[Attachment]) -> list[str]:
    notes = []
    for it in attachments:
        if parts := unread_parts(it["text"]):
            more = f" and {len(parts) - 10} more" if len(parts) > 10 else ""
            notes.append(
                f"{it['name']} has parts that were not read: {', '.join(parts[:10])}{more}."
            )
    return notes


def all_fit(texts: Iterable[str], budget: int, count_tokens: _CountTokens) -> bool:
    for text in texts:
        budget -= _count_up_to(text, budget, count_tokens)
        if budget < 0:
            return False
    return True


def _count_up_to(text: str, limit: int, count_tokens: _CountTokens) -> int:
    """The tokens in `text`, or some number over `limit`, found without counting the rest."""
    length = max(6 * limit, 64)
    while (tokens := count_tokens(text[:length])) <= limit and length < len(text):
        length *= 2
    return tokens


@dataclass
class _Excerpt:
    """One document's passages, and the text kept from each chosen one."""

    passages: Sequence[str]
    kept: dict[int, str] = field(default_factory=dict)

    def characters(self) -> int:
        return sum(map(len, self.kept.values()))

    def render(self) -> str:
        pieces, expected = [], 0
        for position, text in sorted(self.kept.items()):
            if position != expected:
                pieces.append(f"\n{GAP}\n")
            pieces.append(text)
            # A passage that was clipped is followed by a gap, whatever comes next.
            expected = position + 1 if text == self.passages[position] else -1
        if pieces and expected != len(self.passages):
            pieces.append(f"\n{GAP}")
        return "".join(pieces)


class _Selection:
    """Spends a budget on passages, remembering the order so that the last can be given back."""

    def __init__(self, documents: Iterable[Sequence[str]], count_tokens: _CountTokens) -> None:
        self.excerpts = [_Excerpt(passages) for passages in documents]
        self._count = count_tokens
        self._gap = count_tokens(f"\n{GAP}\n")
        self._taken: list[tuple[_Place, str, int]] = []
        self._spent = 0

    def take_whole(self, document: int, tokens: int) -> None:
        passages = self.excerpts[document].passages
        for position, passage in enumerate(passages):
            self._keep((document, position), passage, tokens // len(passages))
        self._spent += tokens % max(len(passages), 1)

    def take_start(self, document: int, allowance: int) -> None:
        """As much of the first passage as `allowance` buys."""
        text = self.excerpts[document].passages[0]
        while text and (tokens := self._count(text) + self._gap) > allowance:
            text = text[: len(text) * 3 // 4]
        if text:
            self._keep((document, 0), text, tokens)

    def take(self, places: Iterable[_Place], limit: float) -> None:
        """Each passage in turn that keeps the total within `limit`."""
        misses = 0
        for document, position in places:
            excerpt = self.excerpts[document]
            passage, before = excerpt.passages[position], excerpt.kept.get(position, "")
            if before == passage:
                continue
            tokens = self._count(passage)
            if before:
                tokens -= self._count(before)
            elif position - 1 not in excerpt.kept:
                tokens += self._gap
            if self._spent + tokens <= limit:
                self._keep((document, position), passage, tokens)
            elif (misses := misses + 1) > _MAX_MISSES:
                return

    def trim(self, budget: int) -> None:
        """Give back the last passages taken: tokens of parts need not add up to the whole's."""
        while self._taken:
            excess = sum(self._count(excerpt.render()) for excerpt in self.excerpts) - budget
            if excess <= 0:
                return
            while excess > 0 and self._taken:
                (document, position), before, tokens = self._taken.pop()
                kept = self.excerpts[document].kept
                if before:
                    kept[position] = before
                else:
                    del kept[position]
                excess -= tokens

    def _keep(self, place: _Place, text: str, tokens: int) -> None:
        document, position = place
        kept = self.excerpts[document].kept
        self._taken.append((place, kept.get(position, ""), tokens))
        kept[position] = text
        self._spent += tokens


def _excerpts(
    texts: tuple[str, ...], query: str, budget: int, count_tokens: _CountTokens
) -> list[_Excerpt]:
    documents, matches = _index(texts, query, _passage_length(texts, budget, count_tokens))
    selection = _Selection(documents, count_tokens)
    # Up to half of the budget makes sure that every document is represented.
    floor = budget // (2 * len(texts))
    for document, text in enumerate(texts):
        if (tokens := _count_up_to(text, floor, count_tokens)) <= floor:
            selection.take_whole(document, tokens)
        elif text:
            selection.take_start(document, floor if floor >= _MIN_FLOOR else budget // len(texts))
    selection.take(matches, budget * _MATCH_SHARE)
    selection.take(_from_the_top(documents), budget)
    selection.trim(budget)
    return selection.excerpts


def _passage_length(texts: Sequence[str], budget: int, count_tokens: _CountTokens) -> int:
    """The longest length at which the budget holds several passages, in any script."""
    longest = max(texts, key=len)
    for length in _PASSAGE_LENGTHS:
        if count_tokens(longest[:length]) * _MIN_PASSAGES <= budget:
            break
    return length


# Every member of a panel asks about the same documents.
@lru_cache(maxsize=2)
def _index(texts: tuple[str, ...], query: str, length: int) -> tuple[list[list[str]], list[_Place]]:
    documents = [split_into_passages(text, length) for text in texts]
    places = [(d, p) for d, passages in enumerate(documents) for p in range(len(passages))]
    ranked = rank((documents[d][p] for d, p in places), query)
    return documents, [places[position] for position in ranked]


def split_into_passages(text: str, length: int) -> list[str]:
    """Passages that join back into `text`, ended at a paragraph, line, sentence or word."""
    body = f".{{{length // 3},{length}}}"
    endings = (r"\n\n", r"[.!?。！？]\n", r"\n", r"(?:[.!?] |[。！？])", r"\s")
    choices = [rf".{{1,{length}}}+\Z", *(body + ending for ending in endings), body]
    return re.findall("|".join(choices), text, re.DOTALL)


def _from_the_top(documents: Sequence[Sequence[str]]) -> Iterator[_Place]:
    """Every document's first passage, then every second one, and so on."""
    for position, row in enumerate(zip_longest(*documents)):
        yield from ((d, position) for d, passage in enumerate(row) if passage is not None)
