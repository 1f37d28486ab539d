"""One record for each provider, and the clients that are built from them."""

from moot.models.providers.client import Client, client_for, estimate_tokens, expected_window
from moot.models.providers.registry import endpoint_of

__all__ = ["Client", "client_for", "endpoint_of", "estimate_tokens", "expected_window"]
