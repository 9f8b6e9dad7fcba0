"""The part of a class's gain in log likelihood that only fits the dependence of two items.

Two items that nearly repeat each other make a further class fit better, although no group of
respondents stands behind it: a class that shows in just two items cannot be told from their local
dependence. A pair's bivariate residual is the log likelihood that a saturated two-way table would
gain over the table that the model implies. That is half the likelihood-ratio statistic:

    R = sum over the two items' answers of observed * log(observed / expected).

A missing class that shows in three items or more raises R for all the pairs among them. So a pair
is isolated if its R is several times that of any other pair with either of its items, and then a
fall in its R is put down to the pair and not to the class. A measured item's answers are bands
of its values.
"""

import numpy as np
from scipy.special import xlogy

from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.model.dependence.expanded_mixture import ExpandedMixture
from bayeslcr.model.indicator_coding import IndicatorCoding
from bayeslcr.model.measured import band_of, band_probabilities
from bayeslcr.sampling.layout import values_of
from bayeslcr.sampling.search.objective import Mode, Objective

_MOST_ANSWERS = 1500  # among more, no one pair can matter
_ISOLATION_RATIO = 5.0  # of a pair's R to that of any pair that shares an item with it
_LEAST_RESIDUAL = 10.0  # an R that chance alone hardly gives
_BANDS = 5


class BivariateResiduals:
    """The two-way tables of all pairs of items in an objective's rows.

    The rows may be a sample, so residuals are scaled up to the number of ``respondents``. The
    coded items come first here, and then the measured ones.
    """

    def __init__(self, objective: Objective, respondents: float) -> None:
        rows, self._objective, self._emissions = (
            objective.rows,
            objective,
            objective.model.emissions,
        )
        self._scale = respondents / rows.weights.sum()
        values = values_of(self._emissions, rows).T
        self._cuts = list(map(_cut_points, values))
        coded = [len(item.answers) for item in self._emissions.items if not item.measured]
        levels = np.array(coded + [len(cuts) + 1 for cuts in self._cuts])
        self._observed: Floats | None = None  # (indicator, indicator) the Burt table
        if len(levels) > 1 and levels.sum() <= _MOST_ANSWERS:
            self._coding = IndicatorCoding(levels)
            answers = np.vstack([rows.answers.T, *map(band_of, values, self._cuts)])
            weighted = np.sqrt(np.repeat(rows.weights, rows.panel.waves)) * self._coding.indicators(
                answers
            )
            self._observed = weighted @ weighted.T
            order = np.argsort(self._emissions.is_measured, kind="stable")
            joined = self._emissions.dependence.joined(len(order), self._emissions.correlated)
            self._unpaired = ~joined[np.ix_(order, order)]
            self._null_mean = np.outer(levels - 1, levels - 1) / 2

    def explained_by_pairs(self, fewer: Mode, more: Mode, design_effect: float) -> float:
        """Sum the fall in R from one maximum to the other, over the pairs isolated at ``fewer``."""
        if self._observed is None:
            return 0.0
        before, after = (
            self._residuals(self._observed, mode, design_effect) for mode in (fewer, more)
        )
        ranked = np.sort(before, axis=1)
        largest, second = ranked[:, -1], ranked[:, -2]
        isolated = (before == largest[:, None]) & (before == largest)
        isolated &= before > _LEAST_RESIDUAL * design_effect
        isolated &= before > _ISOLATION_RATIO * np.maximum(second[:, None], second)
        return float(np.maximum(before - after, 0.0)[np.triu(isolated)].sum())

    def total(self, mode: Mode, design_effect: float) -> float:
        """Sum the residuals of all the pairs. The sum is 0 if they are too many to tabulate."""
        if self._observed is None:
            return 0.0
        return float(self._residuals(self._observed, mode, design_effect).sum() / 2)

    def _residuals(self, observed: Floats, mode: Mode, design_effect: float) -> Floats:
        """Return the symmetric (item, item) matrix of R less its mean under the model.

        That mean is half the table's degrees of freedom, times the design effect. A sample of a
        fraction f of the respondents has the design effect 1 + f (design_effect - 1). A pair that
        the model joins has 0.
        """
        null_mean = self._null_mean * (1 + (design_effect - 1) / self._scale)
        probabilities, weights = self._components(mode)
        joint = probabilities * weights @ probabilities.T
        items = self._coding.items
        expected = joint * self._sum_by_pair(observed)[np.ix_(items, items)]
        residuals = self._sum_by_pair(xlogy(observed, observed / np.maximum(expected, 1e-9)))
        upper = self._scale * np.triu((residuals - null_mean) * self._unpaired, 1)
        return upper + upper.T

    def _components(self, mode: Mode) -> tuple[Floats, Floats]:
        """Return the mixture's (indicator, component) probabilities and (component,) weights."""
        emissions, natural = self._emissions, mode.natural_parameters.T
        mixture = ExpandedMixture(emissions.effect_design, mode.classes)
        shares = self._objective.class_shares(mode)
        # The cut points are in the kernels' units, so the moments and effects stay in those.
        base = emissions.unscaled().base(natural)
        effects = natural[0, emissions.effect_span]
        profiles, means, sds = mixture.margins(base, effects)
        types = [item.type for item in emissions.items if item.measured]
        bands = map(band_probabilities, types, means.T, sds.T, self._cuts)
        return np.hstack([profiles, *bands], dtype=float).T, mixture.weights(shares, effects)

    def _sum_by_pair(self, table: Floats) -> Floats:
        return self._coding.sum_by_item(self._coding.sum_by_item(table, axis=0), axis=1)


def _cut_points(values: Floats) -> Floats:
    """Cut into bands of about equal size, each cut midway between two values that occur."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    ranks = np.arange(1, _BANDS) / _BANDS * counts.sum()
    last = np.unique(np.searchsorted(counts.cumsum(), ranks))
    last = last[last < len(distinct) - 1]
    return (distinct[last] + distinct[last + 1]) / 2
