"""Shortens a tool's output. `output.py` is the way in, and `for_hook.py` is the way in for a hook.

Lines that share most of their words have one template, and each place where they differ is a slot. Summarising each
slot finds a rare status, or an error in any language, without a list of words. A digest goes breadth first: the
verdict, one failure of each kind, the unusual lines, and only then details.

Test each new rule beside a text that it must leave alone, and keep its pattern linear.
"""
