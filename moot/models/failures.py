"""Reads a provider's error: what it said, what kind of failure it is, and what would fix it."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from langchain_core import exceptions

from moot.errors import MootError
from moot.settings.services import PROVIDERS
from moot.text import one_line, redact, storable

Kind = Literal[
    "rate_limit",
    "overload",  # The server is there, and says to come back.
    "server_error",
    "unreachable",
    "timeout",
    "refusal",  # Of something in the request, which another request may leave out.
    "overflow",
    "malformed",  # The server checked the model's reply itself, and found it wanting.
    "quota",
    "other",
]

_TRANSPORT_ERRORS = {"TransportError", "ConnectionError", "ClientConnectionError"}
# For an error inside a stream, whose HTTP status was 200.
_STATUS_OF_TYPE = {
    "overloaded_error": 529,
    "api_error": 500,
    "server_error": 500,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "invalid_request_error": 400,
}


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_RETRY_DELAY = re.compile(r"(?:retryDelay\W+|(?:retry|try again) in )(\d+(?:\.\d+)?)(m?)s")
_QUOTA_IS_SPENT = _any_of(
    r"per[ -]?day|insufficient[_ ](quota|balance|credits)|limit: 0\b|spending (cap|limit)",
    r"prepayment|credit balance|API usage limits|available credits",
)
_BAD_KEY = _any_of(r"API[ _]key")
_UNKNOWN_MODEL = _any_of(
    r"model[_ ]not[_ ](found|exist)|not a valid model|invalid[_ ]model|decommissioned"
)
_NO_HOST_TAKES_IT = _any_of(r"no endpoints found that (can handle|support)")
_BLOCKED = _any_of(r"content[_ ](filter|policy|management|exists risk)|was flagged|invalid_prompt")
_NEVER_WORKS = _any_of(r"location is not supported|certificate.verify.failed")
_MALFORMED = _any_of(r"tool_use_failed|json_validate_failed|output_parse_failed")
_OVERFLOW = _any_of(
    r"context[_ ](length|window|size|limit)|(prompt|input) is too long|maximum (model|prompt) len",
    r"input token count|exceed the configured limit|`inputs` (tokens|must have)",
    r"reduce the length of the messages|requires more system memory",
)
_STATED_WINDOW = _any_of(
    r"(?:context (?:length|window|size|limit)|(?:model|prompt) length|n_ctx|configured limit)"
    r"(?: is| of)?(?: only)?\W{1,4}(\d[\d,]{2,})(?![\d,]* \+)",
    r"(?:tokens allowed \(|tokens > |\d > |must be <= |less than )(\d[\d,]{2,})",
    r"(\d[\d,]{2,}) maximum context",
)
_TOKENS_A_MINUTE = _any_of(
    r"request too large.*?limit:? (\d+)",
    r"InputTokens\w*PerMinute[^}]*(?:}[^}]*?)?quotaValue\W+(\d+)",
)


@dataclass(frozen=True)
class Failure:
    kind: Kind
    said: str
    """The provider's own words, with no key in them."""
    fix: str = ""
    lasting: bool = False
    """Asking again later in this run would not help."""
    status: int = 0
    details: str = ""
    """All that came with the error. It may hold a key, so it is for matching and never shown."""
    wait: float | None = None
    """How long the provider asked us to wait."""

    @property
    def reason(self) -> str:
        return f"{one_line(self.said, 300).rstrip('.')}. {self.fix}".strip()

    @property
    def stated_window(self) -> int | None:
        return _number(_STATED_WINDOW, self.details)


def key_source(provider: str, api_key_env: str | None, base_url: str | None) -> str:
    usual = () if base_url else [key for it in PROVIDERS.get(provider, ()) for key in it.keys]
    return api_key_env or next(iter(usual), "the key (name its variable in `api_key_env`)")


def diagnose(
    error: Exception, key: str, secrets: Iterable[str] = (), prompt_tokens: int = 0
) -> Failure:
    """`key` says where this model's key comes from."""
    chain = list(_causes(error))
    said = one_line(storable(redact(_provider_message(chain), secrets)), 2000)
    details = " ".join([said, *(f"{link} {_body(link)}"[:10_000] for link in chain)])
    status = next(filter(None, map(_status, chain)), 0)
    failure = Failure("other", said, "", False, status, details, _requested_wait(chain, details))

    def it_is(kind: Kind, fix: str = "", lasting: bool = True) -> Failure:
        return replace(failure, kind=kind, fix=fix, lasting=lasting)

    if isinstance(error, MootError):
        return it_is("other", lasting=getattr(error, "lasting", True))
    if block := block_reason(getattr(error, "raw_message", None)):
        return Failure("other", block)
    if _MALFORMED.search(details):  # First, as it quotes the reply, which may hold any words.
        return it_is("malformed", lasting=False)
    is_limited = status == 429 or isinstance(error, exceptions.ModelRateLimitError)
    most = _number(_TOKENS_A_MINUTE, details) if is_limited or status == 413 else None
    # The estimate of a prompt's size errs high by up to a half.
    if most and (prompt_tokens > 1.5 * most or "too large" in said):
        fix = f"This key allows {most:,} tokens a minute, so no wait would help. Set"
        return it_is("quota", f"{fix} `context_window` below that, or use another model.")
    is_spent = failure.wait is None and "exceeded your current quota" in details
    if status == 402 or (
        (is_limited or status in (400, 403)) and (is_spent or _QUOTA_IS_SPENT.search(details))
    ):
        return it_is("quota", "Raise the quota or add credit, or use another model.")
    if is_limited:
        return it_is("rate_limit", "Resume later, or raise the quota.")
    if status in (400, 403) and _BLOCKED.search(details):
        return it_is("other", lasting=False)
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(said)):
        return it_is("other", f"Check {key}.")
    if (
        status == 413
        or isinstance(error, exceptions.ContextOverflowError)
        or (status in (0, 400, 422, 500) and _OVERFLOW.search(said))
    ):
        return it_is("overflow", "Set `context_window` to this model's real size.", lasting=False)
    if _NO_HOST_TAKES_IT.search(said):
        return it_is("refusal", "Choose another model with --model.")
    is_unknown = status == 400 and _UNKNOWN_MODEL.search(details)
    if status == 404 or is_unknown or isinstance(error, exceptions.ModelNotFoundError):
        return it_is("other", "Choose a current model id with --model.")
    if _NEVER_WORKS.search(details) or isinstance(error, exceptions.ModelAuthenticationError):
        return it_is("other")
    if any(kind.__name__ in _TRANSPORT_ERRORS for link in chain for kind in type(link).__mro__):
        return it_is("unreachable", "Check the address and the network.")
    if status in (408, 502, 503, 504, 529):
        return it_is("overload", "Resume later, or use another model.")
    if status >= 500 or getattr(error, "is_retryable", False):
        return it_is("server_error", "Resume later, or use another model.", lasting=False)
    # A client that knows what its model refuses raises `ValueError`, and sends nothing.
    is_refusal = status in (400, 422) or (not status and isinstance(error, ValueError))
    return it_is("refusal" if is_refusal else "other", lasting=False)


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


def _body(error: BaseException) -> dict[str, Any]:
    """The provider's error object, wherever its client keeps it."""
    places = [getattr(error, name, None) for name in ("body", "details", "error")]
    for body in (*places, *error.args[:1]):
        if isinstance(body, dict):
            inner = body.get("error")
            return inner if isinstance(inner, dict) else body
    return {}


def _provider_message(chain: list[BaseException]) -> str:
    for link in reversed(chain):
        body = _body(link)
        if said := body.get("message") or body.get("detail") or body.get("error"):
            # OpenRouter passes on the words of the model's host.
            upstream = body["metadata"].get("raw") if isinstance(body.get("metadata"), dict) else ""
            return f"{said}: {upstream}" if upstream else str(said)
    worded = (
        getattr(link, name, None) for link in chain[::-1] for name in ("body", "error", "message")
    )
    said = next((it for it in worded if it and isinstance(it, str)), str(chain[0]))
    root = str(chain[-1]) or type(chain[-1]).__name__
    return f"{said.rstrip('.')}: {root}" if said == "Connection error." else said or root


def _status(error: BaseException) -> int | None:
    body = _body(error)
    codes = (
        getattr(error, "status_code", None),
        getattr(error, "code", None),
        getattr(getattr(error, "response", None), "status_code", None),
        body.get("code"),
        *(_STATUS_OF_TYPE.get(str(body.get(name))) for name in ("code", "type")),
    )
    numbers = (int(code) for code in map(str, codes) if code.isdecimal())
    return next((number for number in numbers if 400 <= number < 600), None)


def _number(pattern: re.Pattern[str], text: str) -> int | None:
    found = pattern.search(text)
    return int(next(filter(None, found.groups())).replace(",", "")) if found else None


def _requested_wait(chain: list[BaseException], details: str) -> float | None:
    # Gemini's `retryDelay` is in whole seconds, rounded down. Its message has the exact figure.
    if delays := _RETRY_DELAY.findall(details):
        return max(float(number) / (1000 if milli else 1) for number, milli in delays)
    for link in chain:
        with contextlib.suppress(AttributeError, KeyError, ValueError):
            return max(0.0, float(link.response.headers["retry-after"]))  # type: ignore[attr-defined]
    return None
