"""One folder for each coding agent, which holds all that is particular to it.

To add an agent, make a folder whose `__init__.py` has its `DIALECT` (see `dialect.py`) and whose `adapter.py` has its
`AGENT` (see `contract.py`). Then give it a row in `table.py`.
"""
