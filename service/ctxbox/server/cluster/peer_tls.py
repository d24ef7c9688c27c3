"""Servers know each other by one self-signed certificate, which both ends of a connection must hold."""

import ssl
from pathlib import Path
from typing import Any

from ctxbox.base.errors import InvalidInputError


def as_client(secret: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False  # pods are found by address, and no other certificate is trusted
    try:
        context.load_verify_locations(secret / "tls.crt")
        context.load_cert_chain(secret / "tls.crt", secret / "tls.key")
    except OSError as error:
        raise InvalidInputError(f"the peers' Secret has no usable tls.crt and tls.key: {error}") from error
    return context


def as_server(secret: Path) -> dict[str, Any]:
    """Uvicorn's options."""
    return {
        "ssl_certfile": secret / "tls.crt",
        "ssl_keyfile": secret / "tls.key",
        "ssl_ca_certs": str(secret / "tls.crt"),
        "ssl_cert_reqs": ssl.CERT_REQUIRED,
    }
