"""Fits what one call is to be shown of the attachments into the room that it has."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from moot.documents import Attachment, select_passages
from moot.documents.passages import GAP, all_fit, unread_notes
from moot.errors import DocumentsTooLongError
from moot.evidence.parts import bytes_in, small_ones

FENCE_TOKENS = 30
_SAMPLE_CHARACTERS = 200_000
_ranking = threading.Lock()

CountTokens = Callable[[str], int]
IfTooLong = Literal["split", "skim", "leave_out"]


@dataclass(frozen=True)
class Passage:
    """A piece of evidence, or a member's note, as a model is shown it."""

    order: int
    text: str
    surroundings: str = ""


@dataclass(frozen=True)
class View:
    """What one call is to be shown of the attachments."""

    documents: Sequence[Attachment] = ()
    if_too_long: IfTooLong = "skim"
    passages: Sequence[Passage] = ()
    """The most needed first."""
    is_partial: bool = False
    """Whether there is more than `documents`, which the passages stand in for."""


@dataclass(frozen=True)
class Fitted:
    documents: Sequence[Attachment] = ()
    passages: str = ""
    is_partial: bool = False
    omitted: list[str] = field(default_factory=list)
    share: float = 1
    """How much it holds of the documents or, where they stand in for those, of the passages."""


def fit(view: View, question: str, budget: int, count: CountTokens) -> Fitted:
    """At most `budget` tokens of text. Raises `DocumentsTooLongError` if the view allows no cut."""
    documents, omitted, share = view.documents, unread_notes(view.documents), 1.0
    texts, is_partial = [it["text"] for it in documents], view.is_partial
    room = max(budget - FENCE_TOKENS * len(texts), 1)
    if not all_fit(texts, room // 2 if is_partial and view.passages else room, count):
        if view.if_too_long == "split":
            raise DocumentsTooLongError(_bytes_that_fit(texts, budget, count))
        is_partial = True
        if view.if_too_long == "skim":
            attached = tuple((it["name"], it["text"]) for it in documents)
            with _ranking:  # So that one member ranks the passages and the others reuse them.
                documents, omitted = _skim(
                    attached, question, room // 2 if view.passages else room, count
                )
            share = sum(len(it["text"].replace(GAP, "").strip()) for it in documents)
            share = min(share / sum(map(len, texts)), 0.999)
        else:
            documents = small_ones(documents, _bytes_that_fit(texts, budget // 2, count))
            omitted = unread_notes(documents)
    if not view.passages:
        return Fitted(documents, "", is_partial, omitted, share)
    left = budget - sum(count(it["text"]) + FENCE_TOKENS for it in documents)
    shown, passages = _passages(view.passages, is_partial, max(left, budget // 6), count)
    if shown < (total := len(view.passages)):
        omitted = [*omitted, f"Only {shown:,} of {total:,} notes and quotes fitted."]
        share *= shown / total if is_partial else 1
    return Fitted(documents, passages, is_partial, omitted, share)


def _bytes_that_fit(texts: Sequence[str], budget: int, count: CountTokens) -> int:
    whole = "".join(texts)
    sample = whole[:_SAMPLE_CHARACTERS]
    tokens = count(sample) + FENCE_TOKENS * len(texts) * len(sample) / len(whole)
    return int(0.95 * (budget - FENCE_TOKENS) * bytes_in(sample) / tokens)


@lru_cache(maxsize=4)
def _skim(
    texts: tuple[tuple[str, str], ...], question: str, budget: int, count: CountTokens
) -> tuple[list[Attachment], list[str]]:
    attachments = [Attachment(name=name, text=text) for name, text in texts]
    return select_passages(attachments, question, budget, count)


def _passages(
    passages: Sequence[Passage], with_surroundings: bool, budget: int, count: CountTokens
) -> tuple[int, str]:
    """As many as fit, and then the surroundings of as many of those as fit."""
    texts: list[str] = []
    for it in passages:
        if (tokens := count(it.text) + 1) > budget:
            break
        budget -= tokens
        texts.append(it.text)
    for index, it in enumerate(passages[: len(texts)] if with_surroundings else ()):
        context = f"\nIn context:\n{it.surroundings}" if it.surroundings else ""
        if (budget := budget - count(context)) < 0:
            break
        texts[index] += context
    ordered = sorted(zip(passages, texts, strict=False), key=lambda it: it[0].order)
    return len(texts), "\n\n".join(text for _, text in ordered)
