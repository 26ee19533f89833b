"""Static pages, and the WebSockets that carry all of their data.

A page holds nothing of worth, and there are no cookies. So another page in the same browser has only the sockets to
try, and a browser always tells a socket which page asks. A file, such as a report, is at an address that cannot be
guessed, and that only a socket tells.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from socket import SHUT_RDWR
from urllib.parse import quote

from aiohttp import WSCloseCode, WSMsgType, web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from cockpit_gaze.api.access import LOOPBACK, checked_host, is_token, new_token, read_token, tls_context
from cockpit_gaze.errors import GazeError


class Socket(web.WebSocketResponse):
    has_token = False  # which a page needs for pictures of the face


SocketHandler = Callable[[Socket, Mapping[str, str]], Awaitable[None]]

UNEXPECTED_MESSAGE = "The page sent something unexpected. Load it again."
MAX_SOCKETS = 64
MAX_MESSAGE_BYTES = 64_000
GREETING_WITHIN_S = 5.0
HEARTBEAT_S = 10.0
CLOSING_S = 0.02  # for the loop to notice
REFUSED = 4000  # closes a socket for good; the page shows the reason, and does not try again
WRONG_TOKEN = 4001
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
FILE_HEADERS = HEADERS | {
    "Content-Security-Policy": "default-src 'none'; img-src data:; media-src 'self'; style-src 'unsafe-inline';"
    " frame-ancestors 'none'; base-uri 'none'"
}

logging.getLogger("aiohttp.server").setLevel(logging.CRITICAL)  # it reports each malformed request as our fault
log = logging.getLogger(__name__)


class Site:
    """Serves the files in `pages` beside those in `static`, and a socket at /socket/NAME for each handler.

    With `credentials`, every page needs their token. Without, a `private` site needs the owner's `token`; any other
    lets every page in, and its socket tells whether it had that token.
    """

    def __init__(
        self,
        pages: Path,
        handlers: Mapping[str, SocketHandler],
        credentials: Path | None = None,
        token: str | None = None,
        private: bool = False,
    ) -> None:
        self._credentials, self._private = credentials, private or credentials is not None
        self._files: dict[str, Path] = {}
        self._token = read_token(credentials) if credentials else token
        self._sockets: set[Socket] = set()
        self._hosts: tuple[str, ...] = ()
        application = web.Application(middlewares=[self._guard])
        for path in (*Path(__file__).with_name("static").iterdir(), *pages.iterdir()):
            if path.suffix in TYPES:
                name = "" if path.name == "index.html" else path.name.removesuffix(".html")
                application.router.add_get(f"/{name}", partial(_page, path))
        for name, handler in handlers.items():
            application.router.add_get(f"/socket/{name}", partial(self._socket, handler))
        application.router.add_get("/file/{key}/{name}", self._file)
        application.on_shutdown.append(self._close_sockets)
        self._runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)

    async def start(self, port: int, host: str = LOOPBACK) -> str:
        """Returns the address of the first page. Port 0 takes a free one."""
        host = checked_host(host, protected=self._credentials is not None)
        self._hosts = (host.strip("[]"), "localhost")
        tls = tls_context(self._credentials) if self._credentials else None
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, self._hosts[0], port, ssl_context=tls).start()
        except OSError as error:
            await self.stop()
            raise GazeError(f"port {port} is in use or not allowed on {host}; choose another for the pages") from error
        return f"{'https' if tls else 'http'}://{host}:{self._runner.addresses[0][1]}/"

    async def stop(self) -> None:
        connections = self._runner.server.connections if self._runner.server else []
        sockets = [each.transport.get_extra_info("socket") for each in connections if each.transport]
        await self._runner.cleanup()
        for socket in filter(None, sockets):
            with suppress(OSError):
                socket.shutdown(SHUT_RDWR)  # TLS would wait for the browser to close its side
        await asyncio.sleep(CLOSING_S)

    def offer(self, path: Path) -> str:
        """The address at which this file is served from now on. Tell it only to a page that has the token."""
        self._files[key := new_token()] = path
        return f"file/{key}/{quote(path.name, errors='replace')}"

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # Whoever owns a name can point it at this machine, and their page would then count as one of ours.
        if self._credentials is None and request.url.host not in self._hosts:
            raise web.HTTPForbidden(text=f"Open this page at {self._hosts[0]}, not under a name.")
        if request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
            raise web.HTTPForbidden(text="Another page may not open this one. Type its address instead.")
        return await handler(request)

    async def _file(self, request: web.Request) -> web.FileResponse:
        if (path := self._files.get(request.match_info["key"])) is None:
            raise web.HTTPNotFound(text="This link has expired.")
        return web.FileResponse(path, headers=FILE_HEADERS)

    async def _socket(self, handler: SocketHandler, request: web.Request) -> Socket:
        if request.headers.get("Origin") != f"{request.scheme}://{request.host}":
            raise web.HTTPForbidden(text="Only this server's own pages may connect.")
        if len(self._sockets) >= MAX_SOCKETS:
            raise web.HTTPServiceUnavailable(text=f"The limit is {MAX_SOCKETS} open pages.")
        socket = Socket(max_msg_size=MAX_MESSAGE_BYTES, heartbeat=HEARTBEAT_S, compress=False, timeout=1)
        await socket.prepare(request)
        self._sockets.add(socket)
        try:
            if await self._admits(socket):
                await handler(socket, request.query)
            else:
                await socket.close(code=WRONG_TOKEN)
        except GazeError as error:
            await socket.close(code=REFUSED, message=str(error).encode()[:120].decode(errors="ignore").encode())
        except ValidationError:
            await socket.close(code=REFUSED, message=UNEXPECTED_MESSAGE.encode())
        except ConnectionError:
            pass  # the page was closed
        except Exception:
            log.exception("a page's socket failed")
        finally:
            self._sockets.discard(socket)
        return socket

    async def _admits(self, socket: Socket) -> bool:
        """A page's first message is the token, or empty."""
        with suppress(TimeoutError):
            greeting = await socket.receive(GREETING_WITHIN_S)
            if greeting.type is WSMsgType.TEXT:
                socket.has_token = self._token is not None and is_token(greeting.data, self._token)
                return socket.has_token or not self._private
        return False

    async def _close_sockets(self, _: web.Application) -> None:
        await asyncio.gather(*(each.close(code=WSCloseCode.GOING_AWAY, drain=False) for each in self._sockets))


async def _page(path: Path, _: web.Request) -> web.Response:
    return web.Response(body=path.read_bytes(), content_type=TYPES[path.suffix], charset="utf-8", headers=HEADERS)
