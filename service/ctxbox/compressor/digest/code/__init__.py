"""Source code, documents and diffs."""
