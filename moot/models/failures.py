"""Reads a provider's error: what it said, whether to try again, and what would fix it."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from langchain_core import exceptions

from moot.errors import MootError
from moot.text import one_line, redact, storable

_RETRY_DELAY = re.compile(r"(?:retryDelay\W+|retry in )(\d+(?:\.\d+)?)(m?)s")
_QUOTA_IS_SPENT = re.compile(r"PerDay|insufficient_quota|limit: 0\b|spending cap|prepayment")
_BAD_KEY = re.compile(r"API[ _]key", re.IGNORECASE)
_TRANSPORT_ERRORS = {"TransportError", "ConnectionError", "ClientConnectionError"}
_KEY_VARIABLES = {
    "google_genai": "GOOGLE_API_KEY",
    "openai": "OPENAI_API_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "huggingface": "HF_TOKEN",
}


@dataclass(frozen=True)
class Failure:
    reason: str
    retryable: bool = False
    lasting: bool = False
    rate_limited: bool = False
    wait: float | None = None
    """How long the provider asked us to wait."""


def key_source(provider: str, api_key_env: str | None, base_url: str | None) -> str:
    usual = None if base_url else _KEY_VARIABLES.get(provider)
    return api_key_env or usual or "the key (name its variable in `api_key_env`)"


def diagnose(error: Exception, key: str, secrets: Iterable[str] = ()) -> Failure:
    """`key` says where this model's key comes from."""
    chain = list(_causes(error))
    said = one_line(storable(redact(_provider_message(chain), secrets)), 300).rstrip(".") + "."
    everything = " ".join(f"{link} {getattr(link, 'details', '')}" for link in chain)
    status = next(filter(None, map(_status, chain)), 0)
    if isinstance(error, MootError):
        return Failure(said, lasting=getattr(error, "lasting", True))
    if status in (402, 429) or isinstance(error, exceptions.ModelRateLimitError):
        wait = _requested_wait(chain, everything)
        spent = wait is None and "exceeded your current quota" in everything
        if status == 402 or spent or _QUOTA_IS_SPENT.search(everything):
            return Failure(f"{said} Raise the quota or use another model.", lasting=True)
        reason = f"{said} Resume later, or raise the quota."
        return Failure(reason, retryable=True, lasting=True, rate_limited=True, wait=wait)
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(said)):
        return Failure(f"{said} Check {key}.", lasting=True)
    if status == 404 or isinstance(error, exceptions.ModelNotFoundError):
        return Failure(f"{said} Choose a current model id with --model.", lasting=True)
    if isinstance(error, exceptions.ContextOverflowError):
        return Failure(f"{said} Set `context_window` to this model's real size.")
    if block := block_reason(getattr(error, "raw_message", None)):
        return Failure(block)
    if any(kind.__name__ in _TRANSPORT_ERRORS for link in chain for kind in type(link).__mro__):
        return Failure(f"{said} Check the address and the network.", retryable=True)
    if status >= 500 or getattr(error, "is_retryable", False):
        return Failure(said, retryable=True, wait=_requested_wait(chain, everything))
    return Failure(said, lasting=isinstance(error, exceptions.ModelAuthenticationError))


def block_reason(reply: Any) -> str | None:
    """Why the provider withheld this reply, if it did."""
    metadata = getattr(reply, "response_metadata", {})
    if blocked := (metadata.get("prompt_feedback") or {}).get("block_reason"):
        return f"The provider blocked the prompt ({getattr(blocked, 'name', blocked)})."
    if metadata.get("normalized_finish_reason") in ("refusal", "content_filter"):
        return f"The provider withheld the reply ({metadata.get('finish_reason', 'refusal')})."
    return None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _provider_message(chain: list[BaseException]) -> str:
    for link in reversed(chain):
        body = getattr(link, "body", None)
        said = body.get("message") if isinstance(body, dict) else getattr(link, "message", None)
        if said and isinstance(said, str):
            return said
    return str(chain[0]) or type(chain[0]).__name__


def _status(error: BaseException) -> int | None:
    codes = (
        getattr(error, "status_code", None),
        getattr(error, "code", None),
        getattr(getattr(error, "response", None), "status_code", None),
    )
    return next((code for code in codes if isinstance(code, int) and code >= 400), None)


def _requested_wait(chain: list[BaseException], everything: str) -> float | None:
    # Gemini's `retryDelay` is in whole seconds, rounded down. Its message has the exact figure.
    if delays := _RETRY_DELAY.findall(everything):
        return max(float(number) / (1000 if milli else 1) for number, milli in delays)
    for link in chain:
        with contextlib.suppress(AttributeError, KeyError, ValueError):
            return float(link.response.headers["retry-after"])  # type: ignore[attr-defined]
    return None
