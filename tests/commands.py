"""Read data as a typed command would, without sampling."""

import shlex

import pytest

from bayeslcr.cli import app
from bayeslcr.data.dataset import prepare
from bayeslcr.errors import InputError


def prepared(command):
    """The data that a ``bayeslcr fit`` command reads, given as a line or as its words."""
    words = shlex.split(command) if isinstance(command, str) else command
    assert words[:2] == ["bayeslcr", "fit"]
    given = app.parse_args(words[1:], exit_on_error=False)[1].arguments
    options = given["reading"].arguments() if "reading" in given else {}
    chosen = {name: given.get(name) for name in ("items", "predictors", "outcomes")}
    return prepare(given["data"], **chosen, **options)


def stop_of(command):
    """The message at which a command stops, and the remedy in it."""
    with pytest.raises(InputError) as stop:
        prepared(command)
    lines = str(stop.value).splitlines()
    assert lines[-4].endswith("add this to the command:"), stop.value
    return str(stop.value), lines[-3]


def remedied(command):
    """The data that a command reads once the remedy of its stop is added to it."""
    return prepared(command + stop_of(command)[1])
