"""A2A's operations on the runs service: a task is a run."""

import asyncio
import secrets
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing, suppress
from functools import partial

from a2a.helpers import new_data_part, new_text_part
from a2a.server.context import ServerCallContext
from a2a.server.events import Event
from a2a.server.request_handlers.request_handler import validate_request_params
from a2a.types import (
    CancelTaskRequest,
    GetTaskRequest,
    ListTasksRequest,
    ListTasksResponse,
    Message,
    Role,
    SendMessageRequest,
    SubscribeToTaskRequest,
    Task,
    TaskArtifactUpdateEvent,
    TaskState,
    TaskStatus,
    TaskStatusUpdateEvent,
)
from a2a.utils import errors
from a2a.utils.task import apply_history_length, validate_history_length

from moot.a2a.delegation import as_request, seated_for
from moot.a2a.wire import RemoteTask
from moot.errors import InputError, RunConflictError, RunNotFoundError
from moot.guards.request import Request
from moot.result import Status
from moot.server.a2a import messages
from moot.server.a2a.handler import Handler, explained
from moot.server.a2a.ids import context_of, task_id_for
from moot.server.a2a.tasks import STATES, latest_decision, list_tasks, said, task_of
from moot.server.following import steps, unless_closing
from moot.server.gateway import Gateway

POLL_SECONDS = 0.25
_FRUITLESS = ("failed", "cancelled")  # A message that is sent again after these starts anew.
_OPEN: tuple[Status, ...] = ("running", "paused")


class PanelHandler(Handler):
    """`panel` answers unless the message names another; None is the gateway's default."""

    def __init__(self, gateway: Gateway, panel: str | None = None) -> None:
        self._gateway, self._panel = gateway, panel

    @validate_request_params
    async def on_message_send(
        self, params: SendMessageRequest, context: ServerCallContext
    ) -> Task | Message:
        with explained():
            if messages.is_dry_run(params.message):
                return await self._estimate(params.message, context.state["owner"])
            run_id, after = await self._take(params, context.state["owner"])
            if not params.configuration.return_immediately:
                await unless_closing(self._gateway, self._gateway.runs.outcome(run_id, after=after))
            return apply_history_length(await self._task(run_id, context), params.configuration)

    @validate_request_params
    async def on_message_send_stream(
        self, params: SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        with explained():
            if messages.is_dry_run(params.message):
                yield await self._estimate(params.message, context.state["owner"])
                return
            run_id, after = await self._take(params, context.state["owner"])
            task = await task_of(self._gateway.runs, run_id, context.state["owner"], False)
            # Even a run that is already over is told in order, as clients act on the updates.
            task.status.state = TaskState.TASK_STATE_WORKING
            task.status.ClearField("message")
            yield apply_history_length(task, params.configuration)
            async with aclosing(self._updates(task, after, context)) as updates:
                async for update in updates:
                    yield update

    @validate_request_params
    async def on_subscribe_to_task(
        self, params: SubscribeToTaskRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        with explained():
            store = self._gateway.runs.store
            await store.run(params.id, context.state["owner"])
            last = await store.last_event(params.id)
            task = await self._task(params.id, context)
            if task.status.state not in (STATES[status] for status in _OPEN):
                raise errors.UnsupportedOperationError("The task has ended. Get it instead.")
            yield task
            if last.type == "result":
                await unless_closing(self._gateway, self._answered(params.id, last.id))
            async with aclosing(self._updates(task, last.id, context)) as updates:
                async for update in updates:
                    yield update

    @validate_request_params
    async def on_get_task(self, params: GetTaskRequest, context: ServerCallContext) -> Task:
        with explained():
            validate_history_length(params)
            return apply_history_length(await self._task(params.id, context), params)

    @validate_request_params
    async def on_list_tasks(
        self, params: ListTasksRequest, context: ServerCallContext
    ) -> ListTasksResponse:
        with explained():
            validate_history_length(params)
            return await list_tasks(self._gateway.runs, params, context.state["owner"])

    @validate_request_params
    async def on_cancel_task(self, params: CancelTaskRequest, context: ServerCallContext) -> Task:
        with explained():
            gateway, owner = self._gateway, context.state["owner"]
            is_open = (await gateway.runs.store.run(params.id, owner))["status"] in _OPEN
            if not is_open or (await gateway.cancel(params.id, owner)).status != "cancelled":
                raise errors.TaskNotCancelableError("The task has already ended.")
            return await self._task(params.id, context)

    async def _task(self, run_id: str, context: ServerCallContext) -> Task:
        return await task_of(self._gateway.runs, run_id, context.state["owner"])

    async def _take(self, params: SendMessageRequest, owner: str) -> tuple[str, int]:
        """Start or resume a run. Returns its id, and the event id to follow it from."""
        validate_history_length(params.configuration)
        if params.configuration.HasField("task_push_notification_config"):
            raise errors.PushNotificationNotSupportedError
        if params.message.task_id:
            return params.message.task_id, await self._answer(params.message, owner)
        run_id = task_id_for(params.message, owner, self._panel or "")
        with suppress(RunNotFoundError):
            if (await self._gateway.runs.store.run(run_id, owner))["status"] not in _FRUITLESS:
                return run_id, 0
            run_id = task_id_for(params.message, owner, secrets.token_hex(8))
        await self._start(run_id, params.message, owner)
        return run_id, 0

    async def _estimate(self, message: Message, owner: str) -> Message:
        asked = await asyncio.to_thread(messages.read, message)
        if isinstance(asked, RemoteTask) or message.task_id:
            raise InputError("`dry_run` goes with a new question. Leave it out.")
        if message.context_id and not asked.follow_up:
            asked.follow_up = await latest_decision(self._gateway.runs, message.context_id, owner)
        estimate = await self._gateway.estimate(asked, owner, self._panel)
        return Message(
            message_id=secrets.token_hex(8),
            context_id=message.context_id,
            role=Role.ROLE_AGENT,
            parts=[new_text_part(estimate.as_text()), new_data_part(estimate.model_dump())],
        )

    async def _start(self, run_id: str, message: Message, owner: str) -> None:
        gateway, asked = self._gateway, await asyncio.to_thread(messages.read, message)
        read: Callable[[], Awaitable[Request]]
        if isinstance(asked, RemoteTask):
            plan, follow_up = seated_for(asked, gateway.plan(self._panel)), None
            read = partial(asyncio.to_thread, as_request, asked)
        else:
            plan = gateway.plan_for(asked, self._panel)
            read, follow_up = partial(messages.request_of, asked), asked.follow_up
            if message.context_id and not (follow_up or asked.history):
                follow_up = await latest_decision(gateway.runs, message.context_id, owner)
        try:
            await gateway.admit(plan, read, owner, run_id=run_id, follow_up=follow_up)
        except RunConflictError as conflict:
            try:  # The same message may have arrived twice at once.
                await gateway.runs.store.run(run_id, owner)
            except RunNotFoundError:
                raise conflict from None

    async def _answer(self, message: Message, owner: str) -> int:
        run = await self._gateway.runs.store.run(message.task_id, owner)
        if message.context_id not in ("", context_of(run["id"])):
            raise InputError("That task belongs to another context. Leave `contextId` out.")
        if run["status"] != "paused":
            raise RunConflictError(
                f"The task is {run['status']} and awaits no reply. Leave `taskId` out to ask anew."
            )
        pause_id = dict(message.metadata.items()).get("pause_id")
        return await self._gateway.resume(
            run["id"], owner, messages.text_of(message), str(pause_id) if pause_id else None
        )

    async def _answered(self, run_id: str, pause_event: int) -> None:
        while (await self._gateway.runs.store.last_event(run_id)).id == pause_event:
            await asyncio.sleep(POLL_SECONDS)

    async def _updates(
        self, task: Task, after: int, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        def update(status: TaskStatus) -> TaskStatusUpdateEvent:
            return TaskStatusUpdateEvent(task_id=task.id, context_id=task.context_id, status=status)

        count = after
        async with aclosing(steps(self._gateway, task.id, after)) as lines:
            async for line in lines:
                count += 1
                message = said(task, f"step{count}", line)
                status = TaskStatus(state=TaskState.TASK_STATE_WORKING, message=message)
                status.timestamp.GetCurrentTime()
                yield update(status)
        ended = await self._task(task.id, context)
        # The answer goes last: some clients, such as ADK's agent tool, keep only the last one.
        for artifact in reversed(ended.artifacts):
            yield TaskArtifactUpdateEvent(
                task_id=task.id, context_id=task.context_id, artifact=artifact, last_chunk=True
            )
        yield update(ended.status)
