"""Shortens a tool's output. `output.py` is the way in, and `for_hook.py` is the way in for a hook."""
