"""Makes TLS accept the same certificate authorities on every version of Python."""

import ssl


def accepting_ordinary_authorities(context: ssl.SSLContext) -> ssl.SSLContext:
    """Sets the context's checks of a certificate's form, and returns it. The chain and the name are still checked.

    From 3.13, Python refuses an authority without `keyUsage`, which is what `openssl req -x509` makes. Before 3.13, it
    refuses to trust an intermediate authority alone.
    """
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context
