"""ctxbox keeps bulk out of a coding agent's context, and its work in.

The public surface is the commands, MCP tools, routes and settings in docs/reference/. The modules are internal.
"""

__version__ = "0.2.0"
