"""Where a question goes beyond this machine. Whatever can't be told is taken to leave."""

from urllib.parse import urlsplit

from moot import settings
from moot.models.providers import endpoint_of
from moot.panel import Member
from moot.panel.tools import McpServer
from moot.runs import Plan
from moot.server.middleware import is_loopback

_VENDORS = {"google_genai": "Google"}


def destinations(plan: Plan) -> list[str]:
    is_traced = settings.tracing_is_requested() and settings.has_tracing_key()
    tools = [*plan.tools, *(tool for it in plan.members for tool in it.tools)]
    found = [
        *map(_destination, plan.members),
        *(_tool_destination(it) for it in tools if isinstance(it, McpServer)),
        "LangSmith" if is_traced else None,
    ]
    return list(dict.fromkeys(filter(None, found)))


def _tool_destination(server: McpServer) -> str:
    """Members may put the question in a call, and a server on this machine may pass it on."""
    host = urlsplit(server.url or "").hostname
    return host if host and not is_loopback(host) else "wherever its tools send it"


def _destination(member: Member) -> str | None:
    endpoint = endpoint_of(member)
    provider, host = endpoint.provider.name, urlsplit(endpoint.url or "").hostname
    if provider == "local":
        return None
    if provider == "a2a":  # Even on this machine, it may call any model.
        return "another agent"
    if not (host and is_loopback(host)):
        return host or _VENDORS.get(provider, provider)
    is_relayed = endpoint.is_hosted or endpoint.model_id.endswith(("-cloud", ":cloud"))
    return f"a hosted model, through {host}" if is_relayed else None
