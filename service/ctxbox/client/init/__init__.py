"""Adds our entries to an agent's config files, and takes them out, leaving every other byte as it was."""
