"""A remote agent, which has models and retries of its own."""

from typing import Any

from langchain_core.language_models import BaseChatModel

from moot.models.providers.base import Arguments, Endpoint, JsonMode, Provider, RequestOptions


class Agent(Provider):
    def build(self, endpoint: Endpoint, key: str | None) -> BaseChatModel:
        from moot.a2a.agent import RemoteAgent

        return RemoteAgent.at(endpoint.model_id, key)

    def arguments(self, model: Any, options: RequestOptions) -> Arguments:
        return {}

    def can_stream(self, mode: JsonMode) -> bool:
        return False


AGENT = Agent(
    "a2a", hosting="own", assumed_window=131_072, steps_down=False, retries_timeouts=False
)
