"""Any other LangChain chat model, by its `init_chat_model` id or as an object."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from langchain_core.language_models import BaseChatModel

from moot.models.providers.base import (
    Arguments,
    Endpoint,
    JsonMode,
    Provider,
    RequestOptions,
    given,
)

_REFUSES = frozenset({"json_mode"})
_PRICE_LIST_NAMES = {"azure_openai": "azure", "bedrock": "aws", "bedrock_converse": "aws"}


class Other(Provider):
    @property
    def address_variables(self) -> Sequence[str]:
        return ()  # Its library reads them.

    def needs_key(self, endpoint: Endpoint) -> bool:
        return False

    def build(self, endpoint: Endpoint, key: str | None) -> BaseChatModel:
        from langchain.chat_models import init_chat_model

        connection = given(base_url=endpoint.address, api_key=key)
        model: BaseChatModel = init_chat_model(
            endpoint.model_id, model_provider=self.name or None, max_retries=0, **connection
        )
        return model

    def arguments(self, model: Any, options: RequestOptions) -> Arguments:
        """`with_structured_output` drops a call's keywords, so these are set on a copy."""
        wanted = given(
            temperature=options.temperature,
            reasoning_effort=options.reasoning_effort,
            max_tokens=options.max_output_tokens,
            max_output_tokens=options.max_output_tokens,
        )
        known = getattr(type(model), "model_fields", ())
        fields = {name: value for name, value in wanted.items() if name in known}
        return {"fields": fields, "schema": options.schema if options.mode == "schema" else None}

    def runnable(self, model: Any, arguments: Arguments) -> tuple[Any, Arguments]:
        model = model.model_copy(update=arguments["fields"]) if arguments["fields"] else model
        if arguments["schema"]:
            with suppress(NotImplementedError):  # The prompt describes the form too.
                return model.with_structured_output(arguments["schema"], include_raw=True), {}
        return model, {}

    def can_stream(self, mode: JsonMode) -> bool:
        return mode == "prompt"

    def profile(self, model: Any, endpoint: Endpoint) -> dict[str, Any]:
        return getattr(model, "profile", None) or {}


@cache
def other_vendor(name: str) -> Other:
    return Other(name, hosting="either", listed_as=_PRICE_LIST_NAMES.get(name), refuses=_REFUSES)


# Nothing says that such a model would refuse a prompt that is too long.
OWN_CLASS = Other("python", hosting="own", refuses=_REFUSES, assumed_window=32_768)
