"""Whom the client trusts to vouch for its server."""

import os
import re
import ssl
import sys

from ctxbox.base.errors import InvalidInputError
from ctxbox.base.tls import accepting_ordinary_authorities

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]+-----END CERTIFICATE-----")
_MAX_FILE_BYTES = 4 * 2**20


def tls_context(ca_file: str | None) -> ssl.SSLContext:
    """Trusts the authorities in the file alone, or with no file those of the system."""
    if not ca_file:
        return _system_context()
    try:
        return accepting_ordinary_authorities(ssl.create_default_context(cadata=read_authorities(ca_file)))
    except ssl.SSLError:
        raise InvalidInputError(f"{ca_file} holds no usable certificate; it should be PEM or DER") from None


def _system_context() -> ssl.SSLContext:
    """Python reads the system's store by itself, except macOS's keychain."""
    if sys.platform == "darwin" and not (os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")):
        import truststore  # slow to load, and other systems do not need it

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return accepting_ordinary_authorities(ssl.create_default_context())


def read_authorities(path: str) -> str:
    """The certificates of a PEM or DER file, as PEM, without whatever stands around them, such as a key."""
    try:
        with open(path, "rb") as file:
            content = file.read(_MAX_FILE_BYTES)
    except OSError as error:
        raise InvalidInputError(f"cannot read the CA file {path}: {error.strerror}") from error
    blocks = _CERTIFICATE.findall(content.replace(b"\0", b""))  # PowerShell's `>` writes UTF-16
    return b"\n".join([*blocks, b""]).decode() if blocks else ssl.DER_cert_to_PEM_cert(content)


def explain(error: BaseException) -> str | None:
    """What to do, if the error is a certificate that was not accepted."""
    if not isinstance(error, ssl.SSLCertVerificationError):
        return None
    return (
        f"its certificate is not trusted: {error.verify_message.rstrip('.')}. "
        "For a company CA, run `ctxbox login URL --ca-file FILE`"
    )
