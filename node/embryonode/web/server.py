"""Serves the console from a process of its own.

Pages and frames then never hold the interpreter lock that intake needs, and a decoder that crashes
on an upload does not take the node with it. The two share only the data folder.
"""

import errno
import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal

import structlog

from embryonode import logs
from embryonode.config import Config, WebSettings
from embryonode.errors import EmbryonodeError
from embryonode.transport.settings import Certificates
from embryonode.transport.tls import server_context
from embryonode.worker import Worker, WorkerStoppedError

log = structlog.get_logger()
MAX_CONNECTIONS = 256
_ANSWER_SECONDS = 120
_CHECK_SECONDS = 2
_FINISH_SECONDS = 5

_Order = Literal["serve", "finish"]


@dataclass(frozen=True)
class RunningConsole:
    _worker: Worker[_Order, None]
    _address: str

    def address(self) -> str:
        """Waits until it answers there."""
        self._worker.ask("serve")
        return self._address

    def is_serving(self) -> bool:
        return self._worker.is_warm()


@contextmanager
def running_console(config: Config, log_level: int = logging.INFO) -> Iterator[RunningConsole]:
    """A node must be running on the data folder."""
    # The socket stays here, so that a browser only waits while a crashed console is replaced.
    with _listening(config.web) as listener:
        serving = partial(_Serving, config, listener, log_level)
        worker: Worker[_Order, None] = Worker(serving, _ANSWER_SECONDS, job="console")
        stopping = threading.Event()
        threading.Thread(target=_keep_serving, args=[worker, stopping], name="console").start()
        try:
            yield RunningConsole(worker, _address(config.web, listener))
            stopping.set()
            with suppress(EmbryonodeError):
                worker.ask("finish", _FINISH_SECONDS + 1)
        finally:
            stopping.set()
            worker.stop()


def _listening(settings: WebSettings) -> socket.socket:
    family = socket.AF_INET6 if settings.host.version == 6 else socket.AF_INET
    try:
        listener = socket.create_server((str(settings.host), settings.port), family=family)
    except OSError as error:
        key = "host" if error.errno == errno.EADDRNOTAVAIL else "port"
        raise EmbryonodeError(
            f"Cannot serve the console on {settings.host}:{settings.port}: "
            f"{os.strerror(error.errno or 0)}. Set another `web.{key}`."
        ) from error
    # asyncio sets this only on sockets that it made. Without it a small response waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _address(settings: WebSettings, listener: socket.socket) -> str:
    host = f"[{settings.host}]" if settings.host.version == 6 else settings.host
    return str(settings.url or f"http://{host}:{listener.getsockname()[1]}").rstrip("/")


def _keep_serving(worker: Worker[_Order, None], stopping: threading.Event) -> None:
    """Asking is what replaces a worker that has died or hangs."""
    with suppress(WorkerStoppedError):
        while not stopping.wait(_CHECK_SECONDS):
            try:
                worker.ask("serve")
            except EmbryonodeError as error:
                log.error("console failed", reason=str(error))


class _Serving:
    """In the console's process."""

    def __init__(self, config: Config, listener: socket.socket, log_level: int) -> None:
        logs.configure(log_level)
        # It quotes the headers and file names that it cannot parse.
        logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
        self._config, self._listener = config, listener
        self._thread: threading.Thread | None = None

    def __call__(self, order: _Order) -> None:
        if order == "serve" and not self._thread:
            self._start()
        elif order == "finish" and self._thread:
            self._server.should_exit = True
            self._thread.join()
        elif self._thread and not (self._thread.is_alive() or self._server.should_exit):
            raise RuntimeError("its server has stopped")

    def _start(self) -> None:
        import uvicorn

        from embryonode.store.folder import Store
        from embryonode.web.app import create_app

        web = self._config.web
        files = Certificates(tls_certificate=web.tls_certificate, tls_key=web.tls_key)
        settings = uvicorn.Config(
            create_app(self._config, Store(self._config.place)),
            ssl_context_factory=(lambda *_: server_context(files)) if web.tls_certificate else None,
            proxy_headers=bool(web.trusted_proxies),
            forwarded_allow_ips=[str(network) for network in web.trusted_proxies],
            access_log=False,  # A search holds a patient's name.
            log_config=None,
            server_header=False,
            ws="none",
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=_FINISH_SECONDS,
        )
        settings.load()  # Here, so that a certificate's fault is told to the node.
        self._server = uvicorn.Server(settings)
        self._thread = threading.Thread(target=self._server.run, args=[[self._listener]])
        self._thread.start()
