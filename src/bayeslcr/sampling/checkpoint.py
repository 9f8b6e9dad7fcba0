"""Keeping an unfinished run on disk."""

import hashlib
import json
import time
import zipfile
from pathlib import Path

import numpy as np

from bayeslcr.errors import InputError
from bayeslcr.files import check_writable, replacing
from bayeslcr.kernels.jit import SOURCES
from bayeslcr.sampling.problem import Problem
from bayeslcr.sampling.run import Run

_INTERVAL = 5.0  # seconds between writes, so a short run writes nothing


class Checkpoint:
    """A file that holds the latest state of one run, tied to its data, options and sampler."""

    def __init__(self, path: Path, problem: Problem) -> None:
        check_writable(path)
        digest = hashlib.sha256(json.dumps([problem.specification.to_json(), SOURCES]).encode())
        for array in (
            problem.rows.answers,
            problem.rows.design,
            problem.rows.weights,
            problem.rows.heads,
        ):
            digest.update(array.data)
        self.path, self._key = path, digest.hexdigest()
        self._unwritten: Run | None = None
        self._due = time.monotonic() + _INTERVAL

    def offer(self, run: Run) -> None:
        """Take note of a state, and write it if the last write was long enough ago."""
        self._unwritten = run
        if (started := time.monotonic()) >= self._due:
            self.write()
            self._due = time.monotonic() + max(_INTERVAL, 20 * (time.monotonic() - started))

    def write(self) -> None:
        """Write the latest state, unless that is on disk already."""
        if self._unwritten is not None:
            values, arrays = self._unwritten.flatten()
            header = np.array(json.dumps({"key": self._key, "run": values}))
            with replacing(self.path) as temporary, temporary.open("wb") as file:
                np.savez(file, allow_pickle=False, header=header, **arrays)
            self._unwritten = None

    def read(self) -> Run:
        try:
            with self.path.open("rb") as file, np.load(file, allow_pickle=False) as content:
                arrays = dict(content)
            header = json.loads(arrays.pop("header").item())
            key, run = header["key"], Run.restore(header["run"], arrays)
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(
                f"The checkpoint {self.path} is damaged. Delete it to start the run again."
            ) from error
        if key != self._key:
            raise InputError(
                f"The checkpoint {self.path} belongs to a run with other data, options or version. "
                "Repeat that run's options exactly, or delete it to start again."
            )
        return run
