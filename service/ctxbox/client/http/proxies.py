"""Which proxy a request goes through. The rules are the hook's, so that both reach the server or neither does."""

from urllib.request import getproxies_environment, proxy_bypass

import httpx2

from ctxbox.base.errors import InvalidInputError
from ctxbox.client.credentials import is_loopback


def proxy_for(url: str) -> httpx2.Proxy | None:
    """That of HTTPS_PROXY or HTTP_PROXY, unless the host is this machine or is in NO_PROXY."""
    address = httpx2.URL(url)
    named = getproxies_environment().get(address.scheme)
    if not named or is_loopback(address.host) or proxy_bypass(address.netloc.decode()):
        return None
    try:
        proxy = httpx2.Proxy(named if "://" in named else f"http://{named}")
    except (httpx2.InvalidURL, ValueError):  # its text may quote a password
        proxy = None
    if proxy is None or proxy.url.scheme not in ("http", "https"):
        variable = f"{address.scheme.upper()}_PROXY"
        fix = f"mend it, or add {address.host} to NO_PROXY"
        raise InvalidInputError(f"{variable} is not an http:// or https:// proxy; {fix}")
    return proxy
