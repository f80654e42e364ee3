"""Makes every HTTP client, so that all obey the user's proxy settings in the same way.

The HTTP library's own handling sends loopback to the proxy, and fails for every host if one variable is unusable.
"""

import contextlib
import ipaddress
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self, TypeVar
from urllib.parse import urlsplit

if TYPE_CHECKING:
    import httpx2

Client = TypeVar("Client", "httpx2.Client", "httpx2.AsyncClient")


def http_client(kind: type[Client], **options: Any) -> Client:
    """Use in place of `kind(**options)`. The proxy is chosen for each request, so also after a redirect.

    http_client(httpx2.Client, follow_redirects=True)
    """
    import httpx2

    pool = httpx2.AsyncHTTPTransport if issubclass(kind, httpx2.AsyncClient) else httpx2.HTTPTransport
    transport: Any = _Pools(pool, {"limits": options.pop("limits")} if "limits" in options else {})
    return kind(transport=transport, **options)


def proxy_for(url: "httpx2.URL") -> str | None:
    """From the environment, or else from the system's settings on macOS and Windows."""
    from urllib.request import getproxies, proxy_bypass

    if _is_this_machine(url.host):
        return None
    settings = getproxies()
    proxy = (settings.get(url.scheme) or settings.get("all") or "").strip()
    exceptions = settings.get("no", "").lower().replace(",", " ").split()
    if not proxy or any(_covers(each, url) for each in exceptions) or proxy_bypass(url.host):
        return None
    scheme, found, rest = proxy.partition("://")
    if not found:
        return f"http://{proxy}"
    # GNOME writes its SOCKS 5 proxy without the number.
    return f"socks5://{rest}" if scheme.lower() == "socks" else proxy


def _is_this_machine(host: str) -> bool:
    import socket

    if f".{host}".rstrip(".").endswith(".localhost"):
        return True
    try:
        # The resolver also takes short forms, such as 127.1.
        address = ipaddress.ip_address(host if ":" in host else socket.inet_aton(host))
    except (OSError, ValueError):
        return False
    address = getattr(address, "ipv4_mapped", None) or address
    # Servers print 0.0.0.0 as their address, and people copy it.
    return address.is_loopback or address.is_unspecified


def _covers(exception: str, url: "httpx2.URL") -> bool:
    """Whether an item of NO_PROXY names the URL: `*`, a network, or a host with its subdomains and perhaps a port."""
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(url.host) in ipaddress.ip_network(exception, strict=False)
    try:
        parts = urlsplit(exception if "://" in exception else f"//{exception}")
        domain, port = (parts.hostname or "").lstrip("*."), parts.port
    except ValueError:
        return False
    if parts.scheme not in ("", "all", url.scheme):
        return False
    if port not in (None, url.port or (443 if url.scheme == "https" else 80)):
        return False
    return parts.hostname == "*" or (bool(domain) and f".{url.host}".endswith(f".{domain}"))


class _Pools:
    """A transport for either kind of client, with a pool of connections for each proxy that it comes to need."""

    def __init__(self, pool: Any, options: dict[str, Any]) -> None:
        self._new_pool = pool
        self._options = options
        self._pools: dict[str | None, Any] = {}

    def handle_request(self, request: "httpx2.Request") -> "httpx2.Response":
        with self._pool_for(request) as pool:
            return pool.handle_request(request)

    async def handle_async_request(self, request: "httpx2.Request") -> "httpx2.Response":
        with self._pool_for(request) as pool:
            return await pool.handle_async_request(request)

    @contextlib.contextmanager
    def _pool_for(self, request: "httpx2.Request") -> Iterator[Any]:
        """Failures to connect name the proxy, without its password."""
        import httpx2

        if (proxy := proxy_for(request.url)) is None:
            yield self._pool(None)
            return
        from socksio import SOCKSError

        try:
            pool, name = self._pool(proxy), httpx2.URL(proxy).netloc.decode()
        except (ValueError, httpx2.InvalidURL):
            raise httpx2.ProxyError(
                f"the proxy in {request.url.scheme.upper()}_PROXY or ALL_PROXY can't be used: write it as "
                "http://HOST:PORT or socks5://HOST:PORT, with any password percent-encoded"
            ) from None
        try:
            yield pool
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, SOCKSError) as error:
            raise httpx2.ProxyError(f"through the proxy {name}: {str(error) or 'timed out'}") from None

    def _pool(self, proxy: str | None) -> Any:
        if proxy not in self._pools:
            self._pools[proxy] = self._new_pool(proxy=proxy, **self._options)
        return self._pools[proxy]

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()

    async def aclose(self) -> None:
        for pool in list(self._pools.values()):
            await pool.aclose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
