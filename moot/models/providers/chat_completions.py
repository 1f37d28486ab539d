"""LangChain's OpenAI client, keeping what other servers add to OpenAI's format."""

from collections.abc import AsyncIterator
from typing import Any

from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_openai import ChatOpenAI

_TICKS_A_DOLLAR = 1e10


class ReplyError(Exception):
    """An error that came inside a reply with HTTP status 200."""

    def __init__(self, body: Any) -> None:
        super().__init__(str(body))
        self.body = body


class ChatCompletions(ChatOpenAI):
    def _create_chat_result(
        self, response: Any, generation_info: dict[str, Any] | None = None
    ) -> ChatResult:
        if hasattr(response, "model_dump"):
            response = response.model_dump(warnings=False)
        choice = _first_choice(response) if isinstance(response, dict) else {}
        result = super()._create_chat_result(response, generation_info)
        for generation in result.generations:
            _keep_extras(generation.message, choice.get("message"), response.get("usage"))
        return result

    def _convert_chunk_to_generation_chunk(
        self, chunk: dict[str, Any], default_chunk_class: type, base_generation_info: Any
    ) -> ChatGenerationChunk | None:
        choice = _first_choice(chunk)
        if choice and not choice.get("delta"):
            choice["delta"] = {}  # LangChain would drop the chunk, and its finish reason with it.
        converted = super()._convert_chunk_to_generation_chunk(
            chunk, default_chunk_class, base_generation_info
        )
        if converted:
            _keep_extras(converted.message, choice.get("delta"), chunk.get("usage"))
        return converted

    async def _astream(self, *args: Any, **kwargs: Any) -> AsyncIterator[ChatGenerationChunk]:
        """Some servers repeat the usage or the finish reason, which LangChain would add up."""
        total, has_finished = None, False
        async for chunk in super()._astream(*args, **kwargs):
            part = chunk.message
            if isinstance(part, AIMessageChunk) and part.usage_metadata:
                total = AIMessageChunk(content="", usage_metadata=part.usage_metadata)
                total.response_metadata["cost"] = part.response_metadata.pop("cost", None)
                part.usage_metadata = None
            if has_finished:
                chunk.generation_info = None
            has_finished |= "finish_reason" in (chunk.generation_info or {})
            yield chunk
        if total:
            yield ChatGenerationChunk(message=total)


def _first_choice(reply: dict[str, Any]) -> dict[str, Any]:
    choice: dict[str, Any] = (reply.get("choices") or [{}])[0]
    if error := reply.get("error") or choice.get("error"):
        raise ReplyError(error)
    if choice.get("finish_reason") in ("error", "insufficient_system_resource"):
        raise ReplyError({"code": 502, "message": "The provider broke off its reply."})
    return choice


def _keep_extras(message: BaseMessage, sent: Any, usage: Any) -> None:
    reasoning = (sent or {}).get("reasoning_content") or (sent or {}).get("reasoning")
    if isinstance(reasoning, str):
        message.additional_kwargs["reasoning_content"] = reasoning
    if annotations := (sent or {}).get("annotations"):
        message.additional_kwargs["annotations"] = annotations
    if usage and (cost := _billed(usage)) is not None:
        message.response_metadata["cost"] = cost


def _billed(usage: dict[str, Any]) -> float | None:
    """In US dollars, from xAI's field or OpenRouter's."""
    if isinstance(ticks := usage.get("cost_in_usd_ticks"), int):
        return ticks / _TICKS_A_DOLLAR
    if not isinstance(cost := usage.get("cost"), int | float):
        return None
    # With one's own key at the model's maker, OpenRouter bills only its fee.
    upstream = (usage.get("cost_details") or {}).get("upstream_inference_cost")
    return float(cost + upstream if usage.get("is_byok") and upstream else cost)
