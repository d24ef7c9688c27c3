"""Finding, summarising, sharing and erasing sessions, and keeping what was folded out of them."""
