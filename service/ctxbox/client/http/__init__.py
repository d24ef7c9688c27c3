"""The client's HTTP: connections, proxies and TLS."""
