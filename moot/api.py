"""moot from Python. Each function has an async twin, and the sync one only waits for it."""

import asyncio
import inspect
import os
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar

from moot.bridge import wait_for
from moot.documents import Attachment, read_files
from moot.errors import InputError
from moot.guards.answer_type import checking, schema_from
from moot.guards.request import Request
from moot.panel import Overrides, Panel
from moot.panel.calibration import Calibration
from moot.panel.definition import Source
from moot.protocol.conversation import HistoryMessage
from moot.result import Estimate, Result
from moot.runs import OnEvent, Plan, Runs
from moot.settings import load_env_file
from moot.workflow.definition import OnStage, Workflow

P = ParamSpec("P")
T = TypeVar("T")
Async = Callable[P, Coroutine[Any, Any, T]]


@dataclass(frozen=True)
class _Prepared:
    """A call's checked arguments, to be run or only estimated."""

    plan: Plan
    request: Request
    run_id: str | None
    follow_up: str | None
    on_event: OnEvent | None

    async def run(self, runs: Runs) -> Result:
        ids = {"run_id": self.run_id, "follow_up": self.follow_up}
        result = await runs.outcome(await runs.start(self.plan, self.request, **ids), self.on_event)
        check = isinstance(self.plan, Panel) and self.plan.answer_check
        if check and result.position and result.status == "decided":
            result.value = check(result.position)
        return result

    async def estimate(self, runs: Runs) -> Estimate:
        """The calls, tokens and cost to expect of the same arguments. No model is called."""
        return await runs.estimate(self.plan, self.request, follow_up=self.follow_up)


async def _question(
    question: str,
    *,
    options: Sequence[str] = (),
    answer_type: Any = None,
    require: str | None = None,
    panel: Panel | Source | None = None,
    model: Any = None,
    tools: Sequence[Any] = (),
    max_cost: float | None = None,
    brief: bool = False,
    calibration: Calibration | Source | None = None,
    sure: float | None = None,
    debate: bool = False,
    samples: int | None = None,
    call_timeout: float | None = None,
    context_window: int | None = None,
    max_output_tokens: int | None = None,
    attachments: Sequence[Source | Attachment] = (),
    follow_up: str | None = None,
    history: Sequence[HistoryMessage] = (),
    skim: bool = False,
    ask_me: bool = False,
    trust_input: bool = False,
    run_id: str | None = None,
    on_event: OnEvent | None = None,
) -> _Prepared:
    """Put a question to a panel. The run is stored, so it can be resumed or followed up.

    With no `panel`, a list as `model` seats one member for each; otherwise `council` answers.
    `answer_type` is "number", a JSON Schema or its file, or a type such as a Pydantic model.
    """
    request = Request.checked(
        question=question,
        options=options,
        answer_type=schema_from(answer_type),
        require=require,
        history=history,
        attachments=await read_attachments(attachments),
        skim=skim,
        ask_me=ask_me,
        trust_input=trust_input,
    )
    overrides = Overrides(
        model=model,
        tools=tools,
        max_cost=max_cost,
        brief=brief,
        calibration=calibration,
        sure=sure,
        debate=debate,
        samples=samples,
        call_timeout=call_timeout,
        context_window=context_window,
        max_output_tokens=max_output_tokens,
    )

    def seat() -> Panel:
        return checking(overrides.panel(panel), answer_type)

    return _prepared(seat, request, run_id, follow_up, on_event)


async def _task(
    task: str,
    *,
    workflow: Workflow | Source = "delivery",
    model: Any = None,
    tools: Sequence[Any] = (),
    max_cost: float | None = None,
    call_timeout: float | None = None,
    context_window: int | None = None,
    max_output_tokens: int | None = None,
    attachments: Sequence[Source | Attachment] = (),
    follow_up: str | None = None,
    history: Sequence[HistoryMessage] = (),
    skim: bool = False,
    ask_me: bool = False,
    trust_input: bool = False,
    run_id: str | None = None,
    on_event: OnEvent | None = None,
    on_stage_complete: OnStage | None = None,
    on_gate_failure: OnStage | None = None,
) -> _Prepared:
    """Take a task through a workflow's stages."""
    request = Request.checked(
        question=task,
        history=history,
        attachments=await read_attachments(attachments),
        skim=skim,
        ask_me=ask_me,
        trust_input=trust_input,
    )
    callbacks = {"on_stage_complete": on_stage_complete, "on_gate_failure": on_gate_failure}
    plan = Workflow.load(workflow).model_copy(update={k: v for k, v in callbacks.items() if v})
    overrides = Overrides(
        model=model,
        tools=tools,
        max_cost=max_cost,
        call_timeout=call_timeout,
        context_window=context_window,
        max_output_tokens=max_output_tokens,
    )
    return _prepared(partial(overrides.applied_to, plan), request, run_id, follow_up, on_event)


async def aresume(
    run_id: str,
    *,
    reply: str | None = None,
    pause_id: str | None = None,
    model: Any = None,
    tools: Sequence[Any] = (),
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
        tools=tools,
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


def _prepared(
    seat: Callable[[], Plan],
    request: Request,
    run_id: str | None,
    follow_up: str | None,
    on_event: OnEvent | None,
) -> _Prepared:
    _check_texts(run_id=run_id, follow_up=follow_up)
    load_env_file()
    plan = seat()  # Only now, as `.env` may name the default model.
    return _Prepared(plan, request, run_id, follow_up, on_event)


def _check_texts(**arguments: object) -> None:
    for name, value in arguments.items():
        if not isinstance(value, str | None):
            raise InputError(f"`{name}` takes text, not {type(value).__name__}.")


async def read_attachments(attachments: Sequence[Source | Attachment]) -> list[Attachment]:
    if isinstance(attachments, str | os.PathLike):
        raise InputError("`attachments` takes a list. Put the path in one.")
    paths = [it for it in attachments if isinstance(it, str | os.PathLike)]
    files = iter(await asyncio.to_thread(read_files, paths) if paths else ())
    return [next(files) if isinstance(it, str | os.PathLike) else it for it in attachments]


def _entry(
    name: str, prepare: Async[P, _Prepared], act: Async[[_Prepared, Runs], T]
) -> Async[P, T]:
    @wraps(prepare)
    async def call(*args: P.args, **kwargs: P.kwargs) -> T:
        prepared = await prepare(*args, **kwargs)
        async with Runs.open() as runs:
            return await act(prepared, runs)

    call.__name__ = call.__qualname__ = name
    call.__doc__ = act.__doc__ or prepare.__doc__
    returns = inspect.signature(act).return_annotation
    vars(call)["__signature__"] = inspect.signature(prepare).replace(return_annotation=returns)
    return call


def blocking(function: Async[P, T]) -> Callable[P, T]:
    @wraps(function, assigned=("__module__", "__doc__"))
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return wait_for(function(*args, **kwargs))

    call.__name__ = call.__qualname__ = function.__name__.removeprefix("a")
    return call


aask = _entry("aask", _question, _Prepared.run)
aflow = _entry("aflow", _task, _Prepared.run)
aestimate = _entry("aestimate", _question, _Prepared.estimate)
aestimate_flow = _entry("aestimate_flow", _task, _Prepared.estimate)
ask = blocking(aask)
estimate = blocking(aestimate)
estimate_flow = blocking(aestimate_flow)
flow = blocking(aflow)
resume = blocking(aresume)
