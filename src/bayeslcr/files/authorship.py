"""Whether a file is as bayeslcr wrote it, so that replacing it loses nobody's work.

In a results folder the manifest's digest decides. Elsewhere the file's own content must show it.
"""

import csv
import hashlib
import json
import re
import zipfile
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from bayeslcr.files.manifest import Entries, digest

_HEADINGS = re.compile(
    r"classes,(\w+,)*log_likelihood,(\w+,)*adjusted_bic,(\w+,)*respondents"  # compare
    r"|id(,y\d+)+(,x\d+)*,true_class"  # simulate
    r"|.*,items_missing,total,above_cutoff"  # cshq --score-only
)
_SCORES = {"trait", "trait_sd", "outlier_probability"}  # which may end a table of predictions


def is_ours(folder: Path, name: str, entries: Entries) -> bool:
    """Whether the file ``name`` is bayeslcr's own, given the folder's manifest."""
    path = folder / name
    if path.is_symlink() or not path.is_file():
        return False
    if entries.get(name):
        return digest(path) == entries[name]
    if name in entries and path.suffix in (".csv", ".txt"):
        return True  # A listed table, which has no mark of its own.
    return any(_passes(test, path) for test in _TESTS)


def is_checkpoint(path: Path) -> bool:
    return path.is_file() and _passes(_is_checkpoint, path)


def _passes(test: Callable[[Path], bool], path: Path) -> bool:
    try:
        return test(path)
    except (ValueError, KeyError, TypeError, csv.Error, zipfile.BadZipFile):
        return False


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        if file.read(15) != b"<!DOCTYPE html>":
            return False
        page = file.read()
    return b"\n.bayeslcr {" in page and page.rstrip().endswith(b"</html>")


def _is_summary(path: Path) -> bool:
    return path.suffix == ".json" and "bayeslcr" in json.loads(path.read_bytes())["versions"]


def _is_workbook(path: Path) -> bool:
    """Ours open on the verdict, and lack the shared strings that a spreadsheet adds on saving."""
    with zipfile.ZipFile(path) as book:
        if "xl/sharedStrings.xml" in book.namelist():
            return False
        with book.open("xl/worksheets/sheet1.xml") as sheet:
            texts = re.findall(rb"<t>([^<]*)</t>", sheet.read(4096))
    return texts[:2] in ([b"topic", b"about"], [b"topic", b"NOT CONVERGED"])


def document_mark(parts: zipfile.ZipFile) -> bytes:
    """The comment of a Word file's archive. Any change to its parts outdates it."""
    sums = sorted((part.filename, part.CRC) for part in parts.infolist())
    return b"bayeslcr " + hashlib.sha256(repr(sums).encode()).hexdigest().encode()


def _is_document(path: Path) -> bool:
    with zipfile.ZipFile(path) as parts:
        return parts.comment == document_mark(parts)


def source_mark(source: bytes) -> bytes:
    """The line that ends a LaTeX file. Any change to the rest outdates it."""
    return b"% bayeslcr " + hashlib.sha256(source).hexdigest().encode() + b"\n"


def _is_source(path: Path) -> bool:
    if path.suffix.lower() != ".tex":
        return False
    content, size = path.read_bytes(), len(source_mark(b""))
    return content[-size:] == source_mark(content[:-size])


def _is_checkpoint(path: Path) -> bool:
    with zipfile.ZipFile(path) as arrays, arrays.open("header.npy") as header:
        return '{"key": '.encode("utf-32-le") in header.read(256)


def _is_table(path: Path) -> bool:
    """It has a command's headings, or is predictions: an id, then probabilities that sum to 1."""
    with path.open(encoding="utf-8", newline="") as file:
        headings, *rows = islice(csv.reader(file), 1000)
    if _HEADINGS.fullmatch(",".join(headings)):
        return True
    end = len(headings) - len(_SCORES.intersection(headings))
    sums = [sum(map(float, row[1:end])) for row in rows if any(row[1:])]
    return bool(sums) and all(abs(total - 1) < 1e-6 for total in sums)


def _is_fit(path: Path) -> bool:
    import h5py

    try:
        with h5py.File(path, "r") as file:
            return "bayeslcr" in file.attrs
    except OSError:
        return False


_TESTS = (
    _is_report,
    _is_summary,
    _is_workbook,
    _is_document,
    _is_source,
    _is_checkpoint,
    _is_table,
    _is_fit,
)
