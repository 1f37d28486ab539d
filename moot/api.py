"""moot from Python. Each function has an async twin, and the sync one only waits for it."""

import asyncio
import os
from collections.abc import Callable, Coroutine, Sequence
from functools import wraps
from typing import Any, ParamSpec

from moot.bridge import wait_for
from moot.documents import Attachment, read_files
from moot.errors import InputError
from moot.guards.request import Request
from moot.panel import Overrides, Panel
from moot.panel.definition import Source
from moot.protocol.conversation import HistoryMessage
from moot.result import Result
from moot.runs import OnEvent, Plan, Runs
from moot.settings import load_env_file
from moot.workflow.definition import OnStage, Workflow

P = ParamSpec("P")


async def aask(
    question: str,
    *,
    options: Sequence[str] = (),
    panel: Panel | Source | None = None,
    model: Any = None,
    max_cost: float | None = None,
    brief: bool = False,
    call_timeout: float | None = None,
    context_window: int | None = None,
    max_output_tokens: int | None = None,
    attachments: Sequence[Source | Attachment] = (),
    follow_up: str | None = None,
    history: Sequence[HistoryMessage] = (),
    ask_me: bool = False,
    trust_input: bool = False,
    run_id: str | None = None,
    on_event: OnEvent | None = None,
) -> Result:
    """Put a question to a panel. The run is stored, so it can be resumed or followed up.

    With no `panel`, a list as `model` seats one member for each; otherwise `council` answers.
    """
    request = Request.checked(
        question=question,
        options=options,
        history=history,
        attachments=await _read(attachments),
        ask_me=ask_me,
        trust_input=trust_input,
    )
    overrides = Overrides(
        model=model,
        max_cost=max_cost,
        brief=brief,
        call_timeout=call_timeout,
        context_window=context_window,
        max_output_tokens=max_output_tokens,
    )
    return await _run(Panel.chosen(panel, model), overrides, request, run_id, follow_up, on_event)


async def aflow(
    task: str,
    *,
    workflow: Workflow | Source = "delivery",
    model: Any = None,
    max_cost: float | None = None,
    call_timeout: float | None = None,
    context_window: int | None = None,
    max_output_tokens: int | None = None,
    attachments: Sequence[Source | Attachment] = (),
    follow_up: str | None = None,
    history: Sequence[HistoryMessage] = (),
    ask_me: bool = False,
    trust_input: bool = False,
    run_id: str | None = None,
    on_event: OnEvent | None = None,
    on_stage_complete: OnStage | None = None,
    on_gate_failure: OnStage | None = None,
) -> Result:
    """Take a task through a workflow's stages."""
    request = Request.checked(
        question=task,
        history=history,
        attachments=await _read(attachments),
        ask_me=ask_me,
        trust_input=trust_input,
    )
    callbacks = {"on_stage_complete": on_stage_complete, "on_gate_failure": on_gate_failure}
    plan = Workflow.load(workflow).model_copy(update={k: v for k, v in callbacks.items() if v})
    overrides = Overrides(
        model=model,
        max_cost=max_cost,
        call_timeout=call_timeout,
        context_window=context_window,
        max_output_tokens=max_output_tokens,
    )
    return await _run(plan, overrides, request, run_id, follow_up, on_event)


async def aresume(
    run_id: str,
    *,
    reply: str | None = None,
    pause_id: str | None = None,
    model: Any = None,
    panel: Plan | Source | None = None,
    max_cost: float | None = None,
    brief: bool = False,
    call_timeout: float | None = None,
    context_window: int | None = None,
    max_output_tokens: int | None = None,
    on_event: OnEvent | None = None,
) -> Result:
    """Go on with an interrupted, failed or paused run.

    Pass the `panel` (or workflow) again if you have edited it, or if it holds Python objects,
    which are not stored.
    """
    _check_texts(run_id=run_id, reply=reply, pause_id=pause_id)
    overrides = Overrides(
        model=model,
        max_cost=max_cost,
        brief=brief,
        call_timeout=call_timeout,
        context_window=context_window,
        max_output_tokens=max_output_tokens,
    )
    load_env_file()
    async with Runs.open() as runs:
        seen = await runs.resume(
            run_id, reply=reply, pause_id=pause_id, overrides=overrides, plan=panel
        )
        return await runs.outcome(run_id, on_event, after=seen)


async def _run(
    plan: Plan,
    overrides: Overrides,
    request: Request,
    run_id: str | None,
    follow_up: str | None,
    on_event: OnEvent | None,
) -> Result:
    _check_texts(run_id=run_id, follow_up=follow_up)
    load_env_file()
    plan = overrides.applied_to(plan)
    async with Runs.open() as runs:
        run_id = await runs.start(plan, request, run_id=run_id, follow_up=follow_up)
        return await runs.outcome(run_id, on_event)


def _check_texts(**arguments: object) -> None:
    for name, value in arguments.items():
        if not isinstance(value, str | None):
            raise InputError(f"`{name}` takes text, not {type(value).__name__}.")


async def _read(attachments: Sequence[Source | Attachment]) -> list[Attachment]:
    if isinstance(attachments, str | os.PathLike):
        raise InputError("`attachments` takes a list. Put the path in one.")
    paths = [it for it in attachments if isinstance(it, str | os.PathLike)]
    files = iter(await asyncio.to_thread(read_files, paths) if paths else ())
    return [next(files) if isinstance(it, str | os.PathLike) else it for it in attachments]


def _blocking(function: Callable[P, Coroutine[Any, Any, Result]]) -> Callable[P, Result]:
    @wraps(function, assigned=("__module__", "__doc__"))
    def call(*args: P.args, **kwargs: P.kwargs) -> Result:
        return wait_for(function(*args, **kwargs))

    call.__name__ = call.__qualname__ = function.__name__.removeprefix("a")
    return call


ask = _blocking(aask)
flow = _blocking(aflow)
resume = _blocking(aresume)
