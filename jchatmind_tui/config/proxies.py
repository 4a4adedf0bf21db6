"""The user's own proxy, as their environment names it."""

import ipaddress
import urllib.request
from typing import NamedTuple
from urllib.parse import urlsplit


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    return host == "localhost" or host.endswith(".localhost") or _within(host, "127.0.0.0/8,::1,0.0.0.0")


class Proxy(NamedTuple):
    """A proxy's address, and the environment variable that names it."""

    variable: str
    url: str


def proxy_for(url: str) -> Proxy | None:
    """The proxy that the environment sets for a URL, if any.

    Not left to httpx, which proxies even loopback, reads no ranges in NO_PROXY, and fails on `socks://`.
    """
    parts = urlsplit(url)
    proxies = urllib.request.getproxies()
    scheme = next((scheme for scheme in (parts.scheme, "all") if proxies.get(scheme)), None)
    if not scheme or is_loopback(url):
        return None
    if _within(parts.hostname or "", proxies.get("no", "")) or urllib.request.proxy_bypass(parts.netloc):
        return None
    proxy = proxies[scheme].replace("socks://", "socks5://")
    return Proxy(f"{scheme.upper()}_PROXY", proxy if "://" in proxy else f"http://{proxy}")


def _within(host: str, ranges: str) -> bool:
    for written in ranges.split(","):
        try:
            if ipaddress.ip_address(host) in ipaddress.ip_network(written.strip(" []"), strict=False):
                return True
        except ValueError:
            continue
    return False
