"""The MCP tools. Each one goes through the gateway, as HTTP and A2A do."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterator
from contextlib import aclosing, contextmanager, suppress
from functools import wraps
from importlib.metadata import version
from typing import Annotated, Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from moot.errors import MootError
from moot.result import Estimate, Result
from moot.server.following import steps
from moot.server.gateway import Gateway
from moot.server.keys import NOBODY
from moot.server.problems import public_message
from moot.server.question import Question, Reply, Untrusted

WAIT_SECONDS = 50  # Many clients give up on a tool after a minute.
_INSTRUCTIONS = (
    "moot puts a question to a panel of language models and returns its decision. Read `status` "
    "in each result: after `running` call get_run, and after `paused` show the pause to the person "
    "and pass on their answer with answer_pause."
)

Wait = Annotated[
    float,
    Field(ge=0, le=3600, description="If the run takes longer, its status is `running`."),
]


class _StrictServer(MCPServer[Any]):
    """The SDK drops unknown arguments, so a misnamed `options` would buy the wrong run."""

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        for tool in await self.list_tools():
            known = tool.input_schema["properties"]
            if tool.name == name and (unknown := sorted(arguments.keys() - known.keys())):
                raise ToolError(f"Unknown argument `{unknown[0]}`. Use: {', '.join(known)}.")
        return await super().call_tool(name, arguments, context)


def create_mcp(gateway: Gateway, question: type[Question] = Question) -> MCPServer[Any]:
    server = _StrictServer(
        "moot", instructions=_INSTRUCTIONS, version=version("moot"), log_level=None
    )
    tools = _Tools(gateway)
    served = "\n".join(
        f"- {name} ({plan.kind}{', the default' if name == gateway.default else ''}): "
        f"{plan.description or '; '.join(member.role for member in plan.members)}"
        for name, plan in gateway.plans.items()
    )
    adds = ToolAnnotations(destructive_hint=False)
    server.add_tool(
        _spread(question, tools.ask_panel),
        description=f"{tools.ask_panel.__doc__}\n\n{served}",
        annotations=adds,
    )
    server.add_tool(
        _spread(question, tools.estimate_cost), annotations=ToolAnnotations(read_only_hint=True)
    )
    server.add_tool(tools.get_run, annotations=ToolAnnotations(read_only_hint=True))
    server.add_tool(tools.answer_pause, annotations=adds)
    server.add_tool(_spread(Reply, tools.resume_run), annotations=adds)
    server.add_tool(tools.cancel_run)
    return server


def _spread(form: type[Untrusted], tool: Callable[..., Awaitable[Any]]) -> Callable[..., Any]:
    """The tool with an argument for each field of `form`, so that it takes all that HTTP does."""

    @wraps(tool)
    async def spread(**arguments: Any) -> Any:
        with _explained():
            filled = form.checked(**{name: arguments.pop(name) for name in form.model_fields})
        return await tool(form=filled, **arguments)

    signature, keyword = inspect.signature(tool), inspect.Parameter.KEYWORD_ONLY
    fields = [
        inspect.Parameter(name, keyword, annotation=Annotated[it.annotation, it])
        for name, it in form.model_fields.items()
    ]
    others = [it.replace(kind=keyword) for it in signature.parameters.values() if it.name != "form"]
    spread.__signature__ = signature.replace(parameters=[*fields, *others])  # type: ignore[attr-defined]
    return spread


class _Tools:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway

    async def ask_panel(
        self, context: Context[Any, Any], form: Question, wait_seconds: Wait = WAIT_SECONDS
    ) -> Result:
        """Put a question to a panel, or a task to a workflow, and get the decision and dissent."""
        with _explained():
            run_id = await self._gateway.start(form, _owner(context))
            return await self._follow(context, run_id, 0, wait_seconds)

    async def estimate_cost(self, context: Context[Any, Any], form: Question) -> Estimate:
        """The calls, tokens and US dollars to expect of ask_panel. No model is called."""
        with _explained():
            return await self._gateway.estimate(form, _owner(context))

    async def get_run(
        self,
        context: Context[Any, Any],
        run_id: str,
        transcript: Annotated[bool, Field(description="Include all that was said.")] = False,
        wait_seconds: Wait = WAIT_SECONDS,
    ) -> Result:
        """Get a run's result, waiting for it if the run is still going."""
        with _explained():
            store = self._gateway.runs.store
            await store.run(run_id, _owner(context))
            after = (await store.last_event(run_id)).id - 1
            return await self._follow(context, run_id, after, wait_seconds, transcript)

    async def answer_pause(
        self,
        context: Context[Any, Any],
        run_id: str,
        reply: Annotated[str, Field(description="In the form that `pause.expected` gives.")],
        pause_id: Annotated[str | None, Field(description="The result's `pause.id`.")] = None,
        wait_seconds: Wait = WAIT_SECONDS,
    ) -> Result:
        """Give a paused run the person's answer, and go on with it."""
        with _explained():
            after = await self._gateway.resume(run_id, _owner(context), reply, pause_id)
            return await self._follow(context, run_id, after, wait_seconds)

    async def resume_run(
        self,
        context: Context[Any, Any],
        run_id: str,
        form: Reply,
        wait_seconds: Wait = WAIT_SECONDS,
    ) -> Result:
        """Go on with a failed or interrupted run. Replies that had arrived are reused."""
        with _explained():
            after = await self._gateway.resume(run_id, _owner(context), **dict(form))
            return await self._follow(context, run_id, after, wait_seconds)

    async def cancel_run(self, context: Context[Any, Any], run_id: str) -> Result:
        """Stop a running or paused run for good."""
        with _explained():
            return _brief(await self._gateway.cancel(run_id, _owner(context)))

    async def _follow(
        self,
        context: Context[Any, Any],
        run_id: str,
        after: int,
        seconds: float,
        transcript: bool = False,
    ) -> Result:
        done = 0
        with suppress(TimeoutError):
            async with (
                asyncio.timeout(seconds),
                aclosing(steps(self._gateway, run_id, after)) as lines,
            ):
                async for line in lines:
                    done += 1
                    await context.report_progress(done, None, f"Run {run_id}: {line}")
        result = await self._gateway.runs.get(run_id)
        return result if transcript else _brief(result)


def _brief(result: Result) -> Result:
    # A result lands in a model's context, and the transcript is most of its size.
    return result.model_copy(update={"transcript": []})


def _owner(context: Context[Any, Any]) -> str:
    request = context.request_context.request
    return NOBODY if request is None else str(request.state.owner)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except MootError as error:
        raise ToolError(public_message(error)) from None
