"""Writing a fit's results."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import bayeslcr
from bayeslcr.cli.output import Folder, Force, claim_file
from bayeslcr.cli.terminal import say

if TYPE_CHECKING:
    import pandas as pd

RESULTS = ("fit.nc", "report.html", "summary.json", "tables.xlsx", "tables", "stages")
MOST_WORKBOOK_ROWS = 10_000  # beyond which the tables of single rows are only written as CSV


def publish(
    result: "bayeslcr.Fit",
    folder: Folder,
    tables: "Mapping[str, pd.DataFrame] | None" = None,
    stages: "Mapping[str, bayeslcr.Fit] | None" = None,
) -> None:
    """Print a fit's summary and write its results, with any further tables and fits."""
    from bayeslcr.data.export import write_csv
    from bayeslcr.report.results import BY_ROW, result_tables, summary_json, write_tables

    with folder.filling() as place:
        result.save(place / "fit.nc")
        (place / "summary.json").write_text(summary_json(result))
        (place / "tables").mkdir()
        every = result_tables(result) | dict(tables or {})
        for name, table in every.items():
            write_csv(table, place / "tables" / f"{name}.csv")
        if (rows := result.provenance.rows) > MOST_WORKBOOK_ROWS:
            every = {
                name: own for name, own in every.items() if name not in BY_ROW and len(own) != rows
            }
        write_tables(result, every, place / "tables.xlsx")
        result.report(place / "report.html")
        if result.provenance.note:
            (place / "tables" / "00-NOTE.txt").write_text(result.provenance.note, "utf-8")
        if not result.diagnostics.converged:
            (place / "tables" / "00-NOT-CONVERGED.txt").write_text(
                result.diagnostics.verdict, "utf-8"
            )
        for name, stage in (stages or {}).items():
            stage.save(place / "stages" / f"{name}.nc")
    say(f"{result}\n\nResults are in {folder.path}. Start with report.html.")


def report(saved: Path, *, out: Path | None = None, force: Force = False) -> None:
    """Rebuild the report from a saved fit.

    Parameters
    ----------
    saved
        A fit.nc.
    out
        The HTML file to write. By default it is report.html, beside the fit.
    """
    out = out or saved.parent / "report.html"
    claim_file(out, force, saved)
    result = bayeslcr.load(saved)
    if not result.diagnostics.converged:
        say(result.diagnostics.verdict)
    result.report(out)
    say(f"Wrote {out}")
