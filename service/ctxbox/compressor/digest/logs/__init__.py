"""Logs and reports: the verdict, each kind of failure, and the templates of the other lines."""
