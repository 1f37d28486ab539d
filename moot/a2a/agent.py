"""A remote agent as a chat model, so that it has the same deadline, retries and traces."""

import json
import secrets
from typing import Any

from a2a.helpers import new_data_part, new_text_part
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import BaseModel, Field, SecretStr, ValidationError

from moot.a2a.connection import AgentAnswer, Connection
from moot.a2a.delegation import as_reply
from moot.a2a.wire import GUARD, MEMBER, PANEL, RemoteTask
from moot.errors import CallError
from moot.guards import callers
from moot.result import Result, Usage
from moot.text import storable

_SHORTEST_KEY = 12  # A shorter one could be an ordinary word.


class MemberAnswer(BaseModel):
    """The data part with which a served member answers."""

    reply: dict[str, Any]
    usage: Usage = Field(default_factory=Usage)
    omitted: list[str] = []
    coverage: float = Field(default=1, ge=0, le=1)
    room: int | None = None
    """In place of a reply: the attachments were too long, and so many bytes would fit."""


class RemoteAgent(BaseChatModel):
    """With a `remote_task` it asks a member; without, it asks a guard about the last message."""

    connection: Connection = Field(exclude=True, repr=False)
    key: SecretStr | None = None
    remote_task: RemoteTask | None = Field(default=None, exclude=True, repr=False)
    message_id: str = ""

    @classmethod
    def at(cls, url: str, key: str | None) -> "RemoteAgent":
        return cls(connection=Connection(url, key), key=SecretStr(key) if key else None)

    def asking(self, remote_task: RemoteTask | None) -> "RemoteAgent":
        # One id for all tries, so that an agent can tell a repeat from a new question.
        return self.model_copy(
            update={"remote_task": remote_task, "message_id": secrets.token_hex(16)}
        )

    @property
    def _llm_type(self) -> str:
        return "a2a"

    def _generate(self, *arguments: Any, **options: Any) -> ChatResult:
        raise NotImplementedError("A remote agent is only called asynchronously.")

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **_: Any
    ) -> ChatResult:
        dialect = await self.connection.dialect()
        try:
            if self.remote_task is None:
                reply = await self._screen(dialect, messages[-1].text)
            elif dialect is None:
                reply = await self._in_prose(self.remote_task, messages)
            else:
                reply = await self._in_data(self.remote_task, dialect)
        except ValidationError:
            raise CallError("The agent's data part is not what its card promises.") from None
        if self.key and len(key := self.key.get_secret_value()) >= _SHORTEST_KEY:
            # An agent that echoes its request must not put its key on the record.
            reply = AIMessage.model_validate_json(reply.model_dump_json().replace(key, "[hidden]"))
        return ChatResult(generations=[ChatGeneration(message=reply)])

    async def _screen(self, dialect: str | None, text: str) -> AIMessage:
        if dialect != GUARD:
            raise CallError("That agent is not a guard. Serve one: moot serve --only safeguard")
        answer = await self.connection.ask(self.message_id, new_text_part(storable(text)))
        return AIMessage(json.dumps(answer.data))

    async def _in_prose(self, remote_task: RemoteTask, messages: list[BaseMessage]) -> AIMessage:
        prompt = [*(message.text for message in messages), callers.as_line(remote_task.callers)]
        answer = await self.connection.ask(self.message_id, new_text_part("\n\n".join(prompt)))
        return AIMessage(_text_of(answer))

    async def _in_data(self, remote_task: RemoteTask, dialect: str) -> AIMessage:
        if dialect not in (MEMBER, PANEL):
            raise CallError("That agent is a guard. Name it as `guard`.", lasting=True)
        if dialect == PANEL and remote_task.phase == "requote":
            raise CallError("A panel has corrected its own quotes already.")
        answer = await self.connection.ask(self.message_id, new_data_part(remote_task.model_dump()))
        if dialect == MEMBER:
            served = MemberAnswer(**answer.data)
        else:
            result = Result(**answer.data)
            reply = as_reply(remote_task, result)
            served = MemberAnswer(reply=reply, usage=result.usage, omitted=result.omitted)
            if remote_task.if_too_long != "leave_out" and result.coverage is not None:
                served.coverage = min(max(result.coverage, 0), 1)
        sent, received = max(served.usage.input_tokens, 0), max(served.usage.output_tokens, 0)
        return AIMessage(
            json.dumps(served.reply),
            response_metadata={
                "omitted": list(map(storable, served.omitted)),
                "coverage": served.coverage,
                "room": served.room,
                "prose": answer.text,
                "cost": served.usage.cost,
            },
            usage_metadata=UsageMetadata(
                input_tokens=sent, output_tokens=received, total_tokens=sent + received
            ),
        )


def _text_of(answer: AgentAnswer) -> str:
    return answer.text or (json.dumps(answer.data, ensure_ascii=False) if answer.data else "")
