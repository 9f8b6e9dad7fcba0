"""Keeping an unfinished run on disk."""

import hashlib
import json
import time
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from bayeslcr import families
from bayeslcr.errors import InputError
from bayeslcr.files import check_writable, replacing
from bayeslcr.files.authorship import is_checkpoint
from bayeslcr.kernels.numerics.jit import fingerprint
from bayeslcr.sampling.problem import Problem
from bayeslcr.sampling.run import Run
from bayeslcr.storage.run_arrays import flatten, restore

_INTERVAL = 5.0  # seconds between writes, so a short run writes nothing


class Checkpoint:
    """A file that holds the latest state of one run, tied to its data, options and sampler."""

    def __init__(self, path: Path, problem: Problem) -> None:
        check_place(path)
        sampler = fingerprint(Path(families.__file__).parent)
        digest = hashlib.sha256(json.dumps([problem.specification.to_json(), sampler]).encode())
        rows = problem.rows
        # The single-precision layouts are left out, as they follow from the rest.
        plain = [part for part in rows if not isinstance(part, tuple)]
        nested = [*rows.dependence, *rows.copula, *rows.incomplete, *rows.panel]
        for part in (*plain, *nested, *problem.prior):
            digest.update(np.ascontiguousarray(part).ravel().view(np.uint8).data)
        self.path = path
        self._key = digest.hexdigest()
        self._unwritten: Run | None = None
        self._due = time.monotonic() + _INTERVAL
        self._warned = False

    def offer(self, run: Run) -> None:
        """Take note of a state, and write it if the last write was long enough ago."""
        self._unwritten = run
        if (started := time.monotonic()) >= self._due:
            self.write()
            self._due = time.monotonic() + max(_INTERVAL, 20 * (time.monotonic() - started))

    def write(self) -> None:
        """Write the latest state, unless that is on disk already. A failure stops no run."""
        if self._unwritten is None:
            return
        values, arrays = flatten(self._unwritten)
        header = np.array(json.dumps({"key": self._key, "run": values}))
        try:
            with replacing(self.path) as temporary, temporary.open("wb") as file:
                np.savez(file, allow_pickle=False, header=header, **arrays)
        except InputError as error:
            if not self._warned:
                warnings.warn(f"{error} The run goes on without a fresh checkpoint.", stacklevel=2)
            self._warned = True
        else:
            self._unwritten = None

    def read(self) -> Run:
        """Read the run, and refuse one that was made with other data, options or kernels."""
        try:
            with self.path.open("rb") as file, np.load(file, allow_pickle=False) as content:
                arrays = dict(content)
            header = json.loads(arrays.pop("header").item())
            key = header["key"]
            run = restore(header["run"], arrays)
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise _damaged(self.path) from error
        if key != self._key:
            raise InputError(
                f"The checkpoint {self.path} belongs to a run with other data, options or version. "
                "Repeat that run's options exactly, or delete it to start again."
            )
        return run


def check_place(path: Path) -> None:
    """Refuse a place that can't be written, or that holds a file of any other kind."""
    if path.is_file() and not is_checkpoint(path):
        raise _damaged(path)
    check_writable(path)


def discard(path: Path) -> None:
    """Delete a checkpoint, but no other file that has its name."""
    if is_checkpoint(path):
        with suppress(OSError):
            path.unlink()


def _damaged(path: Path) -> InputError:
    return InputError(
        f"{path} is damaged, or is not a checkpoint, so it is left as it is. Move it away, or "
        "choose another place."
    )
