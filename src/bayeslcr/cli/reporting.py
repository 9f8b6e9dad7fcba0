"""Writing a fit's results."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import bayeslcr
from bayeslcr.cli.output import Folder
from bayeslcr.cli.terminal import say

if TYPE_CHECKING:
    import pandas as pd

RESULTS = ("fit.nc", "summary.json", "tables", "stages")


def publish(
    result: "bayeslcr.Fit",
    folder: Folder,
    tables: "Mapping[str, pd.DataFrame] | None" = None,
    stages: "Mapping[str, bayeslcr.Fit] | None" = None,
) -> None:
    """Print a fit's summary and write its results, with any further tables and fits."""
    from bayeslcr.data.export import write_csv
    from bayeslcr.report.results import result_tables, summary_json

    with folder.filling() as place:
        result.save(place / "fit.nc")
        (place / "summary.json").write_text(summary_json(result))
        (place / "tables").mkdir()
        for name, table in (result_tables(result) | dict(tables or {})).items():
            write_csv(table, place / "tables" / f"{name}.csv")
        if not result.diagnostics.converged:
            (place / "tables" / "00-NOT-CONVERGED.txt").write_text(
                result.diagnostics.verdict, "utf-8"
            )
        for name, stage in (stages or {}).items():
            stage.save(place / "stages" / f"{name}.nc")
    say(f"{result}\n\nResults are in {folder.path}")
