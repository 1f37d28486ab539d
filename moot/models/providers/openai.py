"""OpenAI's own models. Its prefix with any other model or address means a compatible server."""

import re
from typing import Any
from urllib.parse import urlsplit

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage

from moot.models.providers.base import (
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
from moot.models.providers.compatible import Compatible, response_format

_OPENAIS_MODEL = re.compile(r"gpt-[3-9]|chatgpt|o\d\b")


class OpenAI(Compatible):
    def at(self, model_id: str, address: str | None) -> Endpoint:
        if address is None or urlsplit(address).hostname == "api.openai.com":
            return Endpoint(self, model_id)
        return Endpoint(self if _OPENAIS_MODEL.match(model_id) else ANY_SERVER, model_id, address)

    def address_of(self, model: Any) -> str | None:
        return str(model.root_async_client.base_url)

    def build(self, endpoint: Endpoint, key: str | None) -> BaseChatModel:
        is_other = self is ANY_SERVER  # Its model's name says nothing of which API it has.
        model: Any = self._chat_model(endpoint, key, use_responses_api=False if is_other else None)
        if model._use_responses_api({}):
            model.store = False  # That API keeps each exchange, unless told not to.
        return model  # type: ignore[no-any-return]

    def arguments(self, model: Any, options: RequestOptions) -> Arguments:
        # Some models, and every search, are served by no other API.
        if options.searches or model._use_responses_api({}):
            arguments = given(
                response_format=response_format(options),
                temperature=options.temperature,
                reasoning_effort=options.reasoning_effort,
                max_tokens=options.max_output_tokens,
            )
        else:
            arguments = super().arguments(model, options)
        if "cache" not in options.refused and self.cache_mark(model, options.endpoint):
            # By default it writes each whole prompt to its cache, at a premium, and none recurs.
            arguments["prompt_cache_options"] = {"mode": "explicit"}
        return arguments

    profile = Provider.profile

    def cache_mark(self, model: Any, endpoint: Endpoint) -> Arguments | None:
        takes_marks = self.profile(model, endpoint).get("cache", {}).get("explicit")
        return {"prompt_cache_breakpoint": {"mode": "explicit"}} if takes_marks else None

    def search_arguments(self, endpoint: Endpoint) -> Arguments | None:
        limits = {"max_tool_calls": MOST_SEARCHES, "store": False}
        return None if self is ANY_SERVER else {"tools": [{"type": "web_search"}], **limits}

    def searched(self, endpoint: Endpoint, reply: AIMessage) -> Searched:
        blocks = blocks_of(reply)
        cited = [it for block in blocks for it in block.get("annotations") or () if it.get("url")]
        calls = [it for it in blocks if it.get("type") == "web_search_call"]
        # Opening a page that a search found is free.
        searches = sum((it.get("action") or {}).get("type", "search") == "search" for it in calls)
        return Searched(searches, [WebSource(it["url"], it.get("title") or "") for it in cited])


ANY_SERVER = OpenAI("openai", hosting="either")
OPENAI = OpenAI(
    "openai", "https://api.openai.com/v1", cap_names=("max_completion_tokens", "max_tokens")
)
