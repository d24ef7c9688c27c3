"""What the hook sends to the server."""

PROBE_KEY = "ctxbox/probe"  # in a hook payload from `ctxbox doctor`: the server echoes it, and records nothing
