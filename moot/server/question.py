"""What a remote caller may ask. It has no way to name a file, a URL or a model."""

import asyncio
import base64
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from moot.documents import MAX_ATTACHMENTS, Attachment, read_uploads
from moot.errors import InputError
from moot.forking import thread_pool
from moot.guards.request import MAX_OPTIONS, MAX_QUESTION_CHARACTERS, Request
from moot.panel.definition import explain
from moot.text import one_line

T = TypeVar("T")

# Threads of their own, so that large uploads can't keep the guard from other callers' runs.
_readers = thread_pool(2, "moot-uploads")

MaxCost = Annotated[
    float | None,
    Field(gt=0, allow_inf_nan=False, description="In US dollars, up to the server's own cap."),
]
Sure = Annotated[
    float | None,
    Field(gt=0, lt=1, description="On a calibrated panel: decide only at this chance or more."),
]
Typed = Annotated[
    Literal["number"] | dict[str, Any] | None,
    Field(description="`number` or a JSON Schema, for an answer in the result's `value`."),
]
Debate = Annotated[bool, Field(description="Let a jury that is still split critique.")]


class Untrusted(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    @classmethod
    def checked(cls, /, **fields: Any) -> Self:
        try:
            return cls(**fields)
        except ValidationError as error:
            raise InputError(explain(error)) from None

    @model_validator(mode="before")
    @classmethod
    def _stop_at_first_unknown_key(cls, data: Any) -> Any:
        """Or a body of a million keys would be answered with a million faults."""
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                return {it: data[it] for it in (*cls.model_fields, key) if it in data}
        return data


class Upload(Untrusted):
    """A document: give either `text` or `data`."""

    name: str = Field(max_length=1000)
    text: str | None = None
    data: str | None = Field(default=None, description="The file's bytes, in base64.")

    def content(self) -> bytes:
        try:
            return base64.b64decode("".join((self.data or "").split()), validate=True)
        except ValueError:
            raise InputError(f"The `data` of {one_line(self.name, 80)} is not base64.") from None


class EarlierMessage(Untrusted):
    role: Literal["user", "assistant", "tool"]
    content: str


class Question(Untrusted):
    """The fields of a request, whether it comes over HTTP, A2A or MCP or from a chat client."""

    # `Request` enforces the limits, in the same words for every interface.
    question: str = Field(json_schema_extra={"minLength": 1, "maxLength": MAX_QUESTION_CHARACTERS})
    options: Annotated[list[str], Field(fail_fast=True)] | None = Field(
        default=None, json_schema_extra={"maxItems": MAX_OPTIONS}
    )
    answer_type: Typed = None
    panel: str | None = Field(default=None, description="A served panel or workflow.")
    attachments: list[Upload] | None = Field(default=None, max_length=MAX_ATTACHMENTS)
    follow_up: str | None = Field(default=None, description="The run to build on.")
    history: Annotated[list[EarlierMessage], Field(fail_fast=True)] | None = Field(
        default=None, description="The conversation so far, oldest first, in place of `follow_up`."
    )
    skim: bool = Field(default=False, description="Read only passages of what doesn't fit.")
    require: str | None = Field(default=None, description="An option to judge as `requirement`.")
    ask_me: bool = Field(default=False, description="Pause for a person if no position wins.")
    max_cost: MaxCost = None
    stop_at_max_cost: bool = Field(
        default=False, description="Fail at the cap, resumably, rather than conclude on less."
    )
    brief: bool = Field(default=False, description="No write-up: answer with the winning draft.")
    sure: Sure = None
    debate: Debate = False
    run_id: str | None = Field(default=None, description="Only on a server without keys.")

    async def request(self) -> Request:
        fields = self.model_dump(include=Request.model_fields.keys() - {"attachments"})
        request = Request.checked(**fields)
        if self.has_documents():
            return await in_reader(lambda: Request.checked(**fields, attachments=self.documents()))
        return request

    def has_documents(self) -> bool:
        return bool(self.attachments)

    def documents(self) -> list[Attachment]:
        return attachments_of(self.attachments or [])


class Reply(Untrusted):
    reply: str | None = Field(
        default=None,
        json_schema_extra={"minLength": 1},
        description="An answer, or a note for a failed stage.",
    )
    pause_id: str | None = Field(default=None, description="The pause that the reply is meant for.")
    max_cost: MaxCost = None
    brief: bool = False


async def in_reader(read: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(_readers(), read)


def attachments_of(uploads: Sequence[Upload]) -> list[Attachment]:
    for upload in uploads:
        if (upload.text is None) == (upload.data is None):
            raise InputError(f"Give {one_line(upload.name, 80)} either `text` or `data`.")
        if upload.text is not None and not upload.text.strip():
            raise InputError(
                f"The attachment `{one_line(upload.name, 80)}` has no text. Leave it out."
            )
    files = iter(read_uploads([(it.name, it.content()) for it in uploads if it.text is None]))
    return [
        next(files) if it.text is None else Attachment(name=it.name, text=it.text) for it in uploads
    ]
