"""A file that would start a program, or hand a key to a tool, needs a person's approval."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from moot.errors import PanelError
from moot.settings import approval


def servers_in(data: Any) -> Iterator[dict[str, Any]]:
    """The tables that need approval, however deep in a file's data they are."""
    waiting = [data]
    while waiting:
        if isinstance(it := waiting.pop(), list):
            waiting += reversed(it)
        elif isinstance(it, dict):
            if "command" in it or {"url", "api_key_env"} <= it.keys():
                yield it
            waiting += reversed(it.values())


def action_of(server: dict[str, Any]) -> str:
    if "command" not in server:
        return f"send {server['api_key_env']} to {server['url']}"
    command, env = server["command"], server.get("env")
    line = shlex.join(map(str, command)) if isinstance(command, list) else command
    given = f" with {', '.join(map(str, env))}" if env and isinstance(env, list) else ""
    return f"start `{line}`{given}"


def admit_servers(path: Path, content: bytes, data: Any) -> None:
    """Raise unless the file is approved, and have its programs start in its own folder."""
    servers = list(servers_in(data))
    if servers and approval.verdict_on(path, content) != "allowed":
        raise PanelError(
            f"{path} needs your approval: it would {action_of(servers[0])}. "
            f"Read it, then run: moot allow {shlex.quote(str(path))}"
        )
    for server in servers:
        if "command" in server and isinstance(folder := server.get("cwd", ""), str):
            server["cwd"] = str(path.absolute().parent / Path(folder).expanduser())
