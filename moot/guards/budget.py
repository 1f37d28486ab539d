"""Budgets of calls, tokens, dollars and seconds, checked before every phase."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from moot.documents import Attachment
from moot.errors import MaxCostError
from moot.models.prices import price_of
from moot.models.providers import expected_window
from moot.panel import Member, Panel, model_name
from moot.prompts.composing import DOCUMENT_SHARE
from moot.protocol.conversation import texts_of
from moot.protocol.phases import PHASES, PhaseName
from moot.protocol.policy import Calls
from moot.protocol.transcript import DraftEntry, Entry, usage_of
from moot.result import Usage
from moot.state import RunInput

BYTES_A_TOKEN = 3.5
PROMPT_TOKENS = 550  # moot's own words and the reply's schema.
ANSWER_TOKENS = 600
THINKING_TOKENS = 1000  # Billed as output, and only a guess until a member has drafted.


def size_of(texts: Iterable[str], attachments: Iterable[Attachment] = ()) -> int:
    """About how many tokens these are."""
    every = [*texts, *(it["text"] for it in attachments)]
    return int(sum(len(it if it.isascii() else it.encode()) for it in every) / BYTES_A_TOKEN)


def expected(
    phase: PhaseName, member: Member, seats: int, size: int, draft: Usage | None = None
) -> Usage:
    """What one call should take, on an input of `size` tokens. The member's `draft` tells best."""
    if draft and draft.tokens:
        sent, written = draft.input_tokens / draft.calls, draft.output_tokens / draft.calls
        billed = written
    else:
        sent = PROMPT_TOKENS + min(size, expected_window(member) * DOCUMENT_SHARE)
        written, billed = ANSWER_TOKENS, ANSWER_TOKENS + THINKING_TOKENS
    sent += PHASES[phase].reads * seats * min(written, ANSWER_TOKENS)
    return Usage.of(
        model_name(member.model),
        calls=1,
        input_tokens=round(sent),
        output_tokens=round(written * PHASES[phase].writes),
        cost=price_of(member).cost(sent, billed * PHASES[phase].writes),
    )


@dataclass(frozen=True)
class Budget:
    panel: Panel
    given: RunInput
    entries: Sequence[Entry]
    seconds: float
    lost_cost: float = 0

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

    def expected(self, calls: Calls) -> list[Usage]:
        given, seats = self.given, len(self.panel.drafters)
        texts = [given["question"], given["background"], *given["options"]]
        size = size_of([*texts, *texts_of(given["history"])], given["attachments"])
        drafts = {it.sender: it.usage for it in self.entries if isinstance(it, DraftEntry)}
        return [expected(phase, it, seats, size, drafts.get(it.name)) for phase, it in calls]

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
