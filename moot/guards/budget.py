"""Budgets of calls, tokens, dollars and seconds, checked before every phase."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from moot.errors import MaxCostError
from moot.guards.expecting import InputSize, expected, likeness, size_of
from moot.panel import Panel
from moot.protocol.conversation import texts_of
from moot.protocol.steps import Calls
from moot.protocol.transcript import DraftEntry, Entry, OverflowEntry, usage_of
from moot.result import Usage
from moot.state import RunInput


@dataclass(frozen=True)
class Budget:
    panel: Panel
    given: RunInput
    entries: Sequence[Entry]
    seconds: float
    lost_cost: float = 0
    _known: dict[Hashable, Usage] = field(default_factory=dict, init=False, compare=False)

    @cached_property
    def _left(self) -> dict[str, float]:
        """By limit. Stages that run together can't see each other's spending, so they share."""
        limits, stage = self.panel.limits, self.given["stage"]
        spent = usage_of(self.entries, self.seconds) + Usage(**stage["spent"] if stage else {})
        sharers = stage["sharers"] if stage else 1
        return {
            "max_calls": (limits.max_calls or math.inf) / sharers - spent.calls,
            "max_tokens": (limits.max_tokens or math.inf) / sharers - spent.tokens,
            "max_cost": (limits.max_cost - self.lost_cost) / sharers - spent.cost,
            "max_seconds": (limits.max_seconds or math.inf) - spent.seconds,
        }

    @cached_property
    def _size(self) -> InputSize:
        given = self.given
        texts = [given["question"], given["background"], *given["options"]]
        return size_of([*texts, *texts_of(given["history"])], given["attachments"], given["skim"])

    def expected(self, calls: Calls) -> list[Usage]:
        seats, parts = len(self.panel.drafters), Counter[str]()
        for split in (it for it in self.entries if isinstance(it, OverflowEntry)):
            parts[split.sender] += len(split.parts) - bool(split.part)
        drafts = {it.sender: it.usage for it in self.entries if isinstance(it, DraftEntry)}
        usages = []
        for phase, it in calls:
            draft, to_read = drafts.get(it.name), parts[it.name]
            if (kind := (phase, likeness(it), draft and it.name, to_read)) not in self._known:
                self._known[kind] = expected(phase, it, seats, self._size, draft, to_read)
            usages.append(self._known[kind])
        return usages

    def shortfall(self, calls: Calls, is_closing: bool = False) -> str | None:
        need = Usage.total(self.expected(calls))
        needs: dict[str, float] = {"max_calls": need.calls}
        if not self.panel.limits.stop_at_max_cost:  # Or else money must not shape the answer.
            needs["max_cost"] = need.cost
        if not is_closing:
            needs |= {"max_tokens": need.tokens, "max_seconds": 0}
        for limit, amount in needs.items():
            if amount > self._left[limit]:
                fix = "--max-cost" if limit == "max_cost" else "it"
                figure = f"about {amount:,.{2 if limit == 'max_cost' else 0}f} needed"
                return f"`{limit}`{f' ({figure})' if amount else ''}. Raise {fix}."
        return None

    def shares(self, calls: Calls, reserved: Calls) -> tuple[float, list[float]]:
        """How many requests a phase may add to its `calls`, and the dollars that each may spend."""
        costs = [it.cost for it in self.expected(calls)]
        left = self._left["max_cost"] - sum(it.cost for it in self.expected(reserved))
        if self.panel.limits.stop_at_max_cost and sum(costs) > left:
            raise MaxCostError
        spare = self._left["max_calls"] - len(calls) - len(reserved)
        # A remote agent has no price, but may have its prose read by a member that has one.
        weights = [cost or min(filter(None, costs), default=1) / 10 for cost in costs]
        return spare, [max(left, 0) * weight / sum(weights) for weight in weights]
