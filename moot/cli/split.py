"""`moot serve --only` runs one part of a panel; `--split` runs each in a child process."""

import asyncio
import logging
import os
import secrets
import signal
import subprocess
import sys
import threading
import time
from argparse import Namespace
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

from moot import settings
from moot.cli.backend import gateway_for
from moot.errors import InputError, MootError, SetupError
from moot.text import printable

STOP_SECONDS = 4
WATCH_SECONDS = 0.5

log = logging.getLogger("moot")


async def serve_part(options: Namespace, announce: Callable[[str], object] | None = None) -> int:
    from moot.server.a2a.parts import create_part_app, part_named
    from moot.server.listening import Server, bind, url_of
    from moot.tracing import set_up_tracing

    # One `.env` may serve all the processes, and a part must not look for itself elsewhere.
    settings.unset("MOOT_PARTS")
    set_up_tracing()
    gateway = gateway_for(options)
    part = part_named(gateway, options.only)
    with bind(options.host, options.port, gateway.keys) as listener:
        await part.warm_up()
        url = url_of(listener)

        def ready() -> None:
            if announce:
                announce(url)
            else:
                _say_where(options.only, f"{url} (Ctrl-C stops it).")

        server = Server(create_part_app(gateway, part), gateway.closing, ready)
        await server.serve([listener])
    return 0 if server.started else 1


@asynccontextmanager
async def parts_running(options: Namespace) -> AsyncIterator[None]:
    """Start the parts on the ports after the manager's, and name them in MOOT_PARTS."""
    parts, key = _parts_to_start(options), secrets.token_hex(24)
    children: dict[str, subprocess.Popen[str]] = {}

    def start(name: str, port: int) -> None:
        children[name] = _start(name, port, parts[name] | {"MOOT_API_KEYS": key}, options)

    async def restart_the_dead(urls: dict[str, str]) -> None:
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            for name, url in urls.items():
                if (code := children[name].poll()) is not None:
                    log.error("The %s ended with code %s. Starting it again.", name, code)
                    start(name, urlsplit(url).port or 0)
                    await _address(name, children[name])

    try:
        for number, name in enumerate(parts, 1):
            start(name, options.port and options.port + number)
        urls = {name: await _address(name, child) for name, child in children.items()}
        os.environ["MOOT_PARTS"] = ",".join(map("=".join, urls.items()))
        os.environ["MOOT_PARTS_KEY"] = key
        watching = asyncio.create_task(restart_the_dead(urls))
        watching.add_done_callback(_stop_the_manager)
        try:
            yield
        finally:
            if not watching.cancel():
                watching.result()
    finally:
        _stop([*children.values()])  # Not awaited, so that Ctrl-C can't cut it short.


def _stop_the_manager(watching: "asyncio.Task[None]") -> None:
    """If a part can't start again, the manager stops in good order, and then says why."""
    if not watching.cancelled():
        signal.raise_signal(signal.SIGTERM)


def _parts_to_start(options: Namespace) -> dict[str, dict[str, str]]:
    """By name, the environment of each: a part is given no other part's key from `.env`."""
    from moot.a2a.parts import GUARD_KEY, SAFEGUARD, is_remote

    if settings.parts() or settings.temporal_address():
        variable = "MOOT_PARTS" if settings.parts() else "MOOT_TEMPORAL_ADDRESS"
        raise InputError(f"--split runs everything here. Unset {variable}, or leave it out.")
    gateway = gateway_for(options)
    panel = gateway.plan(gateway.split)
    names = [member.name for member in panel.members if not is_remote(member.model)]
    if odd := [name for name in names if name == SAFEGUARD or {",", "="} & set(name)]:
        raise InputError(f"`{odd[0]}` can't name a part of its own. Rename that member.")
    guard = panel.guard or settings.guard() or ""
    # A member screens what it is sent, so it needs what the guard needs.
    models = ["local:"] if guard.startswith("hf:") else []
    keys = [GUARD_KEY] if is_remote(guard) else []
    parts = {} if is_remote(guard) else {SAFEGUARD: settings.environment_for_part(models, [])}
    for member in map(panel.member, names):
        if member.api_key_env or member.base_url:
            own_keys = filter(None, [member.api_key_env])
            parts[member.name] = settings.environment_for_part(models, [*keys, *own_keys])
        else:
            parts[member.name] = settings.environment_for_part([*models, member.model], keys)
    return parts


def _start(
    name: str, port: int, environment: dict[str, str], options: Namespace
) -> "subprocess.Popen[str]":
    arguments = [f"--only={name}", f"--port={port}"]
    arguments += [f"--panel={source}" for source in options.panel]
    arguments += [f"--model={model}" for model in options.model or ()]
    arguments += [f"--max-cost={options.max_cost}"] if options.max_cost else []
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, "serve", *arguments],
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,  # Ctrl-C stops the manager first, and the manager its parts.
    )


async def _address(name: str, child: "subprocess.Popen[str]") -> str:
    assert child.stdout
    if not (url := (await asyncio.to_thread(child.stdout.readline)).strip()):
        raise SetupError(f"The part `{name}` did not start, for the reason given above.")
    _say_where(name, f"{url} (process {child.pid}).")
    return url


def _say_where(name: str, place: str) -> None:
    log.info("The %s is serving at %s", name, place)


def _stop(children: "list[subprocess.Popen[str]]") -> None:
    for child in children:
        child.terminate()
    deadline = time.monotonic() + STOP_SECONDS
    for child in children:
        try:
            child.communicate(timeout=max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()


def _run_as_child() -> int:
    from moot.cli.parser import build_parser
    from moot.runs.observability import set_up_logging

    # The parent reads one line. Whatever else is printed would fill the pipe, or be taken for it.
    parent = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    options = build_parser().parse_args()
    try:
        set_up_logging()
        return asyncio.run(serve_part(options, lambda url: print(url, file=parent, flush=True)))
    except MootError as error:
        print(printable(f"moot: {options.only}: {error}"), file=sys.stderr)
        return 1


def _end_with_parent() -> None:
    """However the parent ends, even by `kill -9`, the system closes its end of our stdin."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(STOP_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    sys.exit(_run_as_child())
