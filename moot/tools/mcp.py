"""The tools of an MCP server, over stdio or HTTP."""

import asyncio
import json
import os
import tempfile
from functools import partial
from typing import IO, Any

from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.oauth import BearerAuth

from moot import settings
from moot.panel.tools import McpServer
from moot.text import hide, is_secret_name
from moot.tools.base import OfferedTool, ToolError, with_parameters

MOST_LISTED = 1000
LOG_TAIL_BYTES = 2000


class McpConnection:
    """One task holds it open, since the client must be closed by the task that opened it."""

    def __init__(self, server: McpServer) -> None:
        self._server = server
        self._tools: asyncio.Future[list[OfferedTool]] = asyncio.Future()
        self._closing = asyncio.Event()
        self._holder = asyncio.create_task(self._hold())

    async def tools(self) -> list[OfferedTool]:
        return await asyncio.shield(self._tools)

    async def close(self) -> None:
        self._closing.set()
        if self._tools.cancel():
            self._holder.cancel()
        await asyncio.wait([self._holder])

    async def _hold(self) -> None:
        # A program's own messages would garble the terminal, but say why it didn't start.
        with tempfile.TemporaryFile() as log:
            try:
                async with self._client(log) as client:
                    self._tools.set_result(await self._listed(client))
                    await self._closing.wait()
            except Exception as error:
                if not self._tools.done():
                    self._tools.set_exception(ToolError(f"{_cause_of(error)} {_last_line(log)}"))

    def _client(self, log: Any) -> Client:
        server = self._server
        if server.command:
            # The client adds only the likes of PATH and HOME.
            env = {name: _value_of(name) for name in server.env}
            program, *args = server.command
            parameters = StdioServerParameters(command=program, args=args, env=env, cwd=server.cwd)
            return Client(stdio_client(parameters, log))
        auth = BearerAuth(_value_of(server.api_key_env, True)) if server.api_key_env else None
        return Client(server.url or "", auth=auth, keep_open_on_network_error=True)

    async def _listed(self, client: Client) -> list[OfferedTool]:
        server, page = self._server, await client.list_tools()
        listed = [*page.tools]
        while page.next_cursor and len(listed) < MOST_LISTED:
            listed += (page := await client.list_tools(cursor=page.next_cursor)).tools
        if missing := sorted({*server.only} - {it.name for it in listed}):
            raise ToolError(f"It has no tool `{missing[0]}`. Correct `only`.")
        return [
            with_parameters(
                f"{server.name}.{it.name}" if server.name else it.name,
                it.description or "",
                it.input_schema,
                partial(_call, client, it.name),
            )
            for it in listed
            if it.name in server.only or not server.only
        ]


async def _call(client: Client, name: str, arguments: dict[str, Any]) -> str:
    try:
        result = await client.call_tool(name, arguments)
    except Exception as error:
        raise ToolError(_cause_of(error)) from None
    parts = [
        getattr(getattr(it, "resource", it), "text", None)
        or str(getattr(it, "uri", f"[{it.type}, not shown]"))
        for it in result.content
    ]
    if not parts and result.structured_content is not None:
        parts = [json.dumps(result.structured_content, ensure_ascii=False)]
    if result.is_error:
        raise ToolError("\n".join(parts))
    return "\n".join(parts)


def _cause_of(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__


def _value_of(variable: str, is_key: bool = False) -> str:
    if not (value := settings.setting(variable)):
        raise ToolError(f"Set {variable}.")
    hide([value] if is_key or is_secret_name(variable) else [])
    return value


def _last_line(log: IO[bytes]) -> str:
    log.seek(max(log.seek(0, os.SEEK_END) - LOG_TAIL_BYTES, 0))
    return log.read().decode(errors="replace").strip().rpartition("\n")[2]
