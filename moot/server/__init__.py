"""The server: HTTP, A2A, MCP and the web page, all through one `Gateway`."""
