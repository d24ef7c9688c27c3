"""Stored output and indexed documents: handles, reading and search. `output_store.OutputStore` is the way in.

Text is cut into passages when it is stored, and indexed in the background. Progress is in Postgres, so any server can
continue it. Postgres ranks by BM25 over a GIN index of hashed terms, with no extension, and `ranking.py` reorders the
best. Text that is not yet indexed is scanned, and the reply then says that the order is approximate.
"""
