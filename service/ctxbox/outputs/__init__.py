"""Stored output and indexed documents: handles, reading and search. `output_store.OutputStore` is the way in."""
