"""Unpack a compressed file, but never past a limit on its size."""

import bz2
import gzip
import lzma
import re
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import IO, Any

from bayeslcr.data.limits import MAX_UNPACKED_BYTES, check_limit
from bayeslcr.data.options import shell
from bayeslcr.data.options.doubts import Doubt, Doubtful
from bayeslcr.data.options.request import Remedy
from bayeslcr.data.text import fold, listed, quoted
from bayeslcr.errors import InputError

ARCHIVES = (".zip", ".gz", ".bz2", ".xz")

_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_VISIBLE_FILE = re.compile(r"(^|/)[^./][^/]*$")
_BLOCK = 2**22


def unpack(path: Path, folder: Path, member: str | int | None, data: Collection[str]) -> Path:
    """Write the file inside an archive into the ``folder``, and give its path.

    Of several files in a zip, it is the named ``member``, or the one with a suffix of ``data``.
    """
    if path.suffix.lower() != ".zip":
        with opened(path) as source:
            return copy_within_limit(source, folder / path.stem, MAX_UNPACKED_BYTES)
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if _VISIBLE_FILE.search(name)]
        tables = [name for name in names if Path(name).suffix.lower() in data]
        name = one_of(tables or names, member, "files in the archive")
        _check_size(archive.getinfo(name).file_size, MAX_UNPACKED_BYTES)
        with archive.open(name) as source:
            target = folder / f"data{Path(name).suffix}"
            return copy_within_limit(source, target, MAX_UNPACKED_BYTES)


def opened(path: Path) -> IO[bytes]:
    """The file's bytes, decompressed as they are read if it is in gzip, bzip2 or xz."""
    with path.open("rb") as file:
        start = file.read(8)
    opener = next((opener for magic, opener in _OPENERS.items() if start.startswith(magic)), open)
    return opener(path, "rb")


def copy_within_limit(source: IO[bytes], target: Path, limit: int) -> Path:
    with target.open("wb") as file:
        while block := source.read(_BLOCK):
            file.write(block)
            _check_size(file.tell(), limit)
    return target


def one_of(names: list[str], wanted: str | int | None, what: str) -> str:
    """The only name, or the one that the user chose in ``sheet``."""
    chosen = [name for name in names if wanted is None or fold(name) == fold(wanted)]
    if not names:
        raise InputError(f"There are no {what}. Save the data as one table, such as a CSV file.")
    if len(chosen) != 1:
        raise which_sheet(f"The {what} are {listed(names)}.", names, names[0])
    return chosen[0]


def which_sheet(finding: str, names: list[str], example: str) -> Doubtful:
    """Return the error that asks which of these sheets, files or data frames is the data."""
    advice = f"Choose one, as in sheet={quoted(example)} ({shell.option('sheet', example)})."
    others = tuple(Remedy("sheet", name, meaning=f"Read {quoted(name)}") for name in names)
    return Doubtful([Doubt(f"{finding} {advice}", others=others)])


def _check_size(size: int, limit: int) -> None:
    remedy = "Save only the rows and columns that you need."
    check_limit(size / 1e6, limit // 10**6, "MB or more in the file, once unpacked", remedy)
