"""Serving the studio on the loopback interface until it is stopped."""

import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn

from ..errors import Jigsaw3DError
from .store import default_folder


def listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise Jigsaw3DError(f"--port must be from 0 to 65535, not {port}")
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise Jigsaw3DError(f"port {port} is taken or not allowed; give another --port, or 0 for any") from error


def serve(
    listener: socket.socket,
    folder: Path | None,
    mesh: Path | None,
    style: Path | None,
    ready: Callable[[], None],
    encoding: str | None = None,
) -> None:
    from .app import studio_app  # slow to import, so a taken port is reported first

    # Uvicorn raises the signal again once it has stopped. As an exception, it lets unused uploads be removed.
    for name in {"SIGTERM", "SIGHUP"} & set(signal.Signals.__members__):
        if signal.getsignal(signal.Signals[name]) is signal.SIG_DFL:
            signal.signal(signal.Signals[name], signal.default_int_handler)
    with suppress(KeyboardInterrupt), studio_app(folder or default_folder(), mesh, style, encoding=encoding) as app:
        config = uvicorn.Config(app, log_level="critical", lifespan="off", ws="none", timeout_graceful_shutdown=1)
        ready()
        uvicorn.Server(config).run([listener])
