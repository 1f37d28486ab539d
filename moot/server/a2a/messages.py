"""Reads a caller's message. Whatever part it came in, it ends up in a checked request."""

import base64
import json
import mimetypes
from typing import Any

from a2a.helpers import get_data_parts, get_text_parts
from a2a.types import Message, Part
from a2a.utils.errors import ContentTypeNotSupportedError

from moot.a2a.wire import RemoteTask
from moot.errors import InputError
from moot.guards.callers import marks_in
from moot.guards.request import Request
from moot.server.a2a.cards import INPUT_MODES
from moot.server.question import Question
from moot.text import one_line


class MessageQuestion(Question):
    dry_run: bool = False
    """Reply with the estimate, and start no task."""


_FIELDS = MessageQuestion.model_fields.keys() - {"run_id"}


def text_of(message: Message) -> str:
    return "\n\n".join(get_text_parts(message.parts))


def is_dry_run(message: Message) -> bool:
    parts = (data_of(part) for part in message.parts if part.HasField("data"))
    return any(isinstance(it, dict) and it.get("dry_run") is True for it in parts)


def read(message: Message) -> RemoteTask | MessageQuestion:
    """Another moot's assignment, or a question: text, a data part of settings, and documents."""
    fields: dict[str, Any] = {}
    uploads: list[dict[str, str]] = []
    for number, part in enumerate(message.parts, 1):
        _check_kind(part)
        if part.HasField("raw"):
            name = (
                part.filename or f"part{number}{mimetypes.guess_extension(part.media_type) or ''}"
            )
            uploads.append({"name": name, "data": base64.b64encode(part.raw).decode()})
        elif part.HasField("data"):
            data = data_of(part)
            keys = data.keys() if isinstance(data, dict) else set()
            if keys >= {"phase", "question"}:
                return RemoteTask.checked(data)
            if keys & _FIELDS:
                fields |= data
            else:
                text = json.dumps(data, ensure_ascii=False)
                uploads.append({"name": part.filename or f"part{number}.json", "text": text})
    if "run_id" in fields:
        raise InputError("The server names each task itself. Leave `run_id` out.")
    if (text := text_of(message)) and fields.setdefault("question", text) != text:
        raise InputError("Give the question as text or in the data part, not both.")
    if uploads and isinstance(listed := fields.get("attachments") or [], list):
        fields["attachments"] = [*listed, *uploads]
    return MessageQuestion.checked(**{"question": "", **fields})


def data_of(part: Part) -> Any:
    try:
        return get_data_parts([part])[0]
    except ValueError:
        raise InputError("A data part holds a number that JSON can't carry.") from None


async def request_of(question: Question) -> Request:
    request = await question.request()
    handover = request.moot_handover | {"callers": marks_in(request.question)}
    return request.model_copy(update={"moot_handover": handover})


def _check_kind(part: Part) -> None:
    if part.HasField("url"):
        raise ContentTypeNotSupportedError("moot fetches no URL. Send the file's bytes instead.")
    kind = part.media_type.partition(";")[0].strip().lower()
    if kind not in ("", "application/octet-stream", *INPUT_MODES) and not kind.startswith("text/"):
        raise ContentTypeNotSupportedError(
            f"moot can't read `{one_line(kind, 80)}`. Send text, JSON, PDF, Office or email."
        )
