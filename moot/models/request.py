"""One request to a chat model, giving its reply as JSON text."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from langchain_core.exceptions import IncompleteStreamError
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig
from pydantic_core import from_json

from moot.prompts.forms import Form
from moot.text import storable

SECONDS_BETWEEN_TEXT_EVENTS = 0.15
_FINISH_KEYS = ("normalized_finish_reason", "finish_reason", "done_reason", "stop_reason")

OnText = Callable[[int, str], None]
"""Takes an offset and the readable text from there on."""


@dataclass(frozen=True)
class Response:
    raw: AIMessage
    text: str

    @property
    def was_cut_off(self) -> bool:
        reasons = {str(self.raw.response_metadata.get(key)).lower() for key in _FINISH_KEYS}
        return bool(reasons & {"length", "max_tokens"})


async def request(
    model: BaseChatModel,
    messages: list[BaseMessage],
    form: Form,
    arguments: dict[str, Any] | None,
    config: RunnableConfig,
    on_text: OnText | None,
) -> Response:
    if arguments is None:
        return await _structured(model, messages, form, config)
    try:
        if on_text:
            raw = await _streamed(model, messages, form, arguments, config, on_text)
        else:
            raw = await model.ainvoke(messages, config, **arguments)
    except Exception as error:
        if type(error).__name__ != "LengthFinishReasonError":
            raise
        raw = _cut_off(error)
    return Response(raw, raw.text)


def _cut_off(error: Any) -> AIMessage:
    """The OpenAI client raises where other providers report a reply that was cut off."""
    raw = AIMessage("", response_metadata={"finish_reason": "length"})
    if usage := error.completion.usage:
        raw.usage_metadata = {
            "input_tokens": usage.prompt_tokens,
            "output_tokens": usage.completion_tokens,
            "total_tokens": usage.total_tokens,
        }
    return raw


async def _structured(
    model: BaseChatModel, messages: list[BaseMessage], form: Form, config: RunnableConfig
) -> Response:
    try:
        structured = model.with_structured_output(form.schema, include_raw=True)
    except NotImplementedError:
        raw = await model.ainvoke(messages, config)  # The prompt describes the form too.
        return Response(raw, raw.text)
    output: Any = await structured.ainvoke(messages, config)
    raw = output["raw"]
    # Prefer the text: LangChain's parser mends cut-off JSON, which must not pass as whole.
    use_parsed = output["parsed"] is not None and (raw.tool_calls or not raw.text)
    return Response(raw, json.dumps(output["parsed"]) if use_parsed else raw.text)


async def _streamed(
    model: BaseChatModel,
    messages: list[BaseMessage],
    form: Form,
    arguments: dict[str, Any],
    config: RunnableConfig,
    on_text: OnText,
) -> AIMessage:
    chunks = []
    written, shown, shown_at = "", 0, float("-inf")
    async for chunk in model.astream(messages, config, **arguments):
        chunks.append(chunk)
        written += chunk.text
        if time.monotonic() - shown_at >= SECONDS_BETWEEN_TEXT_EVENTS:
            readable = _readable(written, form.text_field)
            if len(readable) > shown:
                on_text(shown, storable(readable[shown:]))
                shown, shown_at = len(readable), time.monotonic()
    if not chunks:
        raise IncompleteStreamError("The stream ended before any reply")
    return chunks[0] + chunks[1:] if len(chunks) > 1 else chunks[0]


def _readable(partial_json: str, field: str) -> str:
    try:
        value = from_json(partial_json, allow_partial="trailing-strings")[field]
        return "\n".join(value) if isinstance(value, list) else str(value)
    except (ValueError, LookupError, TypeError):
        return ""
