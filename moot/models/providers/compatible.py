"""Vendors and servers that speak OpenAI's chat completions."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage

from moot.models.failures import Failure
from moot.models.providers.anthropic import CACHE_MARK
from moot.models.providers.base import (
    CONNECT_SECONDS,
    Arguments,
    Endpoint,
    Provider,
    RequestOptions,
    Searched,
    WebSource,
    given,
)

# In a list of models: as it is loaded (vLLM, LM Studio, llama-server), then as vendors put it.
_WINDOW_FIELDS = (
    *("max_model_len", "loaded_context_length", "n_ctx"),
    *("context_length", "context_window", "max_context_length"),
)


@dataclass(frozen=True, eq=False)
class Compatible(Provider):
    cap_names: tuple[str, str] = ("max_tokens", "max_completion_tokens")
    """The usual name of the cap on a reply, and the one to try if that is refused."""

    def build(self, endpoint: Endpoint, key: str | None) -> BaseChatModel:
        model = self._chat_model(endpoint, key, use_responses_api=False)
        self.drop_usual_headers(model)
        return model

    def drop_usual_headers(self, model: Any) -> None:
        sdk = model.root_async_client
        sdk.organization, sdk.project, sdk._custom_headers = None, None, {}

    def _chat_model(self, endpoint: Endpoint, key: str | None, **more: Any) -> BaseChatModel:
        from openai import Timeout

        from moot.models.providers.chat_completions import ChatCompletions

        # LangChain's advice on a refused schema is for programs that don't step down.
        warnings.filterwarnings("ignore", message=".*OpenAI's structured output feature")
        settings: Arguments = {
            "model": endpoint.model_id,
            "base_url": endpoint.url,
            "api_key": key or "none",
            "max_retries": 0,
            "timeout": Timeout(None, connect=CONNECT_SECONDS),
            "stream_chunk_timeout": None,
            "require_finish_signal": True,
        }
        return ChatCompletions(**settings | more)

    def arguments(self, model: Any, options: RequestOptions) -> Arguments:
        # In the body as it is: given a `response_format`, the SDK parses the reply again at each
        # token, and raises on a cut-off reply or an error inside one.
        body = (model.extra_body or {}) | self.body(model, options)
        counted = {"stream_usage": "stream_options" not in options.refused}
        return {"extra_body": body} | (counted if options.streams else {})

    def body(self, model: Any, options: RequestOptions) -> Arguments:
        return given(
            response_format=response_format(options),
            temperature=options.temperature,
            reasoning_effort=options.reasoning_effort,
            **{self.cap_names["cap_name" in options.refused]: options.max_output_tokens},
        )

    def profile(self, model: Any, endpoint: Endpoint) -> dict[str, Any]:
        return {}  # The client would give that of OpenAI's model of the same name.

    async def find_window(self, model: Any, endpoint: Endpoint) -> int | None:
        async def get(url: str) -> Any:
            return await model.root_async_client.get(url, cast_to=object)

        base = (endpoint.url or "").rstrip("/")
        if window := _listed_window(await get(f"{base}/models"), endpoint.model_id):
            return window
        if endpoint.is_hosted:
            return None
        root = base.removesuffix("/v1")
        with suppress(Exception):  # llama-server
            return int((await get(f"{root}/props"))["default_generation_settings"]["n_ctx"])
        return _listed_window(await get(f"{root}/api/v0/models"), endpoint.model_id)  # LM Studio

    def advice(self, endpoint: Endpoint, failure: Failure) -> str | None:
        if failure.status == 404 and endpoint.address:
            return f"Check the model's id, and the address {endpoint.url}: most end in /v1."
        return super().advice(endpoint, failure)


class OpenRouter(Compatible):
    def body(self, model: Any, options: RequestOptions) -> Arguments:
        body = super().body(model, options)
        if effort := body.pop("reasoning_effort", None):
            body["reasoning"] = {"effort": effort}
        # Otherwise it may pick a host that ignores the schema or the cap.
        return body | {"provider": {"require_parameters": True}}

    def search_arguments(self, endpoint: Endpoint) -> Arguments | None:
        return {"extra_body": {"plugins": [{"id": "web"}]}}

    def searched(self, endpoint: Endpoint, reply: AIMessage) -> Searched:
        notes = reply.additional_kwargs.get("annotations") or ()
        cited = [it["url_citation"] for it in notes if it.get("url_citation")]
        return Searched(
            1, [WebSource(it["url"], it.get("content") or it.get("title") or "") for it in cited]
        )

    def cache_mark(self, model: Any, endpoint: Endpoint) -> Arguments | None:
        return CACHE_MARK if endpoint.model_id.lstrip("~").startswith("anthropic/") else None


class HuggingFace(Compatible):
    @property
    def address_variables(self) -> Sequence[str]:
        return ()  # HF_ENDPOINT is where models' files are, and not where they run.

    def at(self, model_id: str, address: str | None) -> Endpoint:
        """An endpoint's address is given with or without its path."""
        root = (address or "").rstrip("/").removesuffix("/chat/completions").removesuffix("/v1")
        return Endpoint(self, model_id, f"{root}/v1" if root else None)

    def needs_key(self, endpoint: Endpoint) -> bool:
        return super().needs_key(endpoint) and not _saved_token()

    def build(self, endpoint: Endpoint, key: str | None) -> BaseChatModel:
        return super().build(endpoint, key or _saved_token())


def _saved_token() -> str | None:
    """The token of `hf auth login`, which the `huggingface` extra can read."""
    with suppress(ImportError):
        from huggingface_hub import get_token

        return get_token()
    return None


def response_format(options: RequestOptions) -> Arguments | None:
    if options.mode != "schema":
        return {"type": "json_object"} if options.mode == "json_mode" else None
    wanted = {"name": options.schema["title"], "schema": options.schema, "strict": True}
    return {"type": "json_schema", "json_schema": wanted}


def _listed_window(listed: Any, model_id: str) -> int | None:
    models = listed["data"] if isinstance(listed, dict) else listed
    # A server of one model answers to any name, and a suffix such as `:nitro` only picks a host.
    names = (model_id, model_id.rpartition(":")[0])
    named = [it for name in names for it in models if it.get("id") == name]
    for entry in named[:1] or (models if len(models) == 1 else []):
        places = [entry, entry.get("meta") or {}, *entry.get("providers", ())]
        for name in _WINDOW_FIELDS:
            if sizes := [it[name] for it in places if isinstance(it.get(name), int)]:
                return int(min(sizes))
    return None


COMPATIBLE = (
    OpenRouter("openrouter", "https://openrouter.ai/api/v1"),
    Compatible("deepseek", "https://api.deepseek.com", refuses=frozenset({"schema"})),
    Compatible("groq", "https://api.groq.com/openai/v1"),
    Compatible("mistral", "https://api.mistral.ai/v1"),
    Compatible("xai", "https://api.x.ai/v1", listed_as="x-ai"),
    HuggingFace("huggingface", "https://router.huggingface.co/v1", hosting="either"),
    Compatible("vllm", "http://127.0.0.1:8000/v1", hosting="own"),
    Compatible("llamacpp", "http://127.0.0.1:8080/v1", hosting="own"),
    Compatible(
        "lmstudio", "http://127.0.0.1:1234/v1", hosting="own", refuses=frozenset({"json_mode"})
    ),
)
