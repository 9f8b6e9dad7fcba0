"""Where a command's results go. Earlier results are never replaced unless the user says so."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from bayeslcr.errors import InputError
from bayeslcr.files import check_writable

Force = Annotated[bool, Parameter(negative=(), help="Replace earlier results.")]

_MANIFEST = ".bayeslcr-files.json"


def claim_file(path: Path, force: bool, *inputs: Path) -> None:
    """Check, before any work, that one file may be written."""
    check_writable(path)
    if any(path.exists() and own.exists() and path.samefile(own) for own in inputs):
        raise InputError(f"{path} is an input of this command. Choose another --out.")
    if path.exists() and not force:
        raise InputError(
            f"{path} already exists. Choose another --out, or add --force to replace it."
        )


@dataclass(frozen=True)
class Folder:
    """A folder of results. Files in it that no command wrote are left alone."""

    path: Path

    @classmethod
    def claim(cls, path: Path, force: bool, names: tuple[str, ...], *inputs: Path) -> "Folder":
        """Check, before any work, that the files and folders ``names`` may be written in it."""
        check_writable(path / _MANIFEST)
        for name in (_MANIFEST, *names):
            own = path / name
            if not own.suffix:
                check_writable(own / "any")
            for file in own.rglob("*") if own.is_dir() and not own.suffix else [own]:
                if file.exists() and not force:
                    raise InputError(
                        f"{path} already holds results. Choose another --out, or add --force to "
                        "replace them."
                    )
                if file.is_file() or file == own:
                    claim_file(file, force, *inputs)
        return cls(path)

    @contextmanager
    def filling(self) -> Iterator[Path]:
        """A place to write in. Only when all is written does it replace the earlier results."""
        self.path.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=self.path) as name:
            yield (staging := Path(name))
            written = [
                own.relative_to(staging) for own in sorted(staging.rglob("*")) if own.is_file()
            ]
            stale = self._earlier() - set(written)
            for own in written:
                (self.path / own).parent.mkdir(parents=True, exist_ok=True)
                (staging / own).replace(self.path / own)
        for own in stale:
            (self.path / own).unlink()
        (self.path / _MANIFEST).write_text(json.dumps([own.as_posix() for own in written]))

    def _earlier(self) -> set[Path]:
        listed = []
        with suppress(OSError, ValueError):
            listed = json.loads((self.path / _MANIFEST).read_text())
        paths, root = map(Path, listed), self.path.resolve()
        return {
            own
            for own in paths
            if (root / own).is_file() and (root / own).resolve().is_relative_to(root)
        }
