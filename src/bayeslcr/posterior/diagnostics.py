"""Whether a run converged, in plain words."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeslcr.data.text import printable
from bayeslcr.model.specification import Specification
from bayeslcr.posterior.convergence import LEAST_ESS, MOST_ERROR, MOST_RHAT
from bayeslcr.sampling.run import Run


@dataclass(frozen=True, repr=False, eq=False)
class Diagnostics:
    """The verdict on a run.

    Attributes
    ----------
    table
        By quantity: ``rhat`` and ``ess`` (rank-normalised, bulk) for an estimate, or ``mcse`` for
        a probability, and whether that is ``ok``. Classes go by their numbers.
    """

    converged: bool
    verdict: str
    table: pd.DataFrame

    def __repr__(self) -> str:
        return self.verdict


def diagnose(
    table: pd.DataFrame, run: Run, specification: Specification, given: int | None
) -> Diagnostics:
    """Put the rule's table into words, with what to do next if it was not met."""
    chains, faults = len(run.draws), _faults(table)
    effort = f"{chains} chain{'s' * (chains > 1)} of {run.sweeps:,} sweeps"
    if not run.replicated:
        faults.append(
            "only one start of the search reached the best solution, so a better one may exist"
        )
    if specification.classes == "dp" and run.draws.occupied.max() == specification.most_classes:
        faults.append(
            f"the Dirichlet process reached the limit of {specification.most_classes} classes"
        )
    if faults:
        stop = f"{effort}, the cap" if run.cap and not table["ok"].all() else effort
        verdict = (
            f"NOT CONVERGED: do not report these results. After {stop}, {'; '.join(faults)}. "
            + _remedy(table, run, specification)
        )
        return Diagnostics(False, verdict, table)
    verdict = (
        f"Converged after {effort}: R-hat is at most {table['rhat'].max():.3f}, and the effective "
        f"sample size at least {table['ess'].min():,.0f}."
    )
    if table["mcse"].notna().any():
        verdict += (
            f" Monte Carlo error is at most {table['mcse'].max():.3f} on inclusion and count "
            "probabilities."
        )
    if run.restarts:
        verdict += (
            f" A chain was moved out of a far worse solution {run.restarts} "
            f"time{'s' * (run.restarts > 1)}."
        )
    if (
        given
        and not specification.fixed
        and given != np.bincount(run.draws.occupied.ravel()).argmax()
    ):
        verdict += (
            f" That covers class-wise results at the most probable count. Those for {given} "
            "classes "
            f"rest on {np.sum(run.draws.occupied == given):,} draws, and were not checked."
        )
    return Diagnostics(True, verdict, table)


def _faults(table: pd.DataFrame) -> list[str]:
    failed, faults = table[~table["ok"]], []
    if (failed["rhat"] > MOST_RHAT).any():
        name, worst = printable(failed["rhat"].idxmax()), failed["rhat"].max()
        faults.append(f"the chains disagree on {name} (R-hat {worst:.3f}, against {MOST_RHAT})")
    if (failed["ess"] < LEAST_ESS).any():
        name, worst = printable(failed["ess"].idxmin()), failed["ess"].min()
        faults.append(f"{name} has {int(worst)} effective draws (against {LEAST_ESS})")
    if (failed["mcse"] >= MOST_ERROR).any():
        name, worst = printable(failed["mcse"].idxmax()), failed["mcse"].max()
        faults.append(f"{name} has a Monte Carlo error of {worst:.3f} (against {MOST_ERROR})")
    return faults or ["there are too few draws to judge"] * bool(len(failed))


def _remedy(table: pd.DataFrame, run: Run, specification: Specification) -> str:
    longer = "run on with fit.extend() (bayeslcr extend)"
    if not run.cap:
        return f"Leave out draws= (--draws) to sample until converged, or {longer}."
    if not specification.fixed:
        counts = sorted({int(np.bincount(chain).argmax()) for chain in run.draws.occupied})
        unsettled = not table["ok"][table.index.str.startswith("class_count")].all()
        lead = (
            "The number of classes has not settled" if unsettled else "The classes have not settled"
        )
        return (
            f"{lead}: the chains favour {' or '.join(map(str, counts))}. To have a number chosen, "
            "leave out classes=, min_gain= and max_sweeps= (--classes, --min-gain, --max-sweeps); "
            f"or {longer}."
        )
    if not run.replicated or table["rhat"].max() > 1.1:
        return (
            "The data support several different solutions with this many classes. Fit fewer "
            "classes."
        )
    return f"Fit fewer classes, or {longer}."
