"""Keeps other web sites away from the server, and confines the page to its own files."""

import ipaddress
import re
import socket

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from games.kit.errors import quoted

_HOST_AND_PORT = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::[0-9]{1,5})?")
_POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
# Swagger UI starts from an inline script, and has inline styles and images.
_DOCS_POLICY = _POLICY.replace("'self'", "'self' 'unsafe-inline' data:")
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def is_loopback(host: str) -> bool:
    address = _as_address(host)
    return host.lower() == "localhost" or (address is not None and address.is_loopback)


class Guard:
    """Middleware that refuses foreign requests.

    It checks the host name too, since another site could point its own name at this machine.
    """

    def __init__(self, app: ASGIApp, host: str) -> None:
        self.app = app
        address = _as_address(host)
        self._is_on_every_address = address is not None and address.is_unspecified
        self._names = {host.lower()}
        if self._is_on_every_address:
            self._names.add(socket.gethostname().lower())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                policy = _DOCS_POLICY if scope["path"] == "/docs" else _POLICY
                MutableHeaders(scope=message).update(_HEADERS | {"Content-Security-Policy": policy})
            await send(message)

        refusal = self._refusal(scope)
        app = JSONResponse({"detail": refusal}, 403) if refusal else self.app
        await app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if not self.answers_to(host):
            return (
                f"This server does not answer to the name {quoted(host)}. "
                "Use the address that it printed, or give that name to --host."
            )
        is_link = scope["path"] in ("/", "/docs") and headers.get("sec-fetch-mode") == "navigate"
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link
        if is_foreign or headers.get("origin", f"http://{host}").lower() != f"http://{host}":
            return "Requests from another origin are refused. Use the explorer's own page."
        return None

    def answers_to(self, host: str) -> bool:
        if (parts := _HOST_AND_PORT.fullmatch(host)) is None:
            return False
        name = parts[1] or parts[2]
        is_own_address = self._is_on_every_address and _as_address(name) is not None
        return name in self._names or is_loopback(name) or is_own_address


def _as_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
