"""One folder for each coding agent, which holds all that is particular to it.

To add an agent, make a folder whose `__init__.py` has its `DIALECT` (see `dialect.py`) and whose `adapter.py` has its
`AGENT` (see `contract.py`). If users can forbid it to read paths, `deny_rules.py` has its `DENY_RULES`. Then list it in
`table.py`.
"""
