"""A call in which the provider searches the web. Each search has a fee, besides the tokens."""

from dataclasses import dataclass
from typing import Any

from langchain_core.messages import BaseMessage

from moot.errors import CallError
from moot.models.building import WantedRequest
from moot.models.call import Call
from moot.models.failures import block_reason
from moot.models.prices import price_of
from moot.models.providers import endpoint_of
from moot.models.providers.base import MOST_SEARCHES
from moot.models.request import Listener, Response
from moot.panel import Member, model_name
from moot.result import Usage

CAUTIOUS_FEE = 0.035  # The highest on the price list.
USUAL_SEARCHES = 2
# The pages that one search finds are billed as input.
TOKENS_A_SEARCH = 10_000
REPORT_TOKENS = 1500


def fee_of(member: Member) -> float:
    return endpoint_of(member).listing.search_fee or CAUTIOUS_FEE


def expected_search(member: Member, searches: int = USUAL_SEARCHES) -> Usage:
    sent = searches * TOKENS_A_SEARCH
    cost = price_of(member).cost(sent, REPORT_TOKENS) + searches * fee_of(member)
    counts = {"calls": 1, "input_tokens": sent, "output_tokens": REPORT_TOKENS, "cost": cost}
    return Usage.of(model_name(member.model), **counts)


@dataclass
class SearchCall(Call):
    searches: bool = True

    def __post_init__(self) -> None:
        # A setting that is refused only beside a search must not be given up for the drafts too.
        self.member = self.member.model_copy(update={"temperature": None, "reasoning_effort": None})
        self.limits = self.limits.model_copy(update={"hedge": False})
        self.max_cost -= expected_search(self.member, MOST_SEARCHES).cost
        self._counted: dict[int, int] = {}
        """By request: the searches to pay for, once its reply has told."""
        super().__post_init__()

    @property
    def usage(self) -> Usage:
        sent = [number for number, it in enumerate(self._meter.charges) if it.input_tokens]
        fees = fee_of(self.member) * sum(self._counted.get(it, USUAL_SEARCHES) for it in sent)
        return super().usage + Usage.of(self.client.name, cost=fees) if sent else super().usage

    async def reply(self, messages: list[BaseMessage]) -> dict[str, Any]:
        """The `report`, and its `sources`."""
        response = await self._with_retries(messages)
        if blocked := block_reason(response.raw):
            raise CallError(blocked)
        endpoint = self.client.endpoint
        found = endpoint.provider.searched(endpoint, response.raw)
        return {"report": response.text, "sources": found.sources}

    async def _charged(
        self, wanted: WantedRequest, listener: Listener, tokens: int, longest: int
    ) -> Response:
        response = await super()._charged(wanted, listener, tokens, longest)
        endpoint = self.client.endpoint
        is_billed = response.raw.response_metadata.get("cost") is not None  # Fees and all.
        count = 0 if is_billed else endpoint.provider.searched(endpoint, response.raw).searches
        self._counted[len(self._meter.charges) - 1] = count
        return response
