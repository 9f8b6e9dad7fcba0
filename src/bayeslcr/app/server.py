"""Start the page, and remove every copy of the user's data when it stops."""

import importlib
import logging
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from flask import Flask, Response
from waitress import create_server

from bayeslcr.app import run_views, study_views, wording
from bayeslcr.app.guard import HEADERS, LOOPBACK, Guard
from bayeslcr.app.workspace import Workspace
from bayeslcr.cli.terminal import say
from bayeslcr.data.limits import MAX_UPLOAD_BYTES
from bayeslcr.data.text import printable
from bayeslcr.errors import InputError
from bayeslcr.files.scratch import scratch_in, sweep

_FORM_BYTES = 50_000_000  # of a form's fields, which are three for each column of the file


def make_application(workspace: Workspace) -> Flask:
    application = Flask("bayeslcr.app")
    application.config.update(
        WORKSPACE=workspace,
        MAX_CONTENT_LENGTH=MAX_UPLOAD_BYTES,
        MAX_FORM_MEMORY_SIZE=_FORM_BYTES,
    )
    application.jinja_options = {"trim_blocks": True, "lstrip_blocks": True, "finalize": _shown}
    application.jinja_env.globals.update(workspace=workspace, wording=wording)
    application.register_blueprint(study_views.views)
    application.register_blueprint(run_views.views)

    @application.after_request
    def protect(response: Response) -> Response:
        own_policy = response.headers.get("Content-Security-Policy")
        response.headers.update(HEADERS)
        if own_policy:
            response.headers["Content-Security-Policy"] = own_policy
        return response

    return application


def _shown(value: object) -> object:
    """Make the control characters in any text visible. Markup is left as it is."""
    return "\n".join(map(printable, value.split("\n"))) if type(value) is str else value


@contextmanager
def _private_folder() -> Iterator[Path]:
    """Yield a folder that only this user can read, and that holds all temporary files meanwhile.

    If the process is killed, the next start removes it.
    """
    shared = Path(tempfile.gettempdir())
    sweep(shared)
    with scratch_in(shared) as scratch:
        tempfile.tempdir = tempfile.mkdtemp(dir=scratch)
        try:
            yield Path(tempfile.tempdir)
        finally:
            tempfile.tempdir = None


def serve(data: Path | None, port: int, browser: bool) -> None:
    """Serve the page until the user stops it there, or with Ctrl-C."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    with _private_folder() as folder, Workspace(folder) as workspace:
        if data:
            with data.open("rb") as stream:
                workspace.add_file(data.name, stream)
        guard = Guard(make_application(workspace))
        try:
            server = create_server(
                guard,
                host=LOOPBACK,
                port=port,
                max_request_body_size=MAX_UPLOAD_BYTES,
                recv_bytes=2**20,
            )
        except OSError as error:
            raise InputError(
                f"Port {port} can't be used: {error.strerror}. Leave out --port."
            ) from error
        threading.Thread(target=server.run, daemon=True).start()
        origin = f"http://{LOOPBACK}:{server.effective_port}"
        say(f"The page is at {origin}/{guard.token}/")
        say(
            "Keep this window open. When you stop, with Ctrl-C, what you have not downloaded is "
            "gone."
        )
        if browser:
            address = f"{origin}/{guard.key}"
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        with suppress(KeyboardInterrupt):
            importlib.import_module("bayeslcr.app.preview")  # while the user picks a file
            while not workspace.stopping.wait(0.5):  # On Windows, Ctrl-C can't end a longer wait.
                pass
    say("Stopped. The page's copies of your data are removed.")
