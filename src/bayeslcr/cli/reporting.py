"""Writing a fit's results."""

import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import bayeslcr
from bayeslcr.cli.output import Folder, SetAsideError
from bayeslcr.cli.terminal import say
from bayeslcr.data.options.codes import Codes
from bayeslcr.errors import InputError
from bayeslcr.files.failures import cannot_write, system_error

if TYPE_CHECKING:
    import pandas as pd

REPORTS = ("report.html", "report.docx")
# What every fit writes, and so what is checked before it starts. The rest is checked at the end.
RESULTS = (
    "fit.nc",
    *REPORTS,
    "summary.json",
    "tables.xlsx",
    "tables/shares.csv",
    "tables/profiles.csv",
    "tables/coefficients.csv",
    "tables/membership.csv",
)
MOST_WORKBOOK_ROWS = 10_000  # beyond which the tables of single rows are only written as CSV


def publish(
    result: "bayeslcr.Fit",
    folder: Folder,
    tables: "Mapping[str, pd.DataFrame] | None" = None,
    stages: "Mapping[str, bayeslcr.Fit] | None" = None,
    preface: str = "",
    combine: Codes = None,
) -> None:
    """Write a fit's results, with any further tables and fits, and print its summary.

    Nothing is printed until the fit is safe, as printing can fail too.
    """
    fits = {"fit.nc": result}
    fits |= {f"stages/{name}.nc": stage for name, stage in (stages or {}).items()}
    try:
        with folder.filling() as place:
            _save(fits, place)
            _write_results(result, tables or {}, place, combine)
    except SetAsideError:
        say(f"{preface}{result}\n")
        raise
    except Exception as error:
        fate = f"Nothing was replaced. {_rescue(fits, folder)}"
        with suppress(OSError):
            say(f"{preface}{result}\n")
        if cause := system_error(error):
            raise InputError(f"{cannot_write(folder.path, cause)}\n{fate}") from error
        say(fate, sys.stderr)
        raise
    say(f"{preface}{result}\n\nResults are in {folder.path}. Start with report.html.")


def _save(fits: "Mapping[str, bayeslcr.Fit]", place: Path) -> None:
    for name, fit in fits.items():
        fit.save(place / name)


def _write_results(
    result: "bayeslcr.Fit", tables: "Mapping[str, pd.DataFrame]", place: Path, combine: Codes
) -> None:
    from bayeslcr.data.export import write_csv
    from bayeslcr.report.results import BY_ROW, result_tables, summary_json, write_tables

    (place / "summary.json").write_text(summary_json(result.posterior), "utf-8")
    (place / "tables").mkdir()
    every = result_tables(result.posterior) | dict(tables)
    if combine:
        every["combined"] = result.combined(combine)
    for name, table in every.items():
        write_csv(table, place / "tables" / f"{name}.csv")
    rows = result.provenance.rows * max(len(result.posterior.codebook.waves.names), 1)
    if rows > MOST_WORKBOOK_ROWS:
        every = {
            name: table
            for name, table in every.items()
            if name not in BY_ROW and len(table) != rows
        }
    write_tables(result.posterior, every, place / "tables.xlsx")
    for name in REPORTS:
        result.report(place / name, combine=combine)
    if result.provenance.note:
        (place / "tables" / "00-NOTE.txt").write_text(result.provenance.note, "utf-8")
    if not result.diagnostics.converged:
        (place / "tables" / "00-NOT-CONVERGED.txt").write_text(result.diagnostics.verdict, "utf-8")


def _rescue(fits: "Mapping[str, bayeslcr.Fit]", folder: Folder) -> str:
    """Save the fits alone wherever they will go, and say what became of them."""
    for place in _fallback_folders(folder):
        try:
            _save(fits, place)
        except (InputError, MemoryError):
            shutil.rmtree(place, ignore_errors=True)
            continue
        return (
            f"The finished fit is saved as {place / 'fit.nc'}, which holds respondents' data. "
            "bayeslcr report makes its report, and bayeslcr.load gives its tables."
        )
    return (
        "The fit could not be saved anywhere. Run the command again; if there is a checkpoint.npz, "
        "add --resume to skip the sampling."
    )


def _fallback_folders(folder: Folder) -> Iterator[Path]:
    """Yield a new folder among the results, and then a private one among the temporary files."""
    with suppress(OSError):
        spare = folder.spare()
        spare.mkdir()
        yield spare
    with suppress(OSError):
        private = Path(tempfile.gettempdir()) / f"bayeslcr-fit-{secrets.token_hex(4)}"
        private.mkdir(mode=0o777 if sys.platform == "win32" else 0o700)  # Windows has one a user.
        yield private
