"""The outermost layer: checks the Host, and gives every response its protective headers."""

import structlog
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from embryonode import logs
from embryonode.config import LOOPBACK_NAMES, WebSettings
from embryonode.web.access.gate import STATIC
from embryonode.web.errors import failure

log = structlog.get_logger()
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "font-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'"
)
_ALWAYS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}


class Protection:
    def __init__(self, app: ASGIApp, settings: WebSettings) -> None:
        self._app = app
        self._is_secure = settings.is_secure
        self._names = {*LOOPBACK_NAMES, settings.url.host if settings.url else str(settings.host)}
        self._always = _ALWAYS | (
            {"Strict-Transport-Security": "max-age=31536000"} if settings.is_secure else {}
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, started = Request(scope), False

        async def send_protected(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started, headers = True, MutableHeaders(scope=message)
                headers.update(self._always)
                headers["Cache-Control"] = _caching(scope["path"], headers.get("cache-control", ""))
            await send(message)

        answer = self._app
        # Otherwise a site could point a name of its own at this address, and be the same origin.
        if _name_in(request.headers.get("host", "")) not in self._names:
            answer = PlainTextResponse("The console has another name. See `web.url`.", 421)
        # The scheme is https only over the node's own TLS, or on the word of a trusted proxy.
        elif self._is_secure and scope["scheme"] != "https":
            answer = PlainTextResponse(
                "The console answers only a proxy in `web.trusted_proxies` that sends "
                "`X-Forwarded-Proto: https`.",
                421,
            )
        try:
            await answer(scope, receive, send_protected)
        except ClientDisconnect:
            pass
        except Exception as error:  # uvicorn would log its message, which can name a patient.
            log.error("console request failed", error=logs.origin(error))
            if not started:
                message = "The node could not answer. Its log says where it failed."
                if isinstance(error, OSError) and error.strerror:  # A full disk, say.
                    message = f"The node cannot use its storage: {error.strerror}."
                await failure(request, 500, message)(scope, receive, send_protected)
        return None


def _name_in(host: str) -> str:
    name, colon, port = host.lower().rpartition(":")
    return name if colon and port.isdecimal() else host.lower()


def _caching(path: str, asked: str) -> str:
    """A route may let the user's own browser keep a response, but never a shared cache."""
    if path.startswith(STATIC):
        return "no-cache"
    return asked if "private" in asked and "public" not in asked else "no-store"
