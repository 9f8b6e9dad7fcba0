"""The quantities of a study of trajectories: curves, their coefficients and the random effects."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.polynomial import polynomial
from scipy.special import ndtr

from bayeslcr.data.codebook import Codebook, Item
from bayeslcr.data.growth import Growth, time_basis
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.model.curves.design import CurveDesign, scale_of
from bayeslcr.model.curves.parameters import CurveParameters
from bayeslcr.posterior import disclosure, scores
from bayeslcr.posterior.population.design_variance import POSITIVE
from bayeslcr.posterior.quantity import Dimension, Quantity
from bayeslcr.sampling.draws import CLASS, Draws

MEASURES = ("level", "slope", "change")
POWERS = ("intercept", "linear", "quadratic", "cubic", "quartic")
_STEP = 1e-3  # of a finite difference, in sds of time
_DEFAULT_TIMES = 5


class Series(NamedTuple):
    """What one line of a plot shows: an item's mean, or the probability of one of its answers."""

    j: int
    item: Item
    answer: str = ""

    @property
    def bounds(self) -> tuple[float, float]:
        if self.answer:
            return 0.0, 1.0
        if self.item.measured:
            return 0.0 if scale_of(self.item) == "count" else -np.inf, np.inf
        return scores.answer_scores(self.item).min(), scores.answer_scores(self.item).max()

    @property
    def weights(self) -> Floats:
        """What each answer of a coded item counts as."""
        if self.answer:
            return np.array([float(each == self.answer) for each in self.item.answers])
        return scores.answer_scores(self.item)

    def means(self, parameters: CurveParameters, times: Floats) -> Floats:
        """Return the (..., class, time) mean of what is recorded, over the random effects."""
        if not self.item.measured:
            return parameters.probabilities(self.j, times) @ self.weights
        latent, sds = parameters.moments(self.j, times)
        means, limits = latent.copy(), self.item.limits
        for side, limit, threshold in zip((1, -1), limits[:2], limits.thresholds, strict=True):
            if np.isfinite(limit):
                z = (threshold - latent) / sds
                density = np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
                means += (limit - latent) * ndtr(side * z) + side * sds * density
        return means


def series_of(codebook: Codebook) -> list[Series]:
    """List a mean for each item that has one, or else its answers' probabilities.

    Of two answers, only the second is listed.
    """
    scored, found = scores.scored_items(codebook), []
    for j, item in enumerate(codebook.items):
        if item in scored and len(item.answers) != 2:
            found.append(Series(j, item))
        else:
            found += [Series(j, item, it) for it in item.answers[len(item.answers) == 2 :]]
    return found


def design_of(codebook: Codebook) -> CurveDesign:
    return CurveDesign(codebook.items, codebook.growth, codebook.covariance)


def default_times(growth: Growth) -> Floats:
    """The times of the visits if people share a few, and otherwise five across their span."""
    spread = map(growth.rounded, np.linspace(*growth.span, _DEFAULT_TIMES).tolist())
    return np.array(growth.schedule or sorted(set(spread)))


def _by_series(
    name: str,
    codebook: Codebook,
    dimension: Dimension,
    values: Callable[[Series, CurveParameters], Floats],
) -> Quantity:
    """Declare a (class, series, ...) quantity, whose last ``dimension`` ``values`` gives."""
    design, series = design_of(codebook), series_of(codebook)
    labels = [(each.item.name, each.answer) for each in series]

    def of_draws(draws: Draws) -> Floats:
        parameters = CurveParameters(design, draws.curves)
        return np.stack([values(each, parameters) for each in series], axis=-2)

    return Quantity(
        name,
        of_draws,
        (CLASS, Dimension("series", ["item", "answer"], labels, ": "), dimension),
        disclosure.of_curves([name for name, _ in labels], trailing=1),
        monitored=False,
    )


def curves_at(codebook: Codebook, times: Floats) -> Quantity:
    """Declare each class's mean curves at these times."""
    growth = codebook.growth
    labels = [growth.shown(time) if growth.date_format else time for time in times.tolist()]
    quantity = _by_series(
        "trajectory", codebook, Dimension.of("time", labels), lambda it, at: it.means(at, times)
    )
    lower, upper = np.transpose([each.bounds for each in series_of(codebook)])[..., None]
    return replace(quantity, bounds=(lower, upper))


def _level_slope_and_change(series: Series, parameters: CurveParameters) -> Floats:
    """The curve and its derivative at the origin, and its change over the span."""
    growth = parameters.design.growth
    step = _STEP * growth.scale
    times = np.array([growth.origin, growth.origin - step, growth.origin + step, *growth.span])
    level, before, after, first, last = np.moveaxis(series.means(parameters, times), -1, 0)
    return np.stack([level, (after - before) / (2 * step), last - first], axis=-1)


def _to_powers(growth: Growth, degree: int) -> Floats:
    """The matrix that takes coefficients in `time_basis` to those of powers of time - origin."""
    points = np.linspace(-1.0, 1.0, degree + 1)
    basis = time_basis(growth.standardised(growth.origin) + points, degree)
    by_power = np.linalg.solve(polynomial.polyvander(points, degree), basis)
    return by_power.T / growth.scale ** np.arange(degree + 1)


def _curve_answers(item: Item, curves: int) -> tuple[str, ...]:
    """The answer that each of an item's curves compares with its first, or "" for a mean."""
    return item.answers[1:] if curves == len(item.answers) - 1 else ("",)


def _coefficients(design: CurveDesign) -> Quantity:
    """An ordinal item's are those of the log odds of an answer against the one before."""
    labels = [
        (item.name, answer)
        for item, places in zip(design.items, design.places, strict=True)
        for answer in _curve_answers(item, places.curves)
    ]

    def of_draws(draws: Draws) -> Floats:
        parameters = CurveParameters(design, draws.curves)
        by_item = [parameters.coefficients(j) * _step(design, j) for j in range(len(design.items))]
        return np.concatenate(by_item, axis=-2) @ _to_powers(design.growth, design.growth.degree)

    return Quantity(
        "curve_coefficient",
        of_draws,
        (
            CLASS,
            Dimension("curve", ["item", "answer"], labels, ": "),
            Dimension.of("power", POWERS[: design.terms], "term"),
        ),
        disclosure.of_curves([name for name, _ in labels], trailing=1),
    )


def _step(design: CurveDesign, j: int) -> float:
    """The difference between the scores s of an ordinal item's adjacent answers, or else 1."""
    answers, curves = design.places[j][:2]
    return float(1 / np.sqrt(answers - 1)) if answers and curves == 1 else 1.0


def _effect_labels(design: CurveDesign) -> list[tuple[str, str]]:
    """The item and the name of each random effect, in the order of `_effect_covariance`."""
    names = ("intercept", "slope")[: design.effects_each]
    labels = [(design.items[j].name, name) for j in design.normal for name in names]
    for j in design.others if names else ():
        answers = _curve_answers(design.items[j], design.places[j].curves)
        effects = [f"intercept[{it}]" for it in answers] if answers[1:] else ["intercept"]
        labels += [(design.items[j].name, effect) for effect in effects]
    return labels


def _effect_covariance(parameters: CurveParameters) -> Floats:
    """The covariance matrix of the intercepts at the origin and the slopes per unit of time."""
    design, root = parameters.design, parameters.root
    if not design.effects_each:
        return root
    each = design.effects_each
    root = np.kron(np.eye(len(design.normal)), _to_powers(design.growth, 1)[:each, :each].T) @ root
    shared = max(root.shape[-1], 1)  # The last of these columns is the common factor's.
    padding = [(0, 0)] * (root.ndim - 1) + [(0, shared + len(design.others) - root.shape[-1])]
    parts = [np.pad(root, padding)]
    for index, j in enumerate(design.others):
        rho = parameters.factor_correlation(j)
        direction = np.zeros((*rho.shape, parts[0].shape[-1]))
        direction[..., shared - 1], direction[..., shared + index] = rho, np.sqrt(1 - rho**2)
        parts.append(
            (parameters.loadings(j) * _step(design, j))[..., None] * direction[..., None, :]
        )
    whole = np.concatenate(parts, axis=-2)
    return whole @ whole.mT


def _random_effects(design: CurveDesign) -> Iterator[Quantity]:
    labels = _effect_labels(design)
    pairs = [
        (a, b)
        for a, b in combinations(range(len(labels)), 2)
        if "[" not in labels[a][1] + labels[b][1]
    ]
    first, second = np.reshape(np.array(pairs, int), (-1, 2)).T

    def covariance(draws: Draws) -> Floats:
        shared = np.fmax.reduce(draws.curves, axis=-2)  # A withheld class has NaN for its copy.
        return _effect_covariance(CurveParameters(design, shared))

    def sds(draws: Draws) -> Floats:
        return np.sqrt(np.diagonal(covariance(draws), axis1=-2, axis2=-1))

    def correlations(draws: Draws) -> Floats:
        return covariance(draws)[..., first, second] / (
            sds(draws)[..., first] * sds(draws)[..., second]
        )

    yield Quantity(
        "random_sd",
        sds,
        (Dimension("random_effect", ["item", "effect"], labels, ": "),),
        disclosure.of_effects([[name] for name, _ in labels]),
        POSITIVE,
    )
    levels = ["item", "effect", "other", "other_effect"]
    yield Quantity(
        "random_correlation",
        correlations,
        (Dimension("effect_pair", levels, [labels[a] + labels[b] for a, b in pairs]),),
        disclosure.of_effects([[labels[a][0], labels[b][0]] for a, b in pairs]),
        (-1.0, 1.0),
    )
    dispersed = [j for j, places in enumerate(design.places) if places.dispersion >= 0]
    names = [design.items[j].name for j in dispersed]
    positions = np.searchsorted(design.stored, [design.places[j].dispersion for j in dispersed])
    yield Quantity(
        "residual_sd",
        lambda draws: draws.curves[..., positions],
        (CLASS, Dimension.of("dispersed_item", names, "item")),
        disclosure.of_curves(names),
        POSITIVE,
    )


def trajectory_quantities(codebook: Codebook) -> Iterator[Quantity]:
    """Declare the stored parameters, which any fit has a field for, and what follows from them."""
    items: list[str] = []
    if codebook.growth:
        design = design_of(codebook)
        items = [design.items[j].name for j in design.item_of[design.stored]]
        yield curves_at(codebook, default_times(codebook.growth))
        measures = Dimension.of("growth_measure", MEASURES, "measure")
        yield _by_series("growth", codebook, measures, _level_slope_and_change)
        yield _coefficients(design)
        yield from _random_effects(design)
    stored = (CLASS, Dimension.of("curve_parameter", range(len(items))))
    rule = disclosure.of_curves(items)
    yield Quantity("raw_curve", "curves", stored, rule, monitored=False, exported=False)
