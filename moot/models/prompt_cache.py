"""Chooses which requests ask a provider to cache the start that a run's prompts share."""

from collections.abc import Iterator
from contextlib import contextmanager

from moot.models.providers import Client

# Below this, little is saved, and an enforced schema is worth more.
FEWEST_CHARACTERS = 16_000
REMEMBERED_PREFIXES = 256


@contextmanager
def cached_prefix(client: Client, prompt: str, shared: int) -> Iterator[int]:
    """How many characters of one request to mark for the cache, or 0.

    Writing to a cache costs more than not using it, and nothing can be read until it is written.
    So of the requests that go out together, only the first one writes.
    """
    endpoint, learned = client.endpoint, client.learned
    if shared < FEWEST_CHARACTERS or not endpoint.provider.cache_mark(client.model, endpoint):
        yield 0
        return
    prefix, cached = hash(prompt[:shared]), learned.cached_prefixes
    if prefix in cached or prefix in learned.prefixes_being_cached:
        yield shared if prefix in cached else 0
        return
    learned.prefixes_being_cached.add(prefix)
    try:
        yield shared
        cached[prefix] = None
        if len(cached) > REMEMBERED_PREFIXES:
            cached.pop(next(iter(cached)), None)
    finally:
        learned.prefixes_being_cached.discard(prefix)
