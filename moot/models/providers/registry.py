"""Finds the provider, model and address that a member names. It needs no key and no import."""

from typing import Any

from moot.models.providers.agent import AGENT
from moot.models.providers.anthropic import ANTHROPIC
from moot.models.providers.base import Endpoint, Provider
from moot.models.providers.compatible import COMPATIBLE
from moot.models.providers.gemini import GEMINI
from moot.models.providers.local import LOCAL
from moot.models.providers.ollama import OLLAMA
from moot.models.providers.openai import OPENAI
from moot.models.providers.other import OWN_CLASS, other_vendor
from moot.panel import Member
from moot.settings import credentials
from moot.settings.services import provider_of

_RECORDS = (GEMINI, OPENAI, ANTHROPIC, *COMPATIBLE, OLLAMA, LOCAL, AGENT, OWN_CLASS)
BY_PREFIX: dict[str, Provider] = {it.name: it for it in _RECORDS}
BY_PREFIX["mistralai"] = BY_PREFIX["mistral"]  # LangChain's name for it.
_BY_CLASS = {
    "ChatGoogleGenerativeAI": GEMINI,
    "ChatOpenAI": OPENAI,
    "ChatAnthropic": ANTHROPIC,
    "ChatOllama": OLLAMA,
    "LocalChatModel": LOCAL,
}
_ID_FIELDS = ("model_name", "model", "model_id", "deployment_name")


def endpoint_of(member: Member) -> Endpoint:
    if not isinstance(member.model, str):
        return _of_object(member.model)
    prefix, colon, model_id = member.model.partition(":")
    if not colon:
        # For `gemini-`, LangChain would guess Vertex AI.
        prefix, model_id = provider_of(member.model) or "", member.model
    provider = BY_PREFIX.get(prefix) or other_vendor(prefix)
    return provider.at(model_id, member.base_url or credentials((), provider.address_variables)[1])


def _of_object(model: Any) -> Endpoint:
    ids = (getattr(model, name, None) for name in _ID_FIELDS)
    model_id = next((it for it in ids if isinstance(it, str)), "").removeprefix("models/")
    provider = _BY_CLASS.get(type(model).__name__) or _by_package(type(model))
    return provider.at(model_id, provider.address_of(model))


def _by_package(kind: type) -> Provider:
    """A class from `langchain_cohere`, or one that derives from it, is billed by Cohere."""
    for base in kind.__mro__:
        start, _, vendor = base.__module__.partition(".")[0].partition("_")
        if start == "langchain" and vendor not in ("", "core", "community", "ollama"):
            return other_vendor(vendor)
    return OWN_CLASS
