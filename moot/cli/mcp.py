"""`moot mcp`: the MCP tools on stdin and stdout."""

from argparse import Namespace


async def mcp(options: Namespace) -> int:
    from moot.server.gateway import Gateway
    from moot.server.mcp.tools import create_mcp

    async with Gateway(options.panel, options.workflow, options.model).open(
        detached=False
    ) as gateway:
        await create_mcp(gateway).run_stdio_async()
    return 0
