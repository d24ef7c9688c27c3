"""The MCP tools: one module for each, and `calls.py`, which hands a call to the right one."""
