"""Tools as data: the built-in ones by name, MCP servers, and LangChain tools."""

import os
import shlex
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainSerializer, model_validator

from moot.errors import PanelError
from moot.panel.definition import Definition, Name, Text, Variable, check_url
from moot.text import one_line

BUILT_IN = ("calculator", "documents", "web")
OBJECT_MARK = "python:"
"""A LangChain tool can't be stored, so its name after this mark stands in for it."""


class McpServer(Definition):
    name: Name | None = None
    """Put before the names of its tools."""
    command: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    cwd: Text | None = None
    env: tuple[Variable, ...] = ()
    """The variables that the program is given, by name."""
    url: Text | None = None
    api_key_env: Variable | None = None
    only: tuple[Text, ...] = ()
    """Offer just these of its tools."""

    @model_validator(mode="before")
    @classmethod
    def _split_the_command(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(data.get("command"), str):
            return data | {"command": shlex.split(data["command"], posix=os.name == "posix")}
        return data

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise PanelError("an MCP server takes either `command` or `url`.")
        if self.api_key_env if self.command else (self.env or self.cwd):
            raise PanelError("`env` and `cwd` go with `command`, and `api_key_env` with `url`.")
        if self.url:
            check_url(self.url)
        return self

    @property
    def label(self) -> str:
        return self.name or self.url or one_line(shlex.join(self.command or ()), 80)


def is_object(tool: Any) -> bool:
    return not isinstance(tool, str | McpServer)


def is_placeholder(tool: Any) -> bool:
    return isinstance(tool, str) and tool.startswith(OBJECT_MARK)


def usable(tools: Iterable[Any], has_attachments: bool) -> list[Any]:
    return [it for it in tools if has_attachments or it != "documents"]


def joined(*groups: Iterable[Any]) -> tuple[Any, ...]:
    """Each once, in an order of their own. Of two objects with one name, the later is kept."""
    tools = {str(_stored(it)): it for group in groups for it in group}
    return tuple(tools[key] for key in sorted(tools))


def _stored(tool: Any) -> Any:
    if isinstance(tool, McpServer):
        return tool.model_dump(mode="json", exclude_defaults=True)
    return OBJECT_MARK + tool.name if is_object(tool) else tool


def _parsed(tool: Any) -> Any:
    if isinstance(tool, dict):
        return McpServer(**tool)
    if isinstance(tool, str):
        if (name := tool.strip()).startswith(("http://", "https://")):
            return McpServer(url=name)
        if name.lower() in BUILT_IN or is_placeholder(name):
            return name if is_placeholder(name) else name.lower()
        raise PanelError(
            f"there is no tool `{one_line(name, 60)}`. Give {', '.join(BUILT_IN)}, or an MCP "
            'server: its URL, `--tool "mcp:COMMAND"`, or in a file `{ command = "..." }`.'
        )
    if isinstance(tool, McpServer) or hasattr(tool, "tool_call_schema"):
        return tool
    raise PanelError(f"a {type(tool).__name__} is not a tool. Wrap it with LangChain's `@tool`.")


def _listed(tools: Any) -> tuple[Any, ...]:
    if not isinstance(tools, list | tuple | None):
        raise PanelError('give a list, such as ["calculator"].')
    parsed = [_parsed(it) for it in tools or ()]
    names = [it.name for it in {id(it): it for it in parsed if is_object(it)}.values()]
    if twice := [it for it in names if names.count(it) > 1]:
        raise PanelError(f"two tools are named `{twice[0]}`. Rename one.")
    return joined(parsed)


def with_commands(tools: Any) -> Iterator[Any]:
    """Reads `mcp:COMMAND`, which only a flag or an argument may say: a file needs approval."""
    for tool in tools:
        is_command = isinstance(tool, str) and tool.startswith("mcp:")
        yield {"command": tool.removeprefix("mcp:"), "cwd": os.getcwd()} if is_command else tool


GivenTools = Annotated[
    tuple[Any, ...],
    BeforeValidator(_listed),
    PlainSerializer(lambda tools: [_stored(it) for it in tools]),
]
