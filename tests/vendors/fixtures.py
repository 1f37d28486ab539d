"""Import these into a `conftest.py`."""

from contextlib import ExitStack

import pytest


@pytest.fixture
def vendor(monkeypatch):
    """Starts a stand-in of the given class, and points its provider's variables at it."""
    with ExitStack() as stack:

        def start(kind, **traits):
            server = stack.enter_context(kind())
            vars(server).update(traits)
            for name, value in server.environment.items():
                monkeypatch.setenv(name, value)
            return server

        yield start


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("moot.models.retries.FIRST_BACKOFF_SECONDS", 0.001)
