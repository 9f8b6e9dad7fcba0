"""The kinds of file that bayeslcr writes, and the extensions that each may have."""

from dataclasses import dataclass
from pathlib import Path

from bayeslcr.errors import InputError


@dataclass(frozen=True)
class Kind:
    """A format, in words, with its extensions. The usual one comes first."""

    description: str
    extensions: tuple[str, ...]

    def check(self, path: Path) -> None:
        """Refuse an extension that promises another format. A name with none promises nothing."""
        if path.suffix and path.suffix.lower() not in self.extensions:
            raise InputError(
                f"Cannot write {path}: {self.description}, and {path.suffix} is not supported. "
                f"End the name in {self.extensions[0]}."
            )


CSV = Kind("this table is written as CSV", (".csv", ".txt"))
FIT = Kind("a fit is saved as netCDF", (".nc", ".nc4", ".netcdf", ".h5", ".hdf5"))
REPORT = Kind("the report is written as HTML", (".html", ".htm"))
WORKBOOK = Kind("the tables are written as an Excel workbook", (".xlsx",))
