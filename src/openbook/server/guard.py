"""What every request passes before a route sees it: its host, its origin, its token and its size."""

import asyncio
import ipaddress
from collections.abc import Collection
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from openbook.book.tokens import Token
from openbook.errors import BusyError, OpenbookError, StoreError
from openbook.server.failures import Refusal, response_for
from openbook.server.service import Service

MOST_BODY = 1_000_000
MOST_UPLOAD = 50_000_000
_UPLOADS_AT_ONCE = 4
_BODY_SECONDS = 30  # Between two pieces of it.
_NEW_TOKEN = "The index's owner makes one with `openbook token create NAME`, and `--role admin` for an admin."
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def is_public(path: str) -> bool:
    """The page's own files, and a sign of life. Any route that is added needs a token without saying so."""
    return path in ("/", "/health") or path.startswith("/static/")


class Guard:
    def __init__(self, app: ASGIApp, service: Service, hosts: Collection[str]) -> None:
        self._app, self._service, self._hosts = app, service, {host.lower() for host in hosts}
        self._uploads = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        headers, is_upload = Headers(scope=scope), False
        try:
            self._check_site(headers)
            token = None if is_public(scope["path"]) else await self._identified(headers)
            scope.setdefault("state", {})["token"] = token
            if token and scope["method"] == "PUT" and token.role != "reader":
                is_upload, self._uploads = True, self._uploads + 1
                if self._uploads > _UPLOADS_AT_ONCE:
                    raise BusyError("The server has too many uploads going on. Try again in a moment.")
            if (body := await _body(headers, receive, MOST_UPLOAD if is_upload else MOST_BODY)) is not None:
                await self._while_connected(scope, body, receive, send_safely)
        except OpenbookError as error:
            await response_for(error)(scope, receive, send_safely)
        finally:
            self._uploads -= is_upload

    def _check_site(self, headers: Headers) -> None:
        """Another site's page could reach this server by giving its own name this address. A bare address cannot."""
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        name = _name_in(f"//{host}")
        if name not in ("localhost", *self._hosts) and not _is_address(name):
            raise Refusal(421, "This server does not go by that name. Start it with --allow-host NAME.")
        if origin is not None and origin.lower().partition("://")[2] != host and _name_in(origin) not in self._hosts:
            raise Refusal(403, "Requests from the pages of other sites are refused.")

    async def _identified(self, headers: Headers) -> Token:
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        try:
            if scheme.lower() == "bearer" and (
                token := await asyncio.to_thread(self._service.book.tokens.identify, secret.strip())
            ):
                return token
        except StoreError:  # Its message names the database, and this caller is nobody yet.
            raise Refusal(503, "The index cannot be reached.") from None
        raise Refusal(401, f"This needs a valid token, as `Authorization: Bearer TOKEN`. {_NEW_TOKEN}")

    async def _while_connected(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        """The route is cancelled when its client leaves, and that stops its work."""
        unread: list[Message] = [{"type": "http.request", "body": body}]
        leaving = asyncio.ensure_future(receive())
        is_answered = False

        async def replay() -> Message:
            return unread.pop() if unread else await asyncio.shield(leaving)

        async def noting_the_end(message: Message) -> None:
            nonlocal is_answered
            is_answered = message["type"] == "http.response.body" and not message.get("more_body")
            await send(message)

        route = asyncio.ensure_future(self._app(scope, replay, noting_the_end))
        try:
            await asyncio.wait([route, leaving], return_when=asyncio.FIRST_COMPLETED)
            if route.done() or is_answered:
                await route
        finally:
            route.cancel()
            leaving.cancel()


async def _body(headers: Headers, receive: Receive, most: int) -> bytes | None:
    """None if the client has left."""
    declared, body = headers.get("content-length", ""), bytearray()
    while len(body) <= most and not (declared.isdecimal() and int(declared[:20]) > most):
        try:
            async with asyncio.timeout(_BODY_SECONDS):
                message = await receive()
        except TimeoutError:
            raise Refusal(408, "The request's body came too slowly.") from None
        if message["type"] != "http.request":
            return None
        body += message.get("body", b"")
        if not message.get("more_body") and len(body) <= most:
            return bytes(body)
    raise Refusal(413, f"The request is over the limit of {most / 1e6:.0f} MB.")


def _name_in(address: str) -> str:
    with suppress(ValueError):
        return urlsplit(address).hostname or ""
    return ""


def _is_address(name: str) -> bool:
    with suppress(ValueError):
        return bool(ipaddress.ip_address(name).version)
    return False
