"""Find what a request's address names."""

from collections.abc import Sequence
from typing import TypeVar

from flask import abort, current_app

from bayeslcr.app.workspace import DataFile, Workspace

T = TypeVar("T")


def workspace() -> Workspace:
    return current_app.config["WORKSPACE"]


def numbered(things: Sequence[T], number: int) -> T:
    """Return one of the things by its number from 1, or else end the request as not found."""
    return things[number - 1] if 0 < number <= len(things) else abort(404)


def data_file(number: int) -> DataFile:
    return numbered(workspace().files, number)
