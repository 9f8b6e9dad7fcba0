"""A fit's plots. Matplotlib is imported when the first is drawn."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bayeslcr.data.options.names import Selection
from bayeslcr.posterior.analysis.analysis import Analysis
from bayeslcr.report.selection import MOST_ITEMS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bayeslcr.report.plots.ridgelines import Truth

File = str | os.PathLike[str] | None


@dataclass(frozen=True, repr=False)
class Plots:
    """Each method returns a Matplotlib figure, and saves it if given a .svg, .pdf or .png ``path``.

    ``items`` and ``terms`` are names or glob patterns. Without them, a plot shows the ``most``
    telling ones and says how many it left out.
    """

    _analysis: Analysis

    def __repr__(self) -> str:
        return f"Plots: {', '.join(name for name in vars(Plots) if not name.startswith('_'))}"

    def profiles(self, items: Selection = None, *, path: File = None) -> "Figure":
        """Each class's answer probabilities and means of measured items, with 95% intervals."""
        from bayeslcr.report.plots.answers import profiles

        return self._draw(profiles, path, items)

    def mosaic(
        self, items: Selection = None, *, most: int = MOST_ITEMS, path: File = None
    ) -> "Figure":
        """For each item, tiles whose areas are the joint probabilities of class and answer.

        A measured item is cut into a few bands.
        """
        from bayeslcr.report.plots.answers import mosaic

        return self._draw(mosaic, path, items, most)

    def coefficients(
        self,
        terms: Selection = None,
        *,
        selected: bool = False,
        truth: "Truth" = None,
        most: int = 12,
        path: File = None,
    ) -> "Figure":
        """Ridgelines of the log odds against the reference class, with 95% HDIs.

        They are adjusted for every predictor. With ``selected`` they are instead those of
        ``selected_coefficients``, as in the paper's Figure 4.

        ``truth`` has values to mark, in this fit's classes and against its reference class: a dict
        or Series by (class, term), or a frame of classes by terms.
        """
        from bayeslcr.report.plots.ridgelines import coefficients

        return self._draw(coefficients, path, terms, truth, most, selected)

    def inclusion(self, of: str = "both", *, path: File = None) -> "Figure":
        """The inclusion probabilities of ``"items"``, ``"predictors"`` or ``"both"``."""
        from bayeslcr.report.plots.structure import inclusion

        return self._draw(inclusion, path, of)

    def class_count(self, *, path: File = None) -> "Figure":
        """The number of occupied classes, against its prior if it was inferred.

        Where the number has no probabilities, this is :meth:`class_choice`.
        """
        from bayeslcr.report.plots.structure import class_count

        if self._analysis.class_count.empty:
            return self.class_choice(path=path)
        return self._draw(class_count, path)

    def class_choice(self, *, path: File = None) -> "Figure":
        """What each further class adds, and how the classes split as their number grows."""
        from bayeslcr.report.plots.choice import class_choice

        return self._draw(class_choice, path)

    def coclustering(self, *, path: File = None) -> "Figure":
        """How often each two of at most 300 respondents share a class. None is labelled.

        In the report, each line is the mean of at least five.
        """
        from bayeslcr.report.plots.structure import coclustering

        return self._draw(coclustering, path)

    def probability(self, predictor: str | None = None, *, path: File = None) -> "Figure":
        """Each class's probability against a predictor, by default the one that matters most."""
        from bayeslcr.report.plots.effects import probability

        return self._draw(probability, path, predictor)

    def subscales(self, *, assigned: bool | None = None, path: File = None) -> "Figure":
        """Each class's expected subscale scores, from 0 to 1, with 95% intervals.

        With ``assigned``, it shows the plain means of those in each class instead. That is the
        default for a CSHQ fit with ``describe_by="partition"``, and is then the paper's Figure 3.
        """
        from bayeslcr.report.plots.effects import subscales

        return self._draw(subscales, path, assigned)

    def total_score(self, *, path: File = None) -> "Figure":
        """The total score's distribution, against that in data simulated from the fit."""
        from bayeslcr.report.plots.effects import total_score

        return self._draw(total_score, path)

    def traces(self, terms: Selection = None, *, most: int = 3, path: File = None) -> "Figure":
        """Each chain's class count, log-likelihood, shares and coefficients, as they apply."""
        from bayeslcr.report.plots.chains import traces

        return self._draw(traces, path, terms, most)

    def _draw(self, plot: "Callable[..., Figure]", path: File, *arguments: Any) -> "Figure":
        from bayeslcr.report.plots.sheet import save, styled

        with styled():
            figure = plot(self._analysis, *arguments)
        if path is not None:
            save(figure, path)
        return figure
