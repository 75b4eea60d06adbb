"""Tools that agents call: Python functions and MCP servers."""
