"""Budgets of calls, tokens and seconds, checked before every phase."""

from collections.abc import Sequence

from moot.minutes import Minutes, usage_of
from moot.state import Message, Spent


def is_limited(minutes: Minutes) -> bool:
    limits = minutes.panel.limits
    return bool(limits.max_calls or limits.max_tokens or limits.max_seconds)


def _kept_back(minutes: Minutes, phase: str = "") -> int:
    """The calls that ending the run may need after `phase`: the decider's and the reviewer's."""
    panel = minutes.panel
    decides = panel.decider and len(panel.drafters) > 1 and not minutes.state["brief"]["ask_me"]
    reviews = bool(panel.reviewer)
    return {"review": 0, "decide": reviews}.get(phase, bool(decides) + reviews)


def spare_calls(minutes: Minutes, phase: str) -> float:
    """The most calls that `phase` may make."""
    return _calls_left(minutes) - _kept_back(minutes, phase)


def spent_on(transcript: Sequence[Message], seconds: float) -> Spent:
    used = usage_of(transcript, 0)
    return Spent(calls=used.calls, tokens=used.input_tokens + used.output_tokens, seconds=seconds)


def total(*parts: Spent) -> Spent:
    return Spent(
        calls=sum(part["calls"] for part in parts),
        tokens=sum(part["tokens"] for part in parts),
        seconds=sum(part["seconds"] for part in parts),
    )


def negated(spent: Spent) -> Spent:
    return Spent(calls=-spent["calls"], tokens=-spent["tokens"], seconds=-spent["seconds"])


def _spent_elsewhere(minutes: Minutes) -> Spent:
    return minutes.state["brief"]["handover"].get("spent") or total()


def _calls_left(minutes: Minutes) -> float:
    if (most := minutes.panel.limits.max_calls) is None:
        return float("inf")
    return most - usage_of(minutes.transcript, 0).calls - _spent_elsewhere(minutes)["calls"]


def affords(minutes: Minutes, calls: int) -> bool:
    """Whether `calls` more, at the mean size so far, leave enough to end the run."""
    limits, needed = minutes.panel.limits, calls + _kept_back(minutes)
    here = spent_on(minutes.transcript, minutes.state["seconds"])
    spent = total(here, _spent_elsewhere(minutes))
    if limits.max_seconds and spent["seconds"] >= limits.max_seconds:
        return False
    projected = spent["tokens"] + needed * here["tokens"] / max(here["calls"], 1)
    if limits.max_tokens and projected > limits.max_tokens:
        return False
    return needed <= _calls_left(minutes)


def affords_revisions(minutes: Minutes) -> bool:
    return affords(minutes, len(minutes.present(minutes.panel.drafters)))


def affords_turn(minutes: Minutes) -> bool:
    """Critiques change nothing without revisions, so a turn starts only if both fit."""
    drafters = len(minutes.present(minutes.panel.drafters))
    critics = len(minutes.present(minutes.panel.advisors)) + (drafters if drafters > 1 else 0)
    return affords(minutes, critics + drafters)
