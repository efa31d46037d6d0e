"""Serves the page's files and its WebSocket, to a browser on this machine that knows the address."""

import logging
import secrets
import threading
from http import HTTPStatus
from pathlib import Path

from websockets.datastructures import Headers
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from streamd.console.settings import Settings
from streamd.console.visit import Visit
from streamd.errors import StreamdError

MOST_PAGES = 8

_LONGEST_MESSAGE = 1 << 13  # bytes
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Connection": "close",
}


class Site:
    """The token leads every path. A cookie would be sent to every other server on this host too."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._token, self._places = settings, secrets.token_urlsafe(24), threading.Semaphore(MOST_PAGES)
        self._files = {path.name: path for path in Path(__file__).with_name("page").iterdir()}
        self._files[""] = self._files["index.html"]
        logging.getLogger("websockets").setLevel(logging.CRITICAL)  # a stray connection is not worth a traceback
        try:
            self._server = serve(
                self._visit,
                "127.0.0.1",
                settings.port,
                process_request=self._answer,
                compression=None,
                max_size=_LONGEST_MESSAGE,
                server_header=None,
            )
        except (OSError, OverflowError) as error:
            raise StreamdError(
                f"Cannot serve the console on port {settings.port} ({error}). Give --console-port a free one."
            ) from error
        port = self._server.socket.getsockname()[1]
        self._hosts = [[f"127.0.0.1:{port}"], [f"localhost:{port}"]]
        self.address = f"http://127.0.0.1:{port}/{self._token}/"

    def serve(self) -> None:
        self._server.serve_forever()

    def _answer(self, connection: ServerConnection, request: Request) -> Response | None:
        """None lets the WebSocket open."""
        token, slash, name = request.path.partition("?")[0].removeprefix("/").partition("/")
        hosts, origins = request.headers.get_all("Host"), request.headers.get_all("Origin")
        own_origin = origins == [f"http://{host}" for host in hosts] or not (origins or name == "socket")
        known = secrets.compare_digest(token.encode(errors="replace"), self._token.encode())
        if not (hosts in self._hosts and own_origin and known and slash):
            return connection.respond(HTTPStatus.FORBIDDEN, "Open the whole address that streamd printed.\n")
        if name == "socket":
            return None
        if not (path := self._files.get(name)):
            return connection.respond(HTTPStatus.NOT_FOUND, "The console has no such page.\n")
        body = path.read_bytes()
        about = {"Content-Type": f"{_TYPES[path.suffix]}; charset=utf-8", "Content-Length": str(len(body))}
        return Response(HTTPStatus.OK, "OK", Headers(_HEADERS | about), body)

    def _visit(self, connection: ServerConnection) -> None:
        if not self._places.acquire(blocking=False):
            return connection.close(1013, f"{MOST_PAGES} pages are open already. Close one.")
        try:
            Visit(connection, self._settings).run()
        finally:
            self._places.release()
