"""How a command ends if its output rests on a fit that did not converge."""

from typing import TYPE_CHECKING

from bayeslcr.cli.terminal import wrapped
from bayeslcr.errors import NotConvergedError

if TYPE_CHECKING:
    import pandas as pd

    import bayeslcr


def conclude(*failures: str) -> None:
    """End a command, with status 3 if any of these verdicts is not blank."""
    if verdicts := [wrapped(verdict) for verdict in failures if verdict]:
        raise NotConvergedError("\n".join(verdicts))


def fit_failure(result: "bayeslcr.Fit") -> str:
    """Return the verdict of a fit that did not converge, or else nothing.

    It ends the printed summary, so it too is taken from the shareable view.
    """
    from bayeslcr.posterior.analysis.analysis import shareable

    return "" if result.diagnostics.converged else shareable(result.posterior).diagnostics.verdict


def stage_failure(workflow: "bayeslcr.TwoStage") -> str:
    failed = [name for name, fit in workflow.fits.items() if not fit.diagnostics.converged]
    if not failed:
        return ""
    return (
        f"NOT CONVERGED in the two-stage workflow: do not report these fits: {', '.join(failed)}. "
        "Each is saved in stages/, and bayeslcr extend runs one for longer."
    )


def comparison_failure(table: "pd.DataFrame | None") -> str:
    if table is None:
        return ""
    from bayeslcr.posterior.comparison.verdict import row_names

    parts = []
    if len(failed := row_names(table)[~table["converged"]]):
        numbers = ", ".join(map(str, failed))
        parts.append(f"with {numbers} classes, do not report loo, entropy or smallest_class")
    if "probability_converged" in table and not table["probability_converged"].all():
        parts.append("do not report the probability of any number of classes")
    return f"NOT CONVERGED in the comparison: {'; '.join(parts)}." if parts else ""
