"""The ``app`` command. ``bayeslcr --help`` imports this, so it must import nothing heavy."""

from importlib.util import find_spec
from pathlib import Path

from bayeslcr.errors import InputError


def app(data: Path | None = None, *, port: int = 0, browser: bool = True) -> None:
    """Open a page in your browser, to analyse a file without writing code.

    Parameters
    ----------
    data
        A file to start with.
    port
        The port on this computer. By default it is any free one.
    browser
        Open the browser. The address is printed too.
    """
    if not (find_spec("flask") and find_spec("waitress")):
        raise InputError(
            'The page needs Flask and Waitress. In the clone, run: pip install ".[app]"'
        )
    if not 0 <= port < 2**16:
        raise InputError(f"--port is a number from 0 to {2**16 - 1}, not {port}.")
    if data and not data.is_file():
        raise InputError(f"{data} is not a file. Check the path to the data file.")
    from bayeslcr.app.server import serve

    serve(data, port, browser)
