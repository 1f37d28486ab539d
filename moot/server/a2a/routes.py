"""Where each agent and its card are found."""

import logging

from a2a.server.context import ServerCallContext
from a2a.server.request_handlers.response_helpers import build_error_response
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.routes.common import DefaultServerCallContextBuilder
from a2a.types import AgentCard
from a2a.utils.errors import ContentTypeNotSupportedError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from moot.a2a.wire import PANEL
from moot.server.a2a.cards import card_of, published, skill_of
from moot.server.a2a.handler import Handler
from moot.server.a2a.keepalive import in_time
from moot.server.a2a.panels import PanelHandler
from moot.server.gateway import Gateway

CARD = "/.well-known/agent-card.json"


class _WithOwner(DefaultServerCallContextBuilder):
    def build(self, request: Request) -> ServerCallContext:
        context = super().build(request)
        context.state["owner"] = request.state.owner
        return context


def a2a_routes(gateway: Gateway) -> list[BaseRoute]:
    """`/a2a` offers every plan as a skill; `/a2a/NAME` is that plan as an agent of its own."""
    plans = {gateway.default: gateway.plan(None)} | gateway.plans
    summary = "Puts a question to a panel of language models, and returns its decision."
    card = card_of("moot", summary, [skill_of(plan) for plan in plans.values()], PANEL)
    routes = agent_routes(PanelHandler(gateway), card, bool(gateway.keys))
    for name, plan in plans.items():
        skill = skill_of(plan)
        card = card_of(name, skill.description, [skill], PANEL)
        routes += agent_routes(
            PanelHandler(gateway, name), card, bool(gateway.keys), f"/a2a/{name}"
        )
    return routes


def agent_routes(
    handler: Handler, card: AgentCard, needs_key: bool, path: str = "/a2a"
) -> list[BaseRoute]:
    # The SDK logs a traceback for each malformed request, and the caller is told anyway.
    logging.getLogger("a2a").setLevel(logging.CRITICAL)

    async def show_card(request: Request) -> Response:
        is_secure = request.headers.get("x-forwarded-proto") == "https"
        base = request.base_url.replace(scheme="https") if is_secure else request.base_url
        # With 0.3 on offer the card has that version's fields too, which 1.0 does not define.
        is_current = request.headers.get("a2a-version", "").startswith("1")
        protocols = ["1.0"] if is_current else ["1.0", "0.3"]
        shown = published(card, f"{str(base).rstrip('/')}{path}", needs_key, protocols)
        (route,) = create_agent_card_routes(shown, cache_control="private, max-age=60")
        response: Response = await route.endpoint(request)
        response.headers["Vary"] = "A2A-Version"
        return response

    (rpc,) = create_jsonrpc_routes(handler, path, _WithOwner(), enable_v0_3_compat=True)

    async def call(request: Request) -> Response:
        if "json" not in request.headers.get("content-type", "json").lower():
            error = ContentTypeNotSupportedError("Send `Content-Type: application/json`.")
            return JSONResponse(build_error_response(None, error))
        return await in_time(request, rpc.endpoint(request))

    card_paths = [f"{path}{CARD}", *([CARD] if path == "/a2a" else [])]
    return [
        *(Route(card_path, show_card) for card_path in card_paths),
        # Some clients add a slash and follow no redirect.
        *(Route(rpc_path, call, methods=["POST"]) for rpc_path in (path, f"{path}/")),
    ]
