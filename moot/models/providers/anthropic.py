"""Claude, through Anthropic's Messages API."""

from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage

from moot.models.providers.base import (
    CONNECT_SECONDS,
    MOST_SEARCHES,
    Arguments,
    Endpoint,
    Provider,
    RequestOptions,
    Searched,
    WebSource,
    blocks_of,
    given,
)

CACHE_MARK = {"cache_control": {"type": "ephemeral"}}
# A cap is required, and the client's for a model that it doesn't know leaves no room to think.
_UNKNOWN_MODELS_CAP = 32_000


class Anthropic(Provider):
    def at(self, model_id: str, address: str | None) -> Endpoint:
        return Endpoint(self, model_id, None if address == self.usual_address else address)

    def address_of(self, model: Any) -> str | None:
        return model.anthropic_api_url  # type: ignore[no-any-return]

    def build(self, endpoint: Endpoint, key: str | None) -> BaseChatModel:
        from anthropic import Timeout
        from langchain_anthropic import ChatAnthropic

        settings: Arguments = {
            "model": endpoint.model_id,
            "base_url": endpoint.url,
            "api_key": key or "none",
            "max_retries": 0,
            "timeout": Timeout(None, connect=CONNECT_SECONDS),
            "stream_chunk_timeout": None,
            "require_finish_signal": True,
        }
        model = ChatAnthropic(**settings)
        if not model.profile:
            model.max_tokens = _UNKNOWN_MODELS_CAP
        _ = model._async_client.messages  # Built on first use, which would hold up the event loop.
        return model

    def drop_usual_headers(self, model: Any) -> None:
        model._async_client._custom_headers = model._client_params["default_headers"]

    def arguments(self, model: Any, options: RequestOptions) -> Arguments:
        # Not a forced tool, which the newest models refuse. The client moves the limits that
        # Claude doesn't take into the schema's descriptions.
        return given(
            response_format=options.schema if options.mode == "schema" else None,
            temperature=options.temperature,
            max_tokens=options.max_output_tokens,
            reasoning_effort=options.reasoning_effort,
        )

    def cache_mark(self, model: Any, endpoint: Endpoint) -> Arguments | None:
        return CACHE_MARK if endpoint.is_hosted else None

    def search_arguments(self, endpoint: Endpoint) -> Arguments | None:
        # Called directly, since not every model can filter the results with code.
        tool = {"type": "web_search_20260318", "name": "web_search", "allowed_callers": ["direct"]}
        return {"tools": [tool | {"max_uses": MOST_SEARCHES}]} if endpoint.is_hosted else None

    def searched(self, endpoint: Endpoint, reply: AIMessage) -> Searched:
        blocks = blocks_of(reply)
        cited = [it for block in blocks for it in block.get("citations") or () if it.get("url")]
        sources = [WebSource(it["url"], it.get("cited_text") or "") for it in cited]
        return Searched(sum(it.get("type") == "server_tool_use" for it in blocks), sources)


ANTHROPIC = Anthropic(
    "anthropic",
    "https://api.anthropic.com",
    hosting="either",
    refuses=frozenset({"json_mode"}),
    always_streams=True,  # Anthropic asks for it wherever a reply may take minutes.
)
