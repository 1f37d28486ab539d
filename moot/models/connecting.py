"""Builds each provider's chat model, with its address and key, and its own retries off."""

import warnings
from typing import Any

from langchain_core.language_models import BaseChatModel

from moot.errors import SetupError, missing_extra
from moot.loading import collector_paused
from moot.panel import Member
from moot.settings import gemini_is_set_up, setting
from moot.text import one_line, redact

_EXTRAS = ("openai", "ollama", "huggingface")
# The Gemini client's own pool would queue all requests past 100, and drop a connection that
# waits 5 s for the next phase. It checks each idle one at every request, so not all are kept.
_POOL: dict[str, Any] = {
    "max_connections": None,
    "max_keepalive_connections": 64,
    "keepalive_expiry": 60,
}


def build_model(
    provider: str, model_id: str, member: Member, temperature: float | None
) -> BaseChatModel:
    sampling = given(temperature=temperature)
    try:
        if provider == "local":
            from moot.models.local import LocalChatModel

            return LocalChatModel(model_id=model_id, **sampling)
        if provider == "a2a":
            from moot.a2a.agent import RemoteAgent

            return RemoteAgent.at(model_id, _api_key(member) if member.api_key_env else None)
        if provider == "huggingface":
            return _hugging_face_endpoint(model_id, member)
        from langchain.chat_models import init_chat_model

        with collector_paused():
            model: BaseChatModel = init_chat_model(
                model_id,
                model_provider=provider or None,
                **_connection(provider, member),
                **sampling,
            )
        return model
    except ImportError as error:
        if provider in _EXTRAS:
            raise missing_extra(f"`{member.model}`", provider) from None
        raise SetupError(one_line(str(error))) from None
    except SetupError:
        raise
    except Exception as error:
        raise SetupError(
            f"Can't set up `{member.model}`: {one_line(redact(str(error)), 300)} "
            "Write a model as `provider:id`, and set that provider's key."
        ) from None


def _connection(provider: str, member: Member) -> dict[str, Any]:
    """Address, key and retry settings. Retries are moot's, so the client's own are off."""
    key = _api_key(member)
    if provider == "ollama":
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return given(base_url=member.base_url, client_kwargs={"headers": headers})
    connection = given(base_url=member.base_url, api_key=key)
    if provider == "google_genai":
        if not (key or gemini_is_set_up()):
            raise SetupError(f"`{member.model}` needs a key. Set GOOGLE_API_KEY.")
        # The client leaves temperature out where a model refuses it, which is what we want.
        warnings.filterwarnings("ignore", message=".*uses fixed sampling defaults")
        import httpx2

        pool = {"client_args": {"limits": httpx2.Limits(**_POOL)}}
        # Left unset, temperature would be the client's 0.7 and not the model's own default.
        own = {"max_retries": 1, "require_finish_signal": True, "temperature": None}
        return connection | pool | own
    if provider == "openai":
        return connection | {"max_retries": 0, "stream_usage": True}
    return connection | {"max_retries": 0}


def _api_key(member: Member) -> str | None:
    if member.api_key_env:
        if key := setting(member.api_key_env):
            return key
        raise SetupError(f"`{member.model}` needs a key. Set {member.api_key_env}.")
    # A provider's usual key is never sent to an address that a panel file chose.
    return "none" if member.base_url else None


def _hugging_face_endpoint(model_id: str, member: Member) -> BaseChatModel:
    from langchain_huggingface import ChatHuggingFace, HuggingFaceEndpoint

    where = {"endpoint_url": member.base_url} if member.base_url else {"repo_id": model_id}
    key = _api_key(member)
    endpoint = HuggingFaceEndpoint(**given(huggingfacehub_api_token=key, **where))
    if key:  # LangChain drops it for other hosts, and the client would then send HF_TOKEN.
        endpoint.async_client.token = key
    return ChatHuggingFace(llm=endpoint, model_id=model_id)


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
