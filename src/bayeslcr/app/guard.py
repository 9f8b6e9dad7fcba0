"""Admit only the user's own browser tab, and keep what it is shown from going anywhere else."""

import secrets
from collections.abc import Iterable
from typing import TYPE_CHECKING

from werkzeug import Request, Response
from werkzeug.utils import redirect

if TYPE_CHECKING:
    from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

LOOPBACK = "127.0.0.1"
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'self'; "
    "script-src 'self'; connect-src 'self'; frame-src 'self'; form-action 'self'; "
    "frame-ancestors 'self'; base-uri 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# A report has styles of its own, and may run no script.
REPORT_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'self'; "
    "sandbox allow-same-origin allow-modals"
)
_REFUSAL = "Open the address that bayeslcr app printed when it started."


class Guard:
    """Serve a WSGI application under a secret first part of the path, to this computer alone.

    The token is no cookie, as a browser sends those to every port of a host. The browser is started
    with a key that works once, since other users of the computer can read a program's arguments.
    """

    def __init__(self, application: "WSGIApplication") -> None:
        self._application = application
        self.token = secrets.token_urlsafe(24)
        self.key = secrets.token_urlsafe(24)

    def __call__(self, environ: "WSGIEnvironment", start: "StartResponse") -> Iterable[bytes]:
        request = Request(environ, shallow=True)
        host = request.headers.get("Host", "")
        is_local = host.partition(":")[0] in (LOOPBACK, "localhost")
        is_own = request.headers.get("Origin", f"http://{host}") == f"http://{host}"
        first, _, rest = environ["PATH_INFO"].removeprefix("/").partition("/")
        if is_local and is_own and _same(first, self.token):
            paths = {"SCRIPT_NAME": f"/{self.token}", "PATH_INFO": f"/{rest}"}
            return self._application(environ | paths, start)
        if is_local and is_own and _same(first, self.key):
            self.key = secrets.token_urlsafe(24)
            return redirect(f"/{self.token}/")(environ, start)
        return Response(_REFUSAL, 403, HEADERS)(environ, start)


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())
