import gc
import threading
from contextlib import ExitStack, contextmanager

import httpx2
import pytest

from moot.server.app import create_app
from moot.server.gateway import Gateway
from moot.server.listening import Server, bind, url_of


@contextmanager
def _serving(port, **options):
    gateway, ready = Gateway(**options), threading.Event()
    server = Server(create_app(gateway), gateway.closing, ready.set)
    with bind("127.0.0.1", port, gateway.keys) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        assert ready.wait(60)

        def stop():
            server.should_exit = True
            thread.join(30)
            gc.unfreeze()

        try:
            with httpx2.Client(
                base_url=url_of(listener), timeout=30, trust_env=False, verify=False
            ) as http:
                http.gateway, http.stop, http.url = gateway, stop, url_of(listener)
                yield http
        finally:
            stop()


@pytest.fixture
def serve(gemini):
    """Starts a real server in a thread, and gives a client with its `url`, `gateway` and `stop`."""
    with ExitStack() as servers:
        yield lambda port=0, **options: servers.enter_context(_serving(port, **options))


@pytest.fixture
def http(serve):
    return serve()


@pytest.fixture
def keyed(serve, monkeypatch):
    monkeypatch.setenv("MOOT_API_KEYS", "key-of-ann, key-of-bob")
    return serve()


@pytest.fixture
def release(gemini):
    """The models answer only once this is set."""
    released = threading.Event()
    gemini.behave = lambda asked: released.wait() and None
    yield released
    released.set()
