"""One request to a chat model, whole or streamed."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from langchain_core.exceptions import IncompleteStreamError
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig

from moot.models.json_text import readable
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
    def reasoning(self) -> str:
        return str(self.raw.additional_kwargs.get("reasoning_content") or "")

    @property
    def was_cut_off(self) -> bool:
        reasons = {str(self.raw.response_metadata.get(key)).lower() for key in _FINISH_KEYS}
        return bool(reasons & {"length", "max_tokens", "model_length"})


@dataclass
class Listener:
    """Follows a stream."""

    on_chunk: Callable[[], None]
    on_text: OnText | None
    has_heard: bool = False
    _written: str = ""
    _shown: str = ""
    _shown_at: float = float("-inf")

    def hear(self, text: str, form: Form) -> None:
        self.has_heard = True
        self.on_chunk()
        if not (self.on_text and text):
            return
        self._written += text
        if time.monotonic() - self._shown_at >= SECONDS_BETWEEN_TEXT_EVENTS:
            now = storable(readable(self._written, form.text_field))
            if now and now != self._shown:
                # What seemed a tab may have turned out to be the start of `\times`.
                offset = len(self._shown) if now.startswith(self._shown) else 0
                self.on_text(offset, now[offset:])
                self._shown, self._shown_at = now, time.monotonic()


async def request(
    model: Runnable[Any, Any],
    messages: list[BaseMessage],
    form: Form,
    arguments: dict[str, Any],
    config: RunnableConfig,
    listener: Listener | None,
) -> Response:
    """It is streamed if there is a `listener`."""
    try:
        if listener:
            output = await _streamed(model, messages, form, arguments, config, listener)
        else:
            output = await model.ainvoke(messages, config, **arguments)
    except Exception as error:
        if type(error).__name__ != "LengthFinishReasonError":
            raise
        output = _cut_off(error)
    return _structured(output) if isinstance(output, dict) else Response(output, output.text)


def _cut_off(error: Any) -> AIMessage:
    """The OpenAI SDK's parser raises where other clients report a reply that was cut off."""
    raw = AIMessage("", response_metadata={"finish_reason": "length"})
    if usage := error.completion.usage:
        raw.usage_metadata = {
            "input_tokens": usage.prompt_tokens,
            "output_tokens": usage.completion_tokens,
            "total_tokens": usage.total_tokens,
        }
    return raw


def _structured(output: dict[str, Any]) -> Response:
    raw = output["raw"]
    # Prefer the text: LangChain's parser mends cut-off JSON, which must not pass as whole.
    if output["parsed"] is not None and (raw.tool_calls or not raw.text):
        return Response(raw, json.dumps(output["parsed"]))
    return Response(raw, next((it["args"] for it in raw.invalid_tool_calls), None) or raw.text)


async def _streamed(
    model: Runnable[Any, Any],
    messages: list[BaseMessage],
    form: Form,
    arguments: dict[str, Any],
    config: RunnableConfig,
    listener: Listener,
) -> Any:
    chunks = []
    try:
        async for chunk in model.astream(messages, config, **arguments):
            chunks.append(chunk)
            listener.hear(chunk.text, form)
    except ValueError as error:
        if "No generation chunks" not in str(error):
            raise
    if not chunks:
        raise IncompleteStreamError("The stream ended before any reply")
    return chunks[0] + chunks[1:] if len(chunks) > 1 else chunks[0]
