"""Gemini and Gemma, through the Gemini API or Vertex AI."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage

from moot.models.failures import Failure
from moot.models.providers.base import (
    Arguments,
    Endpoint,
    Provider,
    RequestOptions,
    Searched,
    WebSource,
    given,
)
from moot.settings import uses_vertex

# The client's own pool would queue all requests past 100, and drop a connection that waits 5 s
# for the next phase. It checks each idle one at every request, so not all are kept.
_POOL: dict[str, Any] = {
    "max_connections": None,
    "max_keepalive_connections": 64,
    "keepalive_expiry": 60,
}
_FREE_TIER = re.compile("free_?tier", re.IGNORECASE)


class Gemini(Provider):
    @property
    def address_variables(self) -> Sequence[str]:
        is_vertex = uses_vertex()
        return [it for it in super().address_variables if ("VERTEX" in it) == is_vertex]

    def needs_key(self, endpoint: Endpoint) -> bool:
        return not uses_vertex()

    def build(self, endpoint: Endpoint, key: str | None) -> BaseChatModel:
        import httpx2
        from langchain_google_genai import ChatGoogleGenerativeAI

        # The client leaves temperature out where a model refuses it, which is what we want.
        warnings.filterwarnings("ignore", message=".*uses fixed sampling defaults")
        return ChatGoogleGenerativeAI(
            model=endpoint.model_id,
            client_args={"limits": httpx2.Limits(**_POOL)},
            max_retries=1,  # It counts attempts.
            require_finish_signal=True,
            temperature=None,  # Left unset, it would be the client's 0.7 and not the model's own.
            **given(base_url=endpoint.address, api_key=key),
        )

    def arguments(self, model: Any, options: RequestOptions) -> Arguments:
        # The client can't tell that an alias names a model that takes no temperature.
        is_alias = options.endpoint.model_id.endswith("-latest")
        # Gemini 3 dropped `candidate_count`, which the client would send as 1.
        return {"candidate_count": None} | given(
            response_mime_type=None if options.mode == "prompt" else "application/json",
            response_json_schema=options.schema if options.mode == "schema" else None,
            temperature=None if is_alias else options.temperature,
            max_output_tokens=options.max_output_tokens,
            reasoning_effort=options.reasoning_effort,
        )

    def search_arguments(self, endpoint: Endpoint) -> Arguments | None:
        return None if "gemma" in endpoint.model_id else {"tools": [{"google_search": {}}]}

    def searched(self, endpoint: Endpoint, reply: AIMessage) -> Searched:
        grounding = reply.response_metadata.get("grounding_metadata") or {}
        pages = [it["web"] for it in grounding.get("grounding_chunks") or () if it.get("web")]
        sources = [WebSource(it.get("uri") or "", it.get("title") or "") for it in pages]
        queries = len(grounding.get("web_search_queries") or ())
        is_billed_once = endpoint.model_id.startswith("gemini-2")
        return Searched(min(queries, 1) if is_billed_once else queries, sources)

    def advice(self, endpoint: Endpoint, failure: Failure) -> str | None:
        if failure.kind != "quota" or not _FREE_TIER.search(failure.details):
            return None
        is_lite = "flash-lite" in endpoint.model_id
        other = "gemma-4-31b-it" if is_lite else "gemini-flash-lite-latest"
        return (
            "On a free key each model has a quota of its own: "
            f"use --model {self.name}:{other}, or turn billing on."
        )


GEMINI = Gemini("google_genai", listed_as="google")
