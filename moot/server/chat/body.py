"""The body of a chat completion request, and the question that it asks."""

import re
from functools import cached_property
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from moot.errors import InputError
from moot.protocol.conversation import from_chat
from moot.server.question import Question
from moot.text import one_line

# The request's other keys are OpenAI's, and those that a panel has no use for are ignored.
MOOT_FIELDS = Question.model_fields.keys() - {"question", "history", "panel", "follow_up", "run_id"}
SIGNATURE = re.compile(r"\n\n_[^\n]* moot run `([\w.-]+)`_\s*\Z")
"""The last line of an answer, by which the run is known when the answer comes back as history."""
_ROLES = {it: it for it in ("system", "user", "assistant", "tool")}
_ROLES |= {"developer": "system", "function": "tool"}


class ChatMessage(BaseModel):
    role: str = Field(json_schema_extra={"enum": [*_ROLES]})
    content: str | Annotated[list[dict[str, Any]], Field(fail_fast=True)] | None = None

    def parts(self) -> list[dict[str, Any]]:
        return self.content if isinstance(self.content, list) else [{"text": self.content or ""}]


class ChatRequest(BaseModel):
    """It also takes the fields of `POST /runs` that have no equal here, such as `max_cost`."""

    model_config = ConfigDict(extra="allow")

    model: str = Field(description="A served panel or workflow.")
    messages: list[ChatMessage] = Field(min_length=1, fail_fast=True)
    stream: bool | None = None
    stream_options: dict[str, Any] | None = None
    response_format: dict[str, Any] | None = None

    @cached_property
    def conversation(self) -> dict[str, Any]:
        """The `question`, `history` and `background`, with the answers' signatures still on."""
        if unknown := [it.role for it in self.messages if it.role not in _ROLES]:
            raise InputError(
                f"A message has the role `{one_line(unknown[0], 40)}`. Use: {', '.join(_ROLES)}."
            )
        if all(it.role != "user" for it in self.messages):
            raise InputError("No message has the role `user`. Put the question in one.")
        return from_chat(
            [
                (_ROLES[it.role], [part for part in it.parts() if not _upload(part)])
                for it in self.messages
            ]
        )

    @cached_property
    def answer_type(self) -> dict[str, Any] | None:
        match self.response_format or {"type": "text"}:
            case {"type": "text"}:
                return None
            case {"type": "json_object"}:
                return {"type": "object"}
            case {"type": "json_schema", "json_schema": {"schema": dict(schema)} as named} if (
                schema
            ):
                about = named.get("description")
                return ({"description": about} if about else {}) | schema
        raise InputError(
            "`response_format` takes the type `text`, `json_object`, or `json_schema` with a "
            "`json_schema.schema`."
        )

    def question(self) -> Question:
        self._refuse_what_a_panel_cannot_do()
        fields = {name: it for name, it in (self.model_extra or {}).items() if name in MOOT_FIELDS}
        if schema := self.answer_type:
            if fields.get("answer_type"):
                raise InputError("Give `response_format` or `answer_type`, not both.")
            # Only the value is sent back, so a write-up would be bought for nobody.
            fields = {"brief": True} | fields | {"answer_type": schema}
        parts = (part for message in self.messages for part in message.parts())
        files = {str(it["name"]): it for it in map(_upload, parts) if it}
        if files and isinstance(listed := fields.get("attachments") or [], list):
            fields["attachments"] = [*listed, *files.values()]
        history = [
            it | {"content": SIGNATURE.sub("", it["content"])} if it["role"] == "assistant" else it
            for it in self.conversation["history"]
        ]
        asked = {"question": self.conversation["question"], "history": history}
        return Question.checked(**fields, **asked, panel=self.model)

    def last_run(self) -> str | None:
        """The id in the signature of the answer before the question, if it has one."""
        for message in self.conversation["history"][-1:]:
            if message["role"] == "assistant" and (found := SIGNATURE.search(message["content"])):
                return found[1]
        return None

    def _refuse_what_a_panel_cannot_do(self) -> None:
        settings = self.model_extra or {}
        for name in ("tool_choice", "function_call"):
            if settings.get(name) not in (None, "auto", "none"):
                raise InputError(
                    f"A panel can't call your tools, and `{name}` demands a call. Leave it out; "
                    "for JSON, use `response_format`."
                )
        if settings.get("n") not in (None, 1):
            raise InputError("A panel gives one answer. Leave `n` out.")
        if settings.get("modalities") not in (None, ["text"]):
            raise InputError("A panel answers in text. Leave `modalities` out.")


def _upload(part: dict[str, Any]) -> dict[str, Any] | None:
    """The document in a `file` part that carries its bytes."""
    file = part.get("file")
    if not (isinstance(file, dict) and isinstance(file.get("file_data"), str)):
        return None
    return {"name": file.get("filename") or "file", "data": file["file_data"].rpartition(",")[2]}
