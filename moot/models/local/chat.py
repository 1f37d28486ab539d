"""The LangChain face of the local engine."""

import asyncio
import contextlib
import queue
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from typing import Any

from langchain_core.language_models import BaseChatModel, LangSmithParams
from langchain_core.language_models.chat_models import agenerate_from_stream, generate_from_stream
from langchain_core.messages import AIMessageChunk, BaseMessage, convert_to_openai_messages
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from pydantic import Field

from moot.errors import InputError
from moot.models.local.checkpoint import checkpoint
from moot.models.local.engine import engine
from moot.models.local.request import Avoided, Event, Finished, LocalRequest

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
STALL_TIMEOUT = 120.0


class LocalChatModel(BaseChatModel):
    """A causal model from the Hugging Face hub or a folder, run in this process.

    Instances with the same `model_id` share one copy of the weights, and their concurrent calls
    are batched. A call takes `schema` (JSON Schema), `max_tokens`, `words` (the least and most
    words for the strings under a key), `follow_up` (what to ask once the schema's first field has
    been written as an ordinary reply), `avoid` (what the strings under a key are steered away
    from), `greedy` (ignore the temperature) and `stall_timeout` (seconds without any progress).
    """

    model_id: str = DEFAULT_MODEL
    temperature: float = Field(0.3, ge=0)
    seed: int | None = None

    @property
    def context_window(self) -> int:
        return checkpoint(self.model_id).context_window

    def count_tokens(self, text: str) -> int:
        return checkpoint(self.model_id).count_tokens(text)

    @property
    def _llm_type(self) -> str:
        return "moot-local"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return {"model_id": self.model_id, "temperature": self.temperature, "seed": self.seed}

    def _get_ls_params(self, stop: list[str] | None = None, **kwargs: Any) -> LangSmithParams:
        params = super()._get_ls_params(stop, **kwargs)
        params.update({"ls_provider": "local", "ls_model_name": self.model_id})
        return params

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> ChatResult:
        return generate_from_stream(self._stream(messages, stop, **kwargs))

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> ChatResult:
        return await agenerate_from_stream(self._astream(messages, stop, **kwargs))

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> Iterator[ChatGenerationChunk]:
        events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        with self._call(messages, stop, events.put, **kwargs) as patience:
            event = None
            while not isinstance(event, Finished):
                try:
                    event = events.get(timeout=patience() if events.empty() else None)
                except queue.Empty:
                    continue
                yield self._chunk(event)

    async def _astream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> AsyncIterator[ChatGenerationChunk]:
        loop = asyncio.get_running_loop()
        events: asyncio.Queue[Event] = asyncio.Queue()

        def emit(event: Event) -> None:
            loop.call_soon_threadsafe(events.put_nowait, event)

        with self._call(messages, stop, emit, **kwargs) as patience:
            event = None
            while not isinstance(event, Finished):
                wait = patience() if events.empty() else None
                try:
                    async with asyncio.timeout(wait):
                        event = await events.get()
                except TimeoutError:
                    continue
                yield self._chunk(event)

    @contextlib.contextmanager
    def _call(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None,
        emit: Callable[[Event], object],
        *,
        schema: Mapping[str, Any] | None = None,
        max_tokens: int = 900,
        words: Mapping[str, tuple[int, int]] | None = None,
        follow_up: str | None = None,
        avoid: Mapping[str, Avoided] | None = None,
        greedy: bool = False,
        stall_timeout: float = STALL_TIMEOUT,
        **_: Any,
    ) -> Iterator[Callable[[], float]]:
        """Submit a request, and withdraw it on leaving. Gives the seconds left to wait."""
        if stop:
            raise InputError("A local model takes no stop sequences. Pass a `schema` instead.")
        if not messages or max_tokens < 1:
            raise InputError("A local model needs a message, and `max_tokens` of at least 1.")
        turns = [
            {"role": turn["role"], "content": message.text}
            for turn, message in zip(convert_to_openai_messages(messages), messages, strict=True)
        ]
        form = schema, words or {}, self.seed, follow_up, avoid or {}
        request = LocalRequest(turns, emit, 0 if greedy else self.temperature, max_tokens, *form)
        runner = engine(self.model_id)

        def patience() -> float:
            left = stall_timeout - runner.stalled_for()
            if left <= 0:
                raise TimeoutError(f"{self.model_id} made no progress for {stall_timeout:g} s.")
            return left

        runner.submit(request)
        try:
            yield patience
        finally:
            request.cancelled = True

    def _chunk(self, event: Event) -> ChatGenerationChunk:
        if isinstance(event, Exception):
            raise event
        if isinstance(event, str):
            return ChatGenerationChunk(message=AIMessageChunk(content=event))
        last = AIMessageChunk(
            content="",
            chunk_position="last",
            response_metadata={"finish_reason": event.reason, "model_name": self.model_id},
            usage_metadata={
                "input_tokens": event.input_tokens,
                "output_tokens": event.output_tokens,
                "total_tokens": event.input_tokens + event.output_tokens,
                "input_token_details": {"cache_read": event.cached_tokens},
            },
        )
        return ChatGenerationChunk(message=last)
