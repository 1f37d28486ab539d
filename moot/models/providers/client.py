"""Builds a member's chat model once, and says how much that model can read and write."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from langchain_core.language_models import BaseChatModel
from pydantic import SecretStr

from moot.errors import SetupError, missing_extra
from moot.forking import in_child
from moot.loading import collector_paused
from moot.models.learned import Learned, learned_about
from moot.models.providers.base import Endpoint
from moot.models.providers.other import OWN_CLASS, Other
from moot.models.providers.registry import endpoint_of
from moot.panel import Member, model_name
from moot.settings import credentials
from moot.text import one_line, redact

LOOK_UP_SECONDS = 3
MOST_REPLY_TOKENS = 8192


def estimate_tokens(text: str) -> int:
    """Errs high for prose: tokenisers average about four bytes a token."""
    return len(text if text.isascii() else text.encode()) // 3 + 1


@dataclass(frozen=True)
class Client:
    model: BaseChatModel
    """Shared by the members that use it, so that connections are reused."""
    name: str
    endpoint: Endpoint
    learned: Learned

    @property
    def provider(self) -> str:
        return self.endpoint.provider.name

    @property
    def profile(self) -> dict[str, Any]:
        return self.endpoint.provider.profile(self.model, self.endpoint)

    @property
    def count_tokens(self) -> Callable[[str], int]:
        local: Any = self.model
        return local.count_tokens if self.provider == "local" else estimate_tokens

    @property
    def known_window(self) -> int | None:
        """From the model's files, LangChain, the price list or the server."""
        local: Any = self.model
        listed: int | None = self.profile.get("max_input_tokens")
        if self.provider == "local":
            listed = local.context_window
        return listed or self.endpoint.listing.window or self.learned.get("found_window")

    def window_for(self, member: Member) -> int:
        window = member.context_window or self.known_window or self.endpoint.provider.assumed_window
        if self.provider == "local":
            window = min(window, self.known_window or window)
        return self.learned.at_most(window)

    def reply_tokens(self, member: Member) -> int:
        """The part of the window that is kept free for the reply."""
        window, wanted = self.window_for(member), member.max_output_tokens
        return wanted if wanted and wanted < window else min(window // 4, MOST_REPLY_TOKENS)

    def secrets(self) -> list[str]:
        values = vars(self.model).values()
        return [value.get_secret_value() for value in values if isinstance(value, SecretStr)]


@dataclass
class _Built:
    model: BaseChatModel
    looking_up: asyncio.Lock = field(default_factory=asyncio.Lock)


# Async clients belong to the loop that first used them.
_built: dict[asyncio.AbstractEventLoop, dict[tuple[object, ...], _Built]] = {}
_building = threading.Lock()
in_child(lambda: globals().update(_built={}, _building=threading.Lock()))


async def client_for(member: Member) -> Client:
    """The client for a seated member. Raises `SetupError` if it can't be built."""
    endpoint = endpoint_of(member)
    if isinstance(member.model, str):
        built = await _shared_model(member, endpoint)
    else:
        built = _Built(member.model)
    client = Client(built.model, model_name(member.model), endpoint, _learned(endpoint))
    if client.provider == "local":  # Its files may have to be fetched.
        await asyncio.to_thread(lambda: client.known_window)
    elif not member.context_window:
        async with built.looking_up:
            await _look_up_window(client)
    return client


def expected_window(member: Member) -> int:
    """The window as far as it is known without building a client."""
    endpoint = endpoint_of(member)
    learned = _learned(endpoint)
    known = member.context_window or endpoint.listing.window or learned.get("found_window")
    return learned.at_most(known or endpoint.provider.assumed_window)


def _learned(endpoint: Endpoint) -> Learned:
    if endpoint.provider is OWN_CLASS:  # Two such objects can't be told apart by name.
        return Learned()
    name = f"{endpoint.provider.name} {endpoint.url} {endpoint.model_id}"
    return learned_about(name, is_saved=endpoint.is_hosted)


async def _look_up_window(client: Client) -> None:
    if client.known_window or client.learned.get("found_window") is not None:
        return
    found = None
    with suppress(Exception):  # If it matters, the request that follows will say what is wrong.
        async with asyncio.timeout(LOOK_UP_SECONDS):
            found = await client.endpoint.provider.find_window(client.model, client.endpoint)
    client.learned.note("found_window", found or 0, is_sure=bool(found))


async def _shared_model(member: Member, endpoint: Endpoint) -> _Built:
    for loop in list(_built):
        if loop.is_closed():  # A weak key would not do, as a client's sockets hold their loop.
            _built.pop(loop, None)
    models, key = _built.setdefault(asyncio.get_running_loop(), {}), _key(member, endpoint)
    connection = (endpoint, key, member.base_url)

    def build() -> None:
        with _building:
            if connection not in models:
                models[connection] = _Built(_build(member, endpoint, key))
                _ = endpoint.listing  # The first look-up of a model loads the price list.

    if connection not in models:
        await asyncio.to_thread(build)  # Importing a provider takes up to a second.
    return models[connection]


def _key(member: Member, endpoint: Endpoint) -> str | None:
    provider = endpoint.provider
    if member.api_key_env:
        names: tuple[str, ...] = (member.api_key_env,)
    elif member.base_url:
        return "none"  # A provider's usual key is never sent to an address that a panel file chose.
    else:
        names = () if isinstance(provider, Other) else tuple(provider.key_variables)
    key, _ = credentials(names, () if member.base_url else provider.address_variables)
    if not key and (member.api_key_env or provider.needs_key(endpoint)):
        raise SetupError(f"`{member.model}` needs a key. Set {names[0]}.")
    return key


def _build(member: Member, endpoint: Endpoint, key: str | None) -> BaseChatModel:
    name = member.model
    try:
        with collector_paused():
            model = endpoint.provider.build(endpoint, key)
        if member.base_url:
            endpoint.provider.drop_usual_headers(model)
        return model
    except ImportError as error:
        if extra := endpoint.provider.extra:
            raise missing_extra(f"`{name}`", extra) from None
        raise SetupError(one_line(str(error))) from None
    except SetupError:
        raise
    except Exception as error:
        raise SetupError(
            f"Can't set up `{name}`: {one_line(redact(str(error)), 300)} "
            "Write a model as `provider:id`, and set that provider's key."
        ) from None
