"""Any LangChain tool."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_function

from moot.tools.base import OfferedTool, ToolError, with_parameters


def from_langchain(tool: BaseTool) -> OfferedTool:
    async def call(arguments: dict[str, Any]) -> str:
        # Given a whole tool call, it turns whatever it returns into a message.
        asked = {"type": "tool_call", "id": "moot", "name": tool.name, "args": arguments}
        is_async = getattr(tool, "coroutine", type(tool)._arun is not BaseTool._arun)
        reply = await (tool.ainvoke(asked) if is_async else _in_thread(lambda: tool.invoke(asked)))
        if reply.status == "error":
            raise ToolError(reply.text)
        return str(reply.text)

    schema = convert_to_openai_function(tool).get("parameters", {})
    return with_parameters(tool.name, tool.description, schema, call)


async def _in_thread(work: Callable[[], Any]) -> Any:
    """A thread of its own: in a pool, one that hangs would hold a place, and block the exit."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:  # A tool's `sys.exit` is its failure, not the program's.
            future.set_exception(error if isinstance(error, Exception) else ToolError(repr(error)))

    threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
    return await asyncio.wrap_future(future)
