"""A fit's plots. Matplotlib is imported when the first is drawn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

from bayeslcr.data.options.codes import Codes
from bayeslcr.data.options.declaring import check_names
from bayeslcr.data.options.names import Selection
from bayeslcr.errors import InputError
from bayeslcr.posterior.analysis.analysis import Analysis
from bayeslcr.report.plots.look import Look, PlotOptions
from bayeslcr.report.selection import MOST_ITEMS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bayeslcr.report.plots.ridgelines import Truth


@dataclass(frozen=True, repr=False)
class Plots:
    """Each method returns a Matplotlib figure.

    ``items`` and ``terms`` are names or glob patterns. Without them, a plot shows the ``most``
    distinctive ones and says how many it left out. Every plot also takes these.

    Parameters
    ----------
    path
        A .pdf, .svg, .eps, .png or .tiff file to save it in.
    size
        Its width, or (width, height), in inches.
    ax
        Your own Matplotlib axes. The plot, with its labels and key, takes their place.
    title, caption
        False leaves that out. The title may be a text of your own.
    """

    _analysis: Analysis
    _credit: bool = True

    def __repr__(self) -> str:
        return f"Plots: {', '.join(name for name in vars(Plots) if not name.startswith('_'))}"

    def lines(
        self, items: Selection = None, *, answers: Codes = None, **look: Unpack[PlotOptions]
    ) -> "Figure":
        """The items along the axis, and a line for each class, with 95% intervals.

        A line is the mean answer, or for items with two answers the probability of the second.
        With ``answers``, as in ``Fit.combined``, it is the probability of giving any of them.
        """
        from bayeslcr.report.plots.lines import lines

        return self._draw_profiles(lines, look, items, answers)

    def heat_map(
        self, items: Selection = None, *, answers: Codes = None, **look: Unpack[PlotOptions]
    ) -> "Figure":
        """The items down and the classes across, each tile with a mean or a probability.

        It suits more items than :meth:`lines` does, and takes the same ``answers``.
        """
        from bayeslcr.report.plots.heat_map import heat_map

        return self._draw_profiles(heat_map, look, items, answers)

    def profiles(self, items: Selection = None, **look: Unpack[PlotOptions]) -> "Figure":
        """Each class's answer probabilities and means of measured items, with 95% intervals."""
        from bayeslcr.report.plots.answers import profiles

        return self._draw_profiles(profiles, look, items)

    def mosaic(
        self, items: Selection = None, *, most: int = MOST_ITEMS, **look: Unpack[PlotOptions]
    ) -> "Figure":
        """For each item, tiles whose areas are the joint probabilities of class and answer.

        A measured item is cut into a few bands.
        """
        from bayeslcr.report.plots.answers import mosaic

        return self._draw_profiles(mosaic, look, items, most)

    def odds_ratios(
        self, terms: Selection = None, *, most: int = 20, **look: Unpack[PlotOptions]
    ) -> "Figure":
        """A forest plot of ``Fit.odds_ratios``."""
        from bayeslcr.report.plots.forest import odds_ratios

        return self._draw(odds_ratios, look, terms, most)

    def coefficients(
        self,
        terms: Selection = None,
        *,
        selected: bool = False,
        truth: "Truth" = None,
        most: int = 12,
        **look: Unpack[PlotOptions],
    ) -> "Figure":
        """Ridgelines of the log odds against the reference class, with 95% HDIs.

        They are adjusted for every predictor. With ``selected`` they are instead those of
        ``selected_coefficients``, as in the paper's Figure 4.

        ``truth`` has values to mark, in this fit's classes and against its reference class: a dict
        or Series by (class, term), or a frame of classes by terms.
        """
        from bayeslcr.report.plots.ridgelines import coefficients

        return self._draw(coefficients, look, terms, truth, most, selected)

    def inclusion(self, of: str = "both", **look: Unpack[PlotOptions]) -> "Figure":
        """The inclusion probabilities of ``"items"``, ``"predictors"`` or ``"both"``."""
        from bayeslcr.report.plots.structure import inclusion

        return self._draw(inclusion, look, of)

    def class_count(self, **look: Unpack[PlotOptions]) -> "Figure":
        """The number of occupied classes, against its prior if it was inferred.

        Where the number has no probabilities, this is :meth:`class_choice`.
        """
        from bayeslcr.report.plots.structure import class_count

        if self._analysis.class_count.empty:
            return self.class_choice(**look)
        return self._draw(class_count, look)

    def class_choice(self, **look: Unpack[PlotOptions]) -> "Figure":
        """What each further class adds, and how the classes split as their number grows."""
        from bayeslcr.report.plots.choice import class_choice

        return self._draw(class_choice, look)

    def coclustering(self, **look: Unpack[PlotOptions]) -> "Figure":
        """How often each two of at most 300 respondents share a class. None is labelled.

        In the report, each line is the mean of at least five.
        """
        from bayeslcr.report.plots.structure import coclustering

        return self._draw(coclustering, look)

    def probability(self, predictor: str | None = None, **look: Unpack[PlotOptions]) -> "Figure":
        """Each class's probability against a predictor, by default the one that matters most."""
        from bayeslcr.report.plots.effects import probability

        return self._draw(probability, look, predictor)

    def transitions(self, **look: Unpack[PlotOptions]) -> "Figure":
        """A flow diagram of a panel study: the classes' shares at each wave, and the moves."""
        from bayeslcr.report.plots.flows import transitions

        return self._draw(transitions, look)

    def trajectories(
        self, items: Selection = None, *, individuals: bool = False, **look: Unpack[PlotOptions]
    ) -> "Figure":
        """Each class's mean curves with 95% bands, beside ``Fit.observed_trajectories``.

        With ``individuals`` it adds the lines of up to 150 people, and is then not for sharing.
        """
        from bayeslcr.report.plots.trajectories import trajectories

        return self._draw(trajectories, look, items, individuals)

    def groups(self, **look: Unpack[PlotOptions]) -> "Figure":
        """``Fit.group_shares``: a bar for each class of groups, divided by its members' classes."""
        from bayeslcr.report.plots.groups import groups

        return self._draw(groups, look)

    def survival(self, **look: Unpack[PlotOptions]) -> "Figure":
        """``Fit.survival_curves``, with 95% intervals and the expected numbers at risk."""
        from bayeslcr.report.plots.survival import survival

        return self._draw(survival, look)

    def subscales(self, *, assigned: bool | None = None, **look: Unpack[PlotOptions]) -> "Figure":
        """Each class's expected subscale scores, from 0 to 1, with 95% intervals.

        With ``assigned``, it shows the plain means of those in each class instead. That is the
        default for a CSHQ fit with ``describe_by="partition"``, and is then the paper's Figure 3.
        """
        from bayeslcr.report.plots.effects import subscales

        return self._draw(subscales, look, assigned)

    def total_score(self, **look: Unpack[PlotOptions]) -> "Figure":
        """The total score's distribution, against that in data simulated from the fit."""
        from bayeslcr.report.plots.effects import total_score

        return self._draw(total_score, look)

    def traces(
        self, terms: Selection = None, *, most: int = 3, **look: Unpack[PlotOptions]
    ) -> "Figure":
        """Each chain's class count, log-likelihood, shares and coefficients, as they apply."""
        from bayeslcr.report.plots.chains import traces

        return self._draw(traces, look, terms, most)

    def _draw_profiles(
        self, plot: "Callable[..., Figure]", options: PlotOptions, *arguments: Any
    ) -> "Figure":
        if self._analysis.codebook.growth:
            raise InputError(
                "These classes have curves in place of profiles. Use plot.trajectories()."
            )
        return self._draw(plot, options, *arguments)

    def _draw(
        self, plot: "Callable[..., Figure]", options: PlotOptions, *arguments: Any
    ) -> "Figure":
        from bayeslcr.report.plots.saving import save, styled

        check_names(options, PlotOptions.__annotations__)
        given: dict[str, Any] = dict(options)
        path, look = given.pop("path", None), Look(**given, credit=self._credit)
        if look.ax and (figure := look.ax.get_figure(root=True)) and figure.get_layout_engine():
            figure.draw_without_rendering()  # The layout gives the axes their size.
        with styled():
            figure = plot(self._analysis, look, *arguments)
        if path is not None:
            save(figure, path)
        return figure
