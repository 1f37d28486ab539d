"""`moot mcp`: the MCP tools on stdin and stdout."""

from argparse import Namespace


async def mcp(options: Namespace) -> int:
    from moot.cli.backend import gateway_for
    from moot.server.mcp.local import allowed_folders, local_question
    from moot.server.mcp.tools import create_mcp

    question = local_question(allowed_folders(options.allow), options.model or [])
    async with gateway_for(options).open(detached=False) as gateway:
        await create_mcp(gateway, question).run_stdio_async()
    return 0
