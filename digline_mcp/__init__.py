"""The MCP server. PYTEST_DONT_REWRITE"""
