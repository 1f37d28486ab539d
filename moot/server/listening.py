"""Binds the port and runs an app on it until a signal says to stop."""

import asyncio
import gc
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import uvicorn
from starlette.types import ASGIApp

from moot.errors import InputError
from moot.server.keys import Keys
from moot.server.middleware import is_loopback

GRACE_SECONDS = 2
BACKLOG = 2048
OPEN_FILES = 10_240


def bind(host: str, port: int, keys: Keys) -> socket.socket:
    """Port 0 takes any free one. Callers who come before the app is ready wait their turn."""
    if not (keys or is_loopback(host)):
        raise InputError(
            f"On `{host}` other machines could reach the server. Set MOOT_API_KEYS first, "
            "or leave --host out."
        )
    if not 0 <= port < 2**16:
        raise InputError(f"There is no port {port}. Choose one from 0 to 65535.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    except (OSError, TypeError) as error:
        raise InputError(
            f"Can't listen on {host}, port {port}: {error}. Choose another --host or --port."
        ) from None
    # Connections inherit this. Without it a small event can wait 40 ms for the one before.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Server(uvicorn.Server):
    """Sets `closing` as it begins to stop, since uvicorn would wait for every open stream."""

    def __init__(
        self, app: ASGIApp, closing: asyncio.Event, on_ready: Callable[[], object] = lambda: None
    ) -> None:
        super().__init__(
            uvicorn.Config(
                app,
                ws="none",
                lifespan="on",
                log_config=None,
                access_log=False,
                server_header=False,
                backlog=BACKLOG,
                timeout_graceful_shutdown=GRACE_SECONDS,
                # Longer than clients keep an idle connection, so none is closed as it is reused.
                timeout_keep_alive=75,
            )
        )
        self._closing, self._on_ready = closing, on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        _allow_many_files()
        await super().startup(sockets)
        if self.started:
            gc.freeze()  # Or each full collection walks every module, and stalls all streams.
            self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._closing.set()
        await super().shutdown(sockets)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        with super().capture_signals():
            yield
            # uvicorn raises them again, which would kill the process before its callers tidy up.
            self._captured_signals[:] = {signal.SIGINT} & set(self._captured_signals)


def _allow_many_files() -> None:
    """Each run holds a lock file and several sockets, and the usual allowance is 256 or 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
