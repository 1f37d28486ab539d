"""What a provider's record says, with the answers that suit most of them."""

import ipaddress
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal
from urllib.parse import urlsplit

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable

from moot.models.catalog import Listing, listing
from moot.models.failures import Failure
from moot.prompts.forms import Form
from moot.settings.services import PROVIDERS

# Too large an assumption is corrected by the server's error. Too small a one cuts documents short.
UNKNOWN_WINDOW = 1_000_000
CONNECT_SECONDS = 15
MOST_SEARCHES = 3  # In one request, where the provider takes a limit.
# Nobody else has their weights, so any address that serves them is a gateway to a vendor's bill.
_CLOSED_MODEL = re.compile(r"(^|/)(gpt-[3-9]|chatgpt|o\d\b|claude-|gemini-|grok-[3-9])")
_PRIVATE_DOMAINS = (".localhost", ".local", ".internal", ".lan", ".home.arpa", ".svc", ".ts.net")

Arguments = dict[str, Any]
JsonMode = Literal["schema", "json_mode", "prompt"]


@dataclass(frozen=True)
class Endpoint:
    """A model, and where it is served."""

    provider: "Provider"
    model_id: str
    address: str | None = None
    """Only if it is not the provider's usual one."""

    @property
    def url(self) -> str | None:
        return self.address or self.provider.usual_address

    @property
    def is_hosted(self) -> bool:
        """Whether somebody sends a bill for it."""
        if self.provider.hosting == "either":
            is_private = self.address is not None and _is_private(self.address)
            return not is_private or bool(_CLOSED_MODEL.search(self.model_id))
        return self.provider.hosting == "vendor"

    @property
    def listing(self) -> Listing:
        if not self.is_hosted:
            return Listing()
        is_public = self.address and not _is_private(self.address)
        site = f"https://{urlsplit(self.address or '').hostname}" if is_public else None
        return listing(self.provider.listed_as or self.provider.name, site, self.model_id)


@dataclass(frozen=True)
class RequestOptions:
    """What one request asks for, less whatever its server is known to refuse."""

    endpoint: Endpoint
    form: Form
    mode: JsonMode
    """With `prompt`, nothing constrains the reply, so a request may offer tools as well."""
    schema: dict[str, Any]
    temperature: float | None
    reasoning_effort: str | None
    max_output_tokens: int | None
    reply_tokens: int
    """The part of the window that was kept free."""
    prompt_tokens: int
    window: int
    window_is_chosen: bool
    timeout: float
    streams: bool
    refused: frozenset[str]
    """The names of the steps down that have been taken."""
    searches: bool = False


@dataclass(frozen=True)
class WebSource:
    url: str
    text: str
    """The page's own words if the provider gives them, or else its title."""


@dataclass(frozen=True)
class Searched:
    searches: int
    """How many are billed."""
    sources: list[WebSource]


@dataclass(frozen=True, eq=False)
class Provider:
    name: str
    """The prefix of its models' ids."""
    usual_address: str | None = None
    hosting: Literal["vendor", "own", "either"] = "vendor"
    """With `either`, the address and the model's id tell."""
    listed_as: str | None = None
    """Its name in the price list, if that differs."""
    extra: str | None = None
    refuses: frozenset[str] = frozenset()
    """Steps down that all of its models need."""
    assumed_window: int = UNKNOWN_WINDOW
    always_streams: bool = False
    steps_down: bool = True
    retries_timeouts: bool = True
    keeps_its_own_time: bool = False

    @property
    def key_variables(self) -> Sequence[str]:
        return next((it.keys for it in PROVIDERS.get(self.name, ())), ())

    @property
    def address_variables(self) -> Sequence[str]:
        return next((it.addresses for it in PROVIDERS.get(self.name, ())), ())

    def at(self, model_id: str, address: str | None) -> Endpoint:
        return Endpoint(self, model_id, address)

    def address_of(self, model: Any) -> str | None:
        """Where a chat model that the caller built sends its requests."""
        address = getattr(model, "base_url", None)
        return address if isinstance(address, str) else None

    def needs_key(self, endpoint: Endpoint) -> bool:
        return endpoint.is_hosted and not endpoint.address

    def build(self, endpoint: Endpoint, key: str | None) -> BaseChatModel:
        """A chat model with its own retries and timeouts off. Heavy imports go in here."""
        raise NotImplementedError

    def drop_usual_headers(self, model: Any) -> None:
        """Leave out what its SDK took from the environment, which is meant for the vendor alone."""

    def arguments(self, model: Any, options: RequestOptions) -> Arguments:
        raise NotImplementedError

    def runnable(self, model: Any, arguments: Arguments) -> tuple[Runnable[Any, Any], Arguments]:
        """What to invoke, and with which keywords."""
        return model, arguments

    def can_stream(self, mode: JsonMode) -> bool:
        return True

    def profile(self, model: Any, endpoint: Endpoint) -> dict[str, Any]:
        """What LangChain knows of the model."""
        return (getattr(model, "profile", None) or {}) if endpoint.is_hosted else {}

    def cache_mark(self, model: Any, endpoint: Endpoint) -> Arguments | None:
        """What marks the end of a prefix to cache. None where that is automatic or impossible."""
        return None

    def search_arguments(self, endpoint: Endpoint) -> Arguments | None:
        """What lets a request search the web. None where the provider has no search."""
        return None

    def searched(self, endpoint: Endpoint, reply: AIMessage) -> Searched:
        raise NotImplementedError

    async def find_window(self, model: Any, endpoint: Endpoint) -> int | None:
        """Asks the server. It may raise anything."""
        return None

    def advice(self, endpoint: Endpoint, failure: Failure) -> str | None:
        """A fix that is more exact than the failure's own."""
        if failure.kind == "unreachable" and not endpoint.is_hosted and endpoint.url:
            return f"Check that the server is running at {endpoint.url}."
        return None


def blocks_of(reply: AIMessage) -> list[dict[str, Any]]:
    return [it for it in reply.content if isinstance(it, dict)]


def given(**values: Any) -> Arguments:
    return {name: value for name, value in values.items() if value is not None}


@lru_cache(maxsize=256)
def _is_private(address: str) -> bool:
    host = urlsplit(address).hostname or ""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_PRIVATE_DOMAINS)
