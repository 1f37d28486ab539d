"""What every served agent has in common: its errors, and what it does not offer."""

import logging
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from a2a.server.context import ServerCallContext
from a2a.server.request_handlers import RequestHandler
from a2a.utils import errors
from starlette.exceptions import HTTPException

from moot.errors import InputError, MootError, RunConflictError, RunNotFoundError
from moot.server.gateway import BusyError
from moot.server.problems import public_message
from moot.text import one_line, storable

_ERRORS: dict[type[MootError], type[errors.A2AError]] = {
    RunNotFoundError: errors.TaskNotFoundError,
    RunConflictError: errors.UnsupportedOperationError,
    InputError: errors.InvalidParamsError,
    MootError: errors.InternalError,
}

log = logging.getLogger("moot")


@contextmanager
def explained() -> Iterator[None]:
    """Turns errors into A2A's. The SDK would pass any exception's text to the caller."""
    try:
        yield
    except errors.A2AError:
        raise
    except BusyError as error:
        raise HTTPException(429, str(error)) from None
    except MootError as error:
        kind = next(theirs for ours, theirs in _ERRORS.items() if isinstance(error, ours))
        raise kind(one_line(storable(public_message(error)), 1000)) from None
    except Exception:
        log.exception("An A2A request failed.")
        raise errors.InternalError("The server failed. Its log says why.") from None


class Handler(RequestHandler):
    """An agent that keeps no tasks. It sends no push notifications: it calls no caller's URL."""

    async def on_get_task(self, params: Any, context: ServerCallContext) -> Any:
        raise errors.TaskNotFoundError

    async def on_cancel_task(self, params: Any, context: ServerCallContext) -> Any:
        raise errors.TaskNotFoundError

    async def on_list_tasks(self, params: Any, context: ServerCallContext) -> Any:
        raise errors.UnsupportedOperationError("This agent keeps no tasks.")

    async def on_subscribe_to_task(
        self, params: Any, context: ServerCallContext
    ) -> AsyncGenerator[Any]:
        yield await self.on_get_task(params, context)

    async def on_message_send_stream(
        self, params: Any, context: ServerCallContext
    ) -> AsyncGenerator[Any]:
        yield await self.on_message_send(params, context)

    async def on_get_extended_agent_card(self, params: Any, context: ServerCallContext) -> NoReturn:
        raise errors.UnsupportedOperationError("There is no extended agent card.")

    async def _refuse_push(self, params: Any, context: ServerCallContext) -> NoReturn:
        raise errors.PushNotificationNotSupportedError

    on_create_task_push_notification_config = _refuse_push
    on_get_task_push_notification_config = _refuse_push
    on_list_task_push_notification_configs = _refuse_push
    on_delete_task_push_notification_config = _refuse_push
