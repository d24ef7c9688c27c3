"""The settings of a server, of a cluster and of a project."""
