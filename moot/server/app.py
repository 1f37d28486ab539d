"""The FastAPI app: its routes, and what runs while it is up."""

import asyncio
import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from moot.runs.observability import observe
from moot.runs.runner import Runner
from moot.server import page, routes, validated
from moot.server.a2a.probes import remote_probes
from moot.server.a2a.routes import a2a_routes
from moot.server.chat import routes as chat_routes
from moot.server.gateway import Gateway
from moot.server.health import Health, Report
from moot.server.mcp.http import McpEndpoint
from moot.server.middleware import RequestChecks, allowed_hosts
from moot.server.problems import explain_errors
from moot.server.warmup import warm_up

FIRST_REPORT_SECONDS = 10
WEB = Path(__file__).with_name("web")


def create_app(gateway: Gateway | None = None) -> FastAPI:
    gateway = gateway or Gateway()
    health = Health(gateway, validated.PANEL)
    health.probes |= remote_probes(gateway, validated.PANEL)
    mcp = McpEndpoint(gateway)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with gateway.open(), mcp.running():
            if isinstance(gateway.runs.dispatcher, Runner):
                observe(gateway.runs.dispatcher)
                await warm_up(gateway)
            await health.report(FIRST_REPORT_SECONDS)
            recovering = asyncio.create_task(gateway.runs.keep_recovering())
            try:
                yield
            finally:
                health.close()
                recovering.cancel()
                await asyncio.wait([recovering])

    # FastAPI's own documentation pages load scripts from a CDN, so they are off.
    app = FastAPI(
        title="moot",
        summary="Put a question to a panel of language models and get a decision.",
        version=version("moot"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.gateway = gateway
    app.add_middleware(RequestChecks, keys=gateway.keys, hosts=allowed_hosts(gateway.keys))
    explain_errors(app)
    app.include_router(routes.router)
    app.include_router(page.router)
    app.include_router(validated.router)
    app.include_router(chat_routes.router)
    app.router.routes += [*a2a_routes(gateway), *mcp.routes]
    for suffix in (".js", ".mjs"):  # Some systems list these as plain text, which won't run.
        mimetypes.add_type("text/javascript", suffix)
    app.mount("/static", StaticFiles(directory=WEB))

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def index() -> FileResponse:
        return FileResponse(WEB / "index.html")

    @app.get("/status", responses={503: {"model": Report, "description": "The store is down."}})
    async def status(response: Response) -> Report:
        """The state of each part. It needs no key."""
        report = await health.report()
        if report.agents["manager"].status != "Running":
            response.status_code = 503
        return report

    @app.get("/metrics", include_in_schema=False)
    async def metrics() -> Response:
        return Response(generate_latest(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return app
