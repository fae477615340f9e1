"""Middleware that checks a request's origin, key and size before any route sees it."""

import asyncio
from dataclasses import dataclass, field
from hmac import compare_digest
from ipaddress import ip_address
from urllib.parse import urlsplit

import anyio
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from moce.server.errors import error_response

KEY_VARIABLE = "MOCE_SERVE_KEY"

_HEADERS = [
    (b"content-security-policy", b"frame-ancestors 'none'"),
    (b"x-content-type-options", b"nosniff"),
]


@dataclass(frozen=True)
class AccessRules:
    key: str = field(repr=False)
    """Empty if none is needed."""
    queue: int
    """The most requests that may be uploading, waiting or being answered."""
    body_bytes: int
    upload_seconds: float = 60


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, rules: AccessRules) -> None:
        self._app, self._rules = app, rules
        self._admitted = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def reply(message: Message) -> None:
            if message["type"] == "http.response.start":
                # A browser keeps no result, and does not go on with an earlier release's page.
                caching = b"no-store" if scope["path"].startswith("/v1") else b"no-cache"
                message["headers"] = [*message["headers"], *_HEADERS, (b"cache-control", caching)]
            await send(message)

        request = Request(scope, receive)
        reading = request.method in ("GET", "HEAD")
        try:
            # A link from elsewhere may open the page, which then asks in its own name.
            if not (reading and request.headers.get("sec-fetch-dest") == "document"):
                _check_site(request.headers)
            if not self._rules.key:
                _check_host(request.headers)
            elif not reading or scope["path"].startswith("/v1"):
                self._check_key(request.headers)
            if reading:
                await self._app(scope, receive, reply)
            else:
                await self._admit(request, reply)
        except HTTPException as failure:
            await error_response(failure)(scope, receive, reply)
        except ClientDisconnect:
            pass

    def _check_key(self, headers: Headers) -> None:
        scheme, _, key = headers.get("authorization", "").partition(" ")
        right = compare_digest(key.encode("latin-1"), self._rules.key.encode())
        if scheme.lower() != "bearer" or not right:
            message = "the key is missing or wrong; send it as Authorization: Bearer KEY"
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})

    async def _admit(self, request: Request, send: Send) -> None:
        """Count a request before reading its body, so that the queue also limits uploads."""
        self._check_size(int(request.headers.get("content-length", 0)))
        if self._admitted >= self._rules.queue:
            message = f"the queue of {self._rules.queue} is full; try again shortly"
            raise HTTPException(429, message, {"Retry-After": "2"})
        self._admitted += 1
        try:
            replay: asyncio.Queue[Message] = asyncio.Queue()
            replay.put_nowait({"type": "http.request", "body": await self._read(request)})
            async with anyio.create_task_group() as tasks:

                async def stop_when_gone() -> None:
                    # After the body, the only message is that the client has left or is served.
                    await request.receive()
                    tasks.cancel_scope.cancel()

                tasks.start_soon(stop_when_gone)
                await self._app(request.scope, replay.get, send)
                tasks.cancel_scope.cancel()
        finally:
            self._admitted -= 1

    async def _read(self, request: Request) -> bytes:
        body = bytearray()
        try:
            async with asyncio.timeout(self._rules.upload_seconds):
                async for chunk in request.stream():
                    body += chunk
                    self._check_size(len(body))
        except TimeoutError:
            message = f"the body did not arrive within {self._rules.upload_seconds:g} seconds"
            raise HTTPException(408, message, {"Connection": "close"}) from None
        return bytes(body)

    def _check_size(self, size: int) -> None:
        if size > self._rules.body_bytes:
            raise HTTPException(
                413,
                f"the request is over the limit of {self._rules.body_bytes / 1e6:g} MB; "
                "send smaller or fewer files, or start the server with a larger --max-body",
            )


def _check_site(headers: Headers) -> None:
    """Refuse another site's pages. Only browsers send the two headers that are checked."""
    if "sec-fetch-site" in headers:
        own = headers["sec-fetch-site"] in ("same-origin", "none")
    else:
        origin = headers.get("origin")
        own = origin is None or origin.partition("://")[2] == headers.get("host")
    if not own:
        raise HTTPException(403, "requests from another site's pages are refused")


def _check_host(headers: Headers) -> None:
    """Refuse DNS rebinding, in which another site points its name at this machine."""
    try:
        host = urlsplit("//" + headers.get("host", "")).hostname
    except ValueError:
        host = None
    if not is_loopback(host or ""):
        raise HTTPException(403, f"to be reached by any name but localhost, set {KEY_VARIABLE}")
