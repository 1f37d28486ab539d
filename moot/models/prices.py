"""What a member's tokens cost."""

from dataclasses import dataclass

from moot.models.catalog import Rates
from moot.models.providers import endpoint_of
from moot.panel import Member

FREE = Rates(above=-1, input=0, output=0, cache_read=0, cache_write=0)
# Above the list price of every vendor's leading model.
CAUTIOUS = Rates(above=-1, input=10, output=50, cache_read=10, cache_write=12.5)


@dataclass(frozen=True)
class Price:
    tiers: tuple[Rates, ...] = (FREE,)
    is_assumed: bool = False
    """The model is hosted, and its price is not known."""

    def rates(self, input_tokens: float) -> Rates:
        return [tier for tier in self.tiers if input_tokens > tier.above][-1]

    def cost(
        self, input_tokens: float, output_tokens: float, cache_read: int = 0, cache_write: int = 0
    ) -> float:
        """In US dollars. `input_tokens` includes those read from and written to a cache."""
        rates, fresh = self.rates(input_tokens), max(input_tokens - cache_read - cache_write, 0)
        cached = cache_read * rates.cache_read + cache_write * rates.cache_write
        return (fresh * rates.input + cached + output_tokens * rates.output) / 1e6


def price_of(member: Member) -> Price:
    """Needs no key, and builds no client."""
    endpoint = endpoint_of(member)
    if not endpoint.is_hosted or endpoint.model_id.endswith(":free"):
        return Price()
    tiers = endpoint.listing.tiers
    return Price(tiers) if tiers else Price((CAUTIOUS,), is_assumed=True)
