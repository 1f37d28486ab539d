"""Counts what one call's requests cost, and bounds each by the dollars that are left."""

import math
import time
from dataclasses import dataclass, field

from langchain_core.messages import AIMessage

from moot.errors import BudgetError
from moot.models.prices import Price
from moot.result import Usage

FEWEST_USEFUL_TOKENS = 256
# A request gives up half of the share, for a repair or a second copy, if it still gets this many.
AMPLE_TOKENS = 16_000
# For a request whose reply never came.
USUAL_OUTPUT_TOKENS = 1000
TOKENS_PER_SECOND = 50


@dataclass
class Charge:
    """One request. It stands at an estimate until the provider's own figures come."""

    price: Price
    input_tokens: int
    most_output_tokens: int | None
    output_tokens: int = 0
    cost: float = 0
    is_open: bool = True
    sent_at: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        self._estimate(USUAL_OUTPUT_TOKENS)

    @property
    def held(self) -> float:
        """The most that it may yet come to."""
        if not (self.is_open and self.most_output_tokens):
            return self.cost
        return _at_most(self.price, self.input_tokens, self.most_output_tokens)

    def settle(self, reply: AIMessage, tokens_seen: int) -> None:
        """`tokens_seen` is the size of the reply, for a server that reports no counts."""
        self.is_open = False
        self._estimate(tokens_seen)
        if counts := reply.usage_metadata:
            self.input_tokens, self.output_tokens = counts["input_tokens"], counts["output_tokens"]
            # xAI bills for thinking, and leaves it out of all but the total.
            self.output_tokens = max(self.output_tokens, counts["total_tokens"] - self.input_tokens)
            cached: dict[str, int] = counts.get("input_token_details") or {}  # type: ignore[assignment]
            written = cached.get("cache_creation") or cached.get("ephemeral_5m_input_tokens")
            self.cost = self.price.cost(
                self.input_tokens, self.output_tokens, cached.get("cache_read") or 0, written or 0
            )
        billed = reply.response_metadata.get("cost")
        if isinstance(billed, int | float) and 0 <= billed < math.inf:
            self.cost = billed

    def waive(self) -> None:
        """It was refused, or never reached the provider."""
        self.input_tokens, self.output_tokens, self.cost, self.is_open = 0, 0, 0, False

    def abandon(self) -> None:
        """Unless it is settled, the model is taken to have been writing all this while."""
        if self.is_open:
            self.is_open = False
            written = int((time.monotonic() - self.sent_at) * TOKENS_PER_SECOND)
            self._estimate(max(written, USUAL_OUTPUT_TOKENS))

    def _estimate(self, output_tokens: int) -> None:
        self.output_tokens = min(output_tokens, self.most_output_tokens or output_tokens)
        self.cost = self.price.cost(self.input_tokens, self.output_tokens)


@dataclass
class Meter:
    model: str
    price: Price
    charges: list[Charge] = field(default_factory=list)
    seconds: float = 0

    @property
    def usage(self) -> Usage:
        if not self.charges:
            return Usage()
        return Usage.of(
            self.model,
            round(self.seconds, 3),
            calls=len(self.charges),
            input_tokens=sum(it.input_tokens for it in self.charges),
            output_tokens=sum(it.output_tokens for it in self.charges),
            cost=round(sum(it.cost for it in self.charges), 8),
        )

    def open(self, input_tokens: int, most_output_tokens: int | None) -> Charge:
        self.charges.append(Charge(self.price, input_tokens, most_output_tokens))
        return self.charges[-1]

    def affordable(self, input_tokens: int, max_cost: float) -> int | None:
        """The output tokens that the next request may take, or None if money sets no bound."""
        per_token = self.price.rates(input_tokens).output / 1e6
        if max_cost == math.inf or not per_token:
            return None
        left = max_cost - sum(charge.held for charge in self.charges)
        prompt = _at_most(self.price, input_tokens, 0)
        whole, half = int((left - prompt) / per_token), int((left / 2 - prompt) / per_token)
        if whole < FEWEST_USEFUL_TOKENS:
            raise BudgetError(
                f"The ${max(left, 0):.4f} left for this call can't buy a reply from {self.model}. "
                "Raise --max-cost."
            )
        return min(whole, max(half, AMPLE_TOKENS))


def _at_most(price: Price, input_tokens: int, output_tokens: int) -> float:
    """Writing a prompt to a cache can cost more than only reading it."""
    written = price.cost(input_tokens, output_tokens, cache_write=input_tokens)
    return max(written, price.cost(input_tokens, output_tokens))
