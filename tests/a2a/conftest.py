import asyncio
import threading
from contextlib import ExitStack

import pytest

from moot.server.a2a.parts import create_part_app, part_named
from moot.server.gateway import Gateway
from moot.server.keys import Keys
from moot.server.listening import Server, bind, url_of
from tests.a2a.agents import ProseAgent
from tests.server.conftest import http, keyed, release, serve  # noqa: F401


@pytest.fixture
def host():
    """Serves an app in a thread, and gives its `a2a:<url>`."""
    with ExitStack() as stack:

        def start(app):
            ready = threading.Event()
            server = Server(app, asyncio.Event(), ready.set)
            listener = stack.enter_context(bind("127.0.0.1", 0, Keys()))
            thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            stack.callback(thread.join, 30)
            stack.callback(setattr, server, "should_exit", True)
            assert ready.wait(30)
            return f"a2a:{url_of(listener)}"

        yield start


@pytest.fixture
def part(gemini, host):
    def start(name):
        gateway = Gateway()
        return host(create_part_app(gateway, part_named(gateway, name)))

    return start


@pytest.fixture
def prose():
    with ProseAgent() as agent:
        yield agent


@pytest.fixture(autouse=True)
def _no_backoff(monkeypatch):
    monkeypatch.setattr("moot.models.retries.FIRST_BACKOFF_SECONDS", 0.001)
