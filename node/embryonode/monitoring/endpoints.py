"""Health, readiness and metrics over HTTP. They need no login, and say nothing of patients."""

import json
import os
import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import structlog
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from embryonode import logs
from embryonode.config.monitoring import USUAL_PORT, MonitoringSettings
from embryonode.errors import EmbryonodeError

log = structlog.get_logger()
MAX_CONNECTIONS = 32
PATIENCE_SECONDS = 5


@contextmanager
def answering(
    settings: MonitoringSettings,
    readiness: Callable[[], Mapping[str, bool]],
    metrics: Callable[[], bytes],
) -> Iterator[int]:
    """Gives the port that is bound."""
    with _bound(settings) as server:
        server.readiness, server.metrics = readiness, metrics
        threading.Thread(target=server.serve_forever, name="monitoring", daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def _bound(settings: MonitoringSettings) -> "_Server":
    if settings.port is None:
        # A port that nobody asked for must not keep a second node from starting.
        with suppress(OSError):
            return _Server(str(settings.host), USUAL_PORT)
    try:
        return _Server(str(settings.host), settings.port or 0)
    except OSError as error:
        raise EmbryonodeError(
            f"Cannot serve metrics and health on {settings.host}:{settings.port or 0}: "
            f"{os.strerror(error.errno or 0)}. Set another `monitoring.port` or `monitoring.host`."
        ) from error


class _Server(ThreadingHTTPServer):
    readiness: Callable[[], Mapping[str, bool]]
    metrics: Callable[[], bytes]
    request_queue_size = 128

    def __init__(self, host: str, port: int) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._room = threading.Semaphore(MAX_CONNECTIONS)
        super().__init__((host, port), _Answer)

    def server_bind(self) -> None:
        """HTTPServer's own asks DNS for this machine's name."""
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()

    def process_request(self, request: Any, client_address: Any) -> None:
        self._room.acquire()
        super().process_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        super().shutdown_request(request)
        self._room.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A load balancer that resets its connection is no news."""


class _Answer(BaseHTTPRequestHandler):
    server: _Server
    timeout = PATIENCE_SECONDS

    def do_GET(self) -> None:
        try:
            status, kind, body = self._content(self.path.partition("?")[0])
        except Exception as error:
            log.error("monitoring request failed", error=logs.origin(error))
            status, kind, body = _json(HTTPStatus.INTERNAL_SERVER_ERROR, error="See the log.")
        self.send_response_only(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_OPTIONS = do_GET  # noqa: N815  HAProxy checks with OPTIONS by default.

    def log_message(self, format: str, *args: Any) -> None:
        """A request is a stranger's text."""

    def _content(self, path: str) -> tuple[HTTPStatus, str, bytes]:
        match path:
            case "/healthz":
                return _json(HTTPStatus.OK, alive=True)
            case "/readyz":
                checks = self.server.readiness()
                ready = all(checks.values())
                status = HTTPStatus.OK if ready else HTTPStatus.SERVICE_UNAVAILABLE
                return _json(status, ready=ready, checks=checks)
            case "/metrics":
                return HTTPStatus.OK, CONTENT_TYPE_PLAIN_0_0_4, self.server.metrics()
        return _json(HTTPStatus.NOT_FOUND, paths=["/healthz", "/readyz", "/metrics"])


def _json(status: HTTPStatus, **fields: object) -> tuple[HTTPStatus, str, bytes]:
    return status, "application/json", f"{json.dumps(fields)}\n".encode()
