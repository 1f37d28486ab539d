"""Ollama, through its own API, since only that one can set the size of the context."""

from typing import Any

from langchain_core.language_models import BaseChatModel

from moot.models.failures import Failure
from moot.models.providers.base import Arguments, Endpoint, Provider, RequestOptions, given

SMALLEST_CONTEXT = 8192
_THINKING = {"none": False, "off": False, "false": False, "on": True, "true": True}
_contexts: dict[Endpoint, int] = {}


class Ollama(Provider):
    def build(self, endpoint: Endpoint, key: str | None) -> BaseChatModel:
        from langchain_ollama import ChatOllama

        # With no header at all, the client would send OLLAMA_API_KEY, to any address.
        headers = {"Authorization": f"Bearer {key or 'none'}"}
        return ChatOllama(
            model=endpoint.model_id, base_url=endpoint.url, client_kwargs={"headers": headers}
        )

    def arguments(self, model: Any, options: RequestOptions) -> Arguments:
        size, effort = _context_size(options), options.reasoning_effort
        # Thinking counts against the cap, so the reply may take all that the prompt leaves.
        left = max(size - options.prompt_tokens, options.reply_tokens)
        sizes = {"num_ctx": size, "num_predict": options.max_output_tokens or left}
        return given(
            format={"schema": options.schema, "json_mode": "json"}.get(options.mode),
            options=sizes | given(temperature=options.temperature),
            reasoning=effort and _THINKING.get(effort, effort),
        )

    async def find_window(self, model: Any, endpoint: Endpoint) -> int | None:
        facts = (await model._async_client.show(endpoint.model_id)).modelinfo
        return int(facts[f"{facts['general.architecture']}.context_length"])

    def advice(self, endpoint: Endpoint, failure: Failure) -> str | None:
        if failure.status == 404:
            return f"Run `ollama pull {endpoint.model_id}`."
        return super().advice(endpoint, failure)


def _context_size(options: RequestOptions) -> int:
    """Ollama takes memory for all of it, and reloads the model when it changes: it only grows."""
    if options.window_is_chosen:
        return options.window
    needed = 1 << (options.prompt_tokens + options.reply_tokens - 1).bit_length()
    size = max(needed, _contexts.get(options.endpoint, SMALLEST_CONTEXT))
    _contexts[options.endpoint] = min(size, options.window)
    return _contexts[options.endpoint]


OLLAMA = Ollama(
    "ollama",
    "http://127.0.0.1:11434",
    hosting="own",
    extra="ollama",
    assumed_window=SMALLEST_CONTEXT,  # It cuts a prompt that is too long, and says nothing.
)
