"""The object that a fit returns."""

import os
import warnings
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from bayeslcr.api.running import running
from bayeslcr.errors import ConvergenceWarning
from bayeslcr.posterior.analysis.analysis import Analysis, shareable
from bayeslcr.posterior.partitions.summaries import CredibleBall
from bayeslcr.report.page import notebook_html, write_report
from bayeslcr.report.plots import Plots
from bayeslcr.report.results import result_tables, write_tables
from bayeslcr.report.summary import summary_text
from bayeslcr.sampling.budget import sweep_cap
from bayeslcr.sampling.problem import build_problem


class Fit(Analysis):
    """The result of :func:`bayeslcr.fit`. It never changes; methods that alter it return a new one.

    Classes are numbered from 1, largest first, and class 1 is the reference. Estimates have the
    columns ``mean``, ``sd``, ``lower`` and ``upper``, a 95% highest-density interval.
    """

    def summary(self) -> str:
        """The main results as one screen of plain text, the verdict on convergence first."""
        return summary_text(self)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return notebook_html(self)

    @property
    def plot(self) -> Plots:
        """Matplotlib figures, such as ``fit.plot.profiles(path="profiles.pdf")``."""
        return Plots(self)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML file.

        It has no ids, free text or local paths, and describes no group of fewer than five.
        """
        write_report(self, Path(path))

    def to_excel(self, path: str | os.PathLike[str], rows: bool = True) -> None:
        """Write every table to one xlsx workbook, after a sheet with the verdict and the methods.

        With ``rows=False`` it has no tables of single respondents, and withholds what the report
        does.
        """
        view = self if rows else shareable(self)
        write_tables(view, result_tables(view, rows), Path(path))

    def coclustering(self, rows: Sequence[Any] | None = None) -> pd.DataFrame:
        """The probability that each two rows share a class, for at most 10,000 rows.

        ``rows`` chooses some by their labels in the index of :attr:`membership`.
        """
        return self.clustering.coclustering(rows)

    def partition(self, method: str = "vi", classes: int | None = None) -> pd.Series:
        """One class for each input row, chosen for all rows together.

        It can have fewer classes than the fit, even just one, if membership is very uncertain.
        Each row's most probable class is a different thing: see :attr:`assigned`.

        Parameters
        ----------
        method
            ``"vi"`` minimises Wade and Ghahramani's lower bound on the posterior expected variation
            of information, as the paper does. ``"exact"`` minimises the expectation itself, which
            merges classes that overlap. ``"nearest"`` is the draw nearest to the co-clustering
            matrix.
        classes
            With ``"nearest"``, look only among the draws that have this many classes.
        """
        return self.clustering.partition(method, classes)

    def credible_ball(self, level: float = 0.95) -> CredibleBall:
        """The smallest ball in VI around :meth:`partition` that holds ``level`` of the draws."""
        return self.clustering.credible_ball(level)

    def to_arviz(self) -> Any:
        """The relabelled draws and the pointwise log likelihood, for ArviZ.

        It is an xarray ``DataTree``, or an ``InferenceData`` if ArviZ 0.x is installed. If the
        number of classes was inferred, class-wise draws are those at the tables' number. Read
        coefficients from the group ``adjusted``, in which every predictor is in the model.
        """
        from bayeslcr.storage.datatree import to_datatree

        return to_datatree(self)

    def save(self, path: str | os.PathLike[str], rows: bool = True) -> None:
        """Write one netCDF file, which :func:`bayeslcr.load` opens.

        With ``rows=False`` it holds nothing about single respondents, and withholds what the report
        does. It still has the tables and predicts, but has no membership or partitions and cannot
        be extended.
        """
        from bayeslcr.storage.results import save

        save(self, Path(path), rows)

    def extend(
        self, draws: int | None = None, *, executor: Executor | None = None, progress: bool = True
    ) -> Self:
        """A fit whose chains have gone on from where these stopped.

        Each gets ``draws`` more, or by default runs until converged or until the cap once more.
        The classes are numbered afresh, so names given by :meth:`relabel` are dropped.
        """
        run, specification = self.run, self.specification
        if draws is None:
            cap = sweep_cap(build_problem(self.dataset, specification), int(run.draws.total.max()))
            run = replace(run, goal=run.kept + max(1, run.kept // 2), cap=run.sweeps + cap)
            specification = replace(specification, draws=None)
        else:
            more = replace(specification, draws=draws).draws or 0
            run = replace(run, goal=run.kept + more, cap=0)
            specification = replace(specification, draws=run.goal)
        with running(executor, progress) as runner:
            finished = runner.sample(self.dataset, build_problem(self.dataset, specification), run)
        provenance = replace(self.provenance, extensions=(*self.provenance.extensions, draws))
        longer = replace(self, provenance=provenance, run=finished.run, convergence=finished.table)
        return replace(longer, names=None, reference=0, condition=None).warned()

    def warned(self) -> Self:
        """This fit, after a :class:`ConvergenceWarning` if it has not converged."""
        if not self.diagnostics.converged:
            warnings.warn(self.diagnostics.verdict, ConvergenceWarning, stacklevel=3)
        return self


def load(path: str | os.PathLike[str]) -> Fit:
    """Open a file written by :meth:`Fit.save`. No code is run from it."""
    from bayeslcr.storage import results

    return results.load(Fit, Path(path)).warned()
