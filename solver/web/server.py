"""Binds the port and runs the application on it."""

import contextlib
import errno
import os
import socket
import sys
import threading
import webbrowser
from collections.abc import Iterator, Sequence
from urllib.parse import urlencode

import uvicorn

from games.kit.errors import TEXT_LENGTH, ResourceError, UsageError, quoted, require_range
from solver.loading.spec import GameLike
from solver.tables.folders import Folder
from solver.web.app import make_app
from solver.web.guard import is_loopback
from solver.web.library import Library

# Text that is too long should get our own refusal, so the HTTP server has to let it through.
_LONGEST_REQUEST = 8 * TEXT_LENGTH
_SECONDS_TO_FINISH = 2
_WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def run_until_interrupted(
    games: Sequence[GameLike],
    host: str,
    port: int,
    browser: bool,
    tables: Folder | None,
    trust_symmetries: bool,
) -> None:
    library = Library(games, tables, trust_symmetries)
    with contextlib.suppress(KeyboardInterrupt), serving(library, host, port) as (url, thread):
        if library.first:
            url += "?" + urlencode({"game": library.first}, safe="/:,=")
        if not is_loopback(host):
            print("Anyone who can reach this port can query, and start solves.", file=sys.stderr)
        print(f"The explorer is at {url} (Ctrl-C stops it)", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        while thread.is_alive():
            thread.join(1)  # with no timeout, Windows would not deliver Ctrl-C


@contextlib.contextmanager
def serving(library: Library, host: str, port: int) -> Iterator[tuple[str, threading.Thread]]:
    """Runs the server, and gives its URL and its thread.

    It needs a thread of its own, because a notebook's main thread already runs an event loop.
    """
    with _listen(host, port) as listener:
        config = uvicorn.Config(
            make_app(library, host),
            http="h11",
            ws="none",
            proxy_headers=False,
            log_level="warning",
            h11_max_incomplete_event_size=_LONGEST_REQUEST,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        address, port = listener.getsockname()[:2]
        address = _WILDCARDS.get(address, address)
        thread.start()
        try:
            yield f"http://{f'[{address}]' if ':' in address else address}:{port}/", thread
        finally:
            server.should_exit = True
            thread.join()


def _listen(host: str, port: int) -> socket.socket:
    require_range("port", port, 0, 65535)
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, proto=socket.IPPROTO_TCP)
    except (OSError, ValueError):
        raise UsageError(f"Cannot find the host {quoted(host)}. Try --host 127.0.0.1.") from None
    # Unless the protocol is named, asyncio leaves Nagle's delay on: 40 ms for every answer.
    family, kind, protocol, _, address = min(found, key=lambda each: each[0])
    listener = socket.socket(family, kind, protocol)
    try:
        if os.name == "posix":  # elsewhere this option would share a port that is in use
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        listener.listen()
    except OSError as error:
        listener.close()
        if error.errno == errno.EADDRINUSE:
            raise ResourceError(
                f"Port {port} is in use. Choose another with --port, or any free one with --port 0."
            ) from None
        raise ResourceError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. "
            "Choose another --host or --port."
        ) from None
    return listener
