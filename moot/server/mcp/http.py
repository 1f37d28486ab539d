"""The MCP tools at `/mcp`."""

from contextlib import AbstractAsyncContextManager

from mcp.server.transport_security import TransportSecuritySettings

from moot.server.gateway import Gateway
from moot.server.mcp.tools import create_mcp
from moot.server.middleware import MAX_BODY_BYTES


class McpEndpoint:
    """`routes` work while `running` is entered."""

    def __init__(self, gateway: Gateway) -> None:
        self._server = create_mcp(gateway)
        self.routes = self._server.streamable_http_app(
            stateless_http=True,  # Any replica can take any request.
            max_request_body_size=MAX_BODY_BYTES,
            # The middleware has checked Host and Origin, and knows the server's public names.
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        ).routes

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._server.session_manager.run()
