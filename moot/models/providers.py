"""Turns a member's `model` into a client, and says how that provider takes a schema."""

import asyncio
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from langchain_core.language_models import BaseChatModel
from pydantic import SecretStr

from moot.models.catalog import Listing, listing
from moot.models.connecting import build_model, given
from moot.panel import Member, model_name
from moot.prompts.forms import Form

# Servers that don't say how much they take. Ollama would cut a longer prompt silently.
_ASSUMED_WINDOWS = {"ollama": 8192, "huggingface": 8192, "google_genai": 131_072, "a2a": 131_072}
_ASSUMED_WINDOW = 32_768
_PROVIDER_OF_CLASS = {
    "ChatGoogleGenerativeAI": "google_genai",
    "ChatOpenAI": "openai",
    "ChatOllama": "ollama",
    "ChatHuggingFace": "huggingface",
    "LocalChatModel": "local",
}


def estimate_tokens(text: str) -> int:
    """Errs high for prose: tokenisers average about four bytes a token."""
    return len(text.encode()) // 3 + 1


@dataclass(frozen=True)
class Client:
    """A chat model, shared by the members that use it so that connections are reused."""

    model: BaseChatModel
    name: str
    provider: str
    context_window: int
    count_tokens: Callable[[str], int] = estimate_tokens
    hosted_id: str | None = None
    """Names a model that is known to run at a provider, and not on a server of one's own."""

    def window_for(self, member: Member) -> int:
        if self.provider == "local":
            return min(member.context_window or self.context_window, self.context_window)
        return member.context_window or self.context_window

    def reply_tokens(self, member: Member) -> int:
        """The part of the window that is kept free for the reply."""
        return member.max_output_tokens or min(self.window_for(member) // 4, 8192)

    def arguments(self, member: Member, form: Form, timeout: float) -> dict[str, Any] | None:
        """Call arguments that ask for `form` as JSON text; None if only LangChain knows how."""
        sampling = given(temperature=member.temperature)
        json_schema = {"name": form.schema["title"], "schema": form.schema, "strict": True}
        response_format = {"type": "json_schema", "json_schema": json_schema}
        cap, room = member.max_output_tokens, self.reply_tokens(member)
        match self.provider:
            case "google_genai":
                # Gemini 3 dropped `candidate_count`, which the client would send as 1.
                wanted = {"response_mime_type": "application/json", "candidate_count": None}
                wanted |= given(response_json_schema=form.schema, max_output_tokens=cap)
                # The client can't tell that an alias names a model that takes no temperature.
                return wanted if self.name.endswith("-latest") else wanted | sampling
            case "openai":
                return given(response_format=response_format, max_tokens=cap) | sampling
            case "huggingface":
                return {"response_format": response_format, "max_tokens": room} | sampling
            case "ollama":
                options = {"num_ctx": self.window_for(member), "num_predict": room} | sampling
                return {"format": form.schema, "options": options}
            case "local":
                from moot.models.local.prompting import local_arguments

                return local_arguments(form) | {"max_tokens": room, "stall_timeout": timeout}
            case "a2a":
                return {}
        return None

    def secrets(self) -> list[str]:
        values = vars(self.model).values()
        return [value.get_secret_value() for value in values if isinstance(value, SecretStr)]


# Async clients belong to the loop that first used them.
_clients: dict[asyncio.AbstractEventLoop, dict[Any, Client]] = {}
_building = threading.Lock()


async def client_for(member: Member) -> Client:
    """The client for a seated member. Raises `SetupError` if it can't be built."""
    if not isinstance(member.model, str):
        provider = _PROVIDER_OF_CLASS.get(type(member.model).__name__, "python")
        return await asyncio.to_thread(_describe, member.model, model_name(member.model), provider)
    provider, model_id = _split(member.model)
    for loop in list(_clients):
        if loop.is_closed():  # A weak key would not do, as a client's sockets hold their loop.
            _clients.pop(loop, None)
    clients = _clients.setdefault(asyncio.get_running_loop(), {})
    # Where temperature is a call argument, members can share a client.
    shares = provider in _PROVIDER_OF_CLASS.values() and provider != "local"
    temperature = None if shares else member.temperature
    key = (member.model, member.base_url, member.api_key_env, temperature)

    def build() -> None:
        with _building:
            if key not in clients:
                model = build_model(provider, model_id, member, temperature)
                clients[key] = _describe(model, member.model, provider)

    if key not in clients:
        await asyncio.to_thread(build)  # Importing a provider takes a second or more.
    return clients[key]


def _split(model: str) -> tuple[str, str]:
    if model.startswith(("gemini-", "gemma-")):
        return "google_genai", model  # LangChain would guess Vertex AI.
    provider, colon, model_id = model.partition(":")
    return (provider, model_id) if colon else ("", model)


def _describe(model: BaseChatModel, name: str, provider: str) -> Client:
    if provider == "local":
        local: Any = model
        return Client(model, name, provider, local.context_window, local.count_tokens)
    known = (getattr(model, "profile", None) or {}).get("max_input_tokens")
    window = known or _ASSUMED_WINDOWS.get(provider, _ASSUMED_WINDOW)
    return Client(model, name, provider, window, hosted_id=_hosted_id(model, name, provider))


def _hosted_id(model: Any, name: str, provider: str) -> str | None:
    match provider:
        case "google_genai":
            return f"{provider}:{model.model}"
        case "openai":  # OPENAI_BASE_URL may have pointed it elsewhere.
            host = urlsplit(str(model.root_async_client.base_url)).hostname
            return f"{provider}:{model.model_name}" if host == "api.openai.com" else None
        case "huggingface":
            return f"{provider}:{model.model_id}" if getattr(model.llm, "repo_id", None) else None
    return None if provider in ("ollama", "a2a", "python") else name


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model_id: str
    is_hosted: bool

    @property
    def listing(self) -> Listing:
        return listing(self.provider.removesuffix("_genai"), None, self.model_id)


def endpoint_of(member: Member) -> Endpoint:
    provider, model_id = _split(model_name(member.model))
    is_own = member.base_url or provider in ("local", "a2a", "python", "ollama")
    return Endpoint(provider, model_id, not is_own)


def expected_window(member: Member) -> int:
    """The window as far as it is known without building a client."""
    endpoint = endpoint_of(member)
    listed = endpoint.listing.window if endpoint.is_hosted else None
    assumed = _ASSUMED_WINDOWS.get(endpoint.provider, _ASSUMED_WINDOW)
    return member.context_window or listed or assumed
