"""The kinds of file that bayeslcr writes, and the extensions that each may have."""

from dataclasses import dataclass
from pathlib import Path

from bayeslcr.errors import InputError


@dataclass(frozen=True)
class Kind:
    """Some ``formats``, in words, and their extensions. The usual one of each comes first."""

    description: str
    extensions: tuple[str, ...]
    formats: int = 1

    def check(self, path: Path) -> None:
        """Refuse an extension that promises another format. A name with none promises nothing."""
        if path.suffix and path.suffix.lower() not in self.extensions:
            raise InputError(
                f"Cannot write {path}: {self.description}, and {path.suffix} is not supported. "
                f"End the name in {' or '.join(self.extensions[: self.formats])}."
            )


CSV = Kind("this table is written as CSV", (".csv", ".txt"))
FIT = Kind("a fit is saved as netCDF", (".nc", ".nc4", ".netcdf", ".h5", ".hdf5"))
REPORT = Kind("the report is written as HTML, Word or LaTeX", (".html", ".docx", ".tex", ".htm"), 3)
WORKBOOK = Kind("the tables are written as an Excel workbook", (".xlsx",))
