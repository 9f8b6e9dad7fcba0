"""The models that the verdict on types or a continuum compares, fitted by maximum likelihood.

They are models of the items that have a known order, without predictors. A measured item enters as
an ordinal one, by its deciles, so that its units, skew, floor and dispersion make no difference.
Every model keeps any pairs, direct effects and outliers that the fit has. A panel study's waves are
pooled, with each person as a cluster.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayeslcr.data.codebook import Item
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.dependence_matching import with_dependence
from bayeslcr.data.diagnostic_tests import DiagnosticTests
from bayeslcr.data.item_types import ORDERED_TYPE
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.model.dependence.components import Distributions
from bayeslcr.model.specification import Specification
from bayeslcr.posterior.analysis.banded import Banded
from bayeslcr.posterior.analysis.crossing import cross_at_maximum, cross_in_posterior
from bayeslcr.posterior.occasions import clustered_occasions
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.sampling.buffers import capacity_for, new_state
from bayeslcr.sampling.search import starts
from bayeslcr.sampling.search.bivariate_residuals import BivariateResiduals
from bayeslcr.sampling.search.maxima import Gain, Maxima, Maximum, gain_between, refined_maximum
from bayeslcr.sampling.search.multistart import MultiStart
from bayeslcr.sampling.search.objective import Mode, Objective
from bayeslcr.sampling.search.search import answers_only, objective_of
from bayeslcr.sampling.threads import Controls, run_all

_DECILES = tuple(np.arange(1, 10) / 10)
_SKEWS = (0.4, 0.8, 1.2)  # sds of the log of a log-normal trait, tried in either direction
_EM_TOLERANCE = 0.05  # a rise in log likelihood that is too small to change which skew is best
_M_STEPS = 5  # that take an ordinal item's parameters from zero to the fit's
_LEAST_PROBABILITY = 1e-3  # of an answer at a start, as EM is slow to raise one from near zero
_ANY_SPECIFICATION = Specification(classes=1)  # The likelihood is the same under any.


@dataclass(frozen=True, eq=False)
class CompetingModels:
    """Each model is fitted when it is first asked for.

    Attributes
    ----------
    profiles : (class, answer)
        The fit's posterior mean probabilities of the answers and bands that enter, end to end.
        A fit with no evidence of classes counts as having one.
    plain, with_trait
        The likelihood of those answers without a trait, and with a standard normal one.
    """

    posterior: Posterior
    profiles: Floats
    plain: Objective
    with_trait: Objective

    @classmethod
    def of(cls, posterior: Posterior) -> "CompetingModels":
        banded = Banded.of(answers_only(clustered_occasions(posterior.dataset)), _DECILES)
        dataset, draws = _ordered_items(banded), posterior.draws.thinned(100)
        plain, with_trait = (
            objective_of(
                with_dependence(dataset, replace(dataset.codebook.dependence, trait=trait)),
                _ANY_SPECIFICATION,
            ).likelihood()
            for trait in (False, True)
        )
        if not posterior.dataset.units:  # A sample of rows would lack the design's variance.
            plain, with_trait = plain.sample(), with_trait.sample()
        enters = np.repeat([item.has_order for item in posterior.codebook.items], banded.levels)
        profiles = banded.profiles(Distributions(draws.profiles, draws.means, draws.sds))
        classes = 1 if posterior.lacks_evidence else len(posterior.classes)
        return cls(posterior, profiles.mean(axis=0)[:classes, enters], plain, with_trait)

    def gain(self, model: Maximum, over: Maximum | None = None) -> Gain:
        """Return the rise in log likelihood less the number of parameters added.

        The comparison is with ``over``, which defaults to `independence`.
        """
        return gain_between(self.plain, over or self.independence, model)

    @cached_property
    def independence(self) -> Maximum:
        return Maxima(self.plain, None)[1]

    @cached_property
    def trait(self) -> Maximum:
        """One trait and no classes. The trait is normal or log-normal, whichever fits better."""
        return run_all(_skewed_trait, [(self.with_trait, self._normal_trait)])[0]

    @cached_property
    def two_classes(self) -> Maximum:
        """Two classes, with no trait."""
        if len(self.profiles) == 2 and self._likelihood is self.plain:
            return self.classes
        return _maximise(self.plain, 2, [])

    @cached_property
    def classes(self) -> Maximum:
        """The fit's own model, or `several_classes` if the fit describes no classes."""
        if len(self.profiles) == 1:
            return self.several_classes
        return _maximise(self._likelihood, len(self.profiles), [self._start])

    @cached_property
    def several_classes(self) -> Maximum:
        """The fit's own model, or three classes if that is no more than two, which cannot cross."""
        if len(self.profiles) > 2 or self._likelihood is self.with_trait:
            return self.classes
        splits = starts.splits(
            np.random.default_rng(0), self.plain.rows, self.two_classes.local_modes
        )
        return _maximise(self.plain, 3, splits)

    def cross_as_fitted(self) -> bool:
        """Return whether two of the fit's own profiles clearly cross."""
        return len(self.profiles) > 1 and cross_in_posterior(self.posterior, self._directions)

    def cross_as_refitted(self) -> bool:
        """Return whether two profiles clearly cross among `several_classes`.

        Those have no prior to shrink a needless class, so they must also gain on the trait.
        """
        if self.gain(self.several_classes, over=self.trait).value <= 0:
            return False
        objective, mode = self._likelihood, self.several_classes.local_modes[0]
        with objective.evaluator(mode.classes, Controls()) as evaluator:
            responsibilities = evaluator.responsibilities(mode.state(objective.rows))
        return cross_at_maximum(objective, responsibilities, self._directions)

    def gain_from_pairs(self, classes: Maximum) -> float:
        """Return the part of these classes' gain on the trait that only fits isolated pairs.

        ``classes`` is `classes` or `several_classes`. See `BivariateResiduals`.
        """
        emissions, mode = self.with_trait.model.emissions, classes.local_modes[0]
        if self._likelihood is self.plain:  # Embed the classes in the trait's model, at no loading.
            natural = np.zeros((emissions.item_offsets[-1], mode.classes))
            of_trait = [
                emissions.first_effect + np.r_[effect.span]
                for effect in emissions.effect_design.effects
                if effect.kind in ("loading", "trait mean")
            ]
            others = np.delete(np.arange(len(natural)), np.concatenate(of_trait))
            natural[others] = mode.natural_parameters
            parameters = np.vstack([natural, mode.parameters[len(mode.natural_parameters) :]])
            mode = replace(mode, parameters=parameters, natural_parameters=natural)
        residuals = self._residuals(self.with_trait)
        return residuals.explained_by_pairs(self._normal_trait, mode, classes.design_effect)

    def residual_dependence(self) -> float:
        """Return the summed bivariate residuals of `classes`, over those of independence."""
        classes, design_effect = self.classes.local_modes[0], self.classes.design_effect
        total = self._residuals(self.plain).total(self.independence.local_modes[0], design_effect)
        return self._residuals(self._likelihood).total(classes, design_effect) / max(total, 1.0)

    def _residuals(self, objective: Objective) -> BivariateResiduals:
        return BivariateResiduals(objective.sample(), self.plain.rows.weights.sum())

    def share_as_fitted(self) -> float:
        """Return the share of the rise from independence to `classes` that the fit's profiles have.

        The rise is in log likelihood, and the profiles are taken as they are, without refitting.
        """
        objective, start = self._likelihood, self._start
        with objective.evaluator(start.classes, Controls()) as evaluator:
            as_fitted = evaluator.likelihoods(start.state(objective.rows))
        reached, total = (
            objective.rows.weights @ (by_row - self.independence.by_row)
            for by_row in (as_fitted, self.classes.by_row)
        )
        return float(reached / total)

    @property
    def _likelihood(self) -> Objective:
        """The likelihood that `classes` and `several_classes` maximise."""
        has_trait = self.posterior.codebook.dependence.trait and len(self.profiles) > 1
        return self.with_trait if has_trait else self.plain

    @cached_property
    def _normal_trait(self) -> Mode:
        (start,) = starts.at_random(np.random.default_rng(0), self.with_trait.rows, 1, 1)
        return run_all(_run_em, [(self.with_trait, start)])[0]

    @property
    def _loadings(self) -> Floats:
        """The (item,) loadings of `trait`, which are the first of its effects."""
        emissions, natural = (
            self.with_trait.model.emissions,
            self.trait.local_modes[0].natural_parameters,
        )
        return natural[emissions.first_effect : emissions.first_effect + len(emissions.items), 0]

    @property
    def _directions(self) -> Floats:
        return np.sign(self._loadings)

    @cached_property
    def _start(self) -> Mode:
        """A start at the fit's shares and profiles. Any trait gets half of `trait`'s loadings."""
        objective, classes = self._likelihood, len(self.profiles)
        emissions, state = (
            objective.model.emissions,
            new_state(objective.rows, classes, capacity_for(classes)),
        )
        state.natural_parameters[emissions.answers, :classes] = np.log(
            self.profiles.T + _LEAST_PROBABILITY
        )
        shares = self.posterior.draws.shares.mean(axis=0)
        state.parameters[len(state.natural_parameters), :classes] = np.log(shares + 1e-6)
        if objective is self.with_trait:
            loadings = emissions.first_effect + np.arange(len(emissions.items))
            state.parameters[loadings] = state.natural_parameters[loadings] = (
                self._loadings[:, None] / 2
            )
        with objective.evaluator(classes, Controls()) as evaluator:
            evaluator.statistics(state, refill=False)
            for _ in range(_M_STEPS):
                evaluator.run_em(state, 0, 0.0)
        return Mode.at(state, 0.0)


def _ordered_items(banded: Banded) -> Dataset:
    """Keep the items that have a known order, with a measured item's bands as ordinal answers.

    Any trait has a loading for each item, even if the fit's has a common one.
    """
    dataset, codebook = banded.dataset, banded.dataset.codebook
    positions = [j for j, item in enumerate(codebook.items) if item.has_order]
    items = [
        Item(item.name, item.label, tuple(map(str, range(bands))), ordered=True, type=ORDERED_TYPE)
        if item.measured
        else item
        for item, bands in zip(codebook.items, banded.levels, strict=True)
    ]
    pairs = tuple(
        (positions.index(first), positions.index(second))
        for first, second in codebook.dependence.pairs
        if first in positions and second in positions
    )
    dependence = replace(codebook.dependence, pairs=pairs, directions=())
    kept = tuple(items[j] for j in positions)
    return replace(
        dataset,
        codebook=replace(codebook, items=kept, dependence=dependence, tests=DiagnosticTests()),
        answers=np.ascontiguousarray(banded.answers(np.arange(len(dataset.counts)))[positions].T),
        values=dataset.values[:, :0],
    )


def _maximise(objective: Objective, classes: int, given: list[Mode]) -> Maximum:
    """Return the highest maximum that is reached from the given starts and a few random ones."""
    multistart = MultiStart.of(objective, None)
    mode = multistart.find_modes(multistart.stream(classes), classes, given, effort=0.0)[0]
    return run_all(refined_maximum, [(objective, mode)])[0]


def _skewed_trait(normal: Objective, best: Mode, controls: Controls) -> Maximum:
    """Maximise over traits (exp(s z) - 1) / s, with z standard normal and s on a grid.

    The search starts from the ``best`` mode at s = 0, the normal trait, and goes in whichever
    direction the likelihood rises. The skew s counts as a parameter.
    """
    objective = normal
    for sign in (1, -1):
        for skew in _SKEWS:
            skewed = _with_skew(normal, sign * skew)
            if (mode := _run_em(skewed, best, controls)).score <= best.score:
                break
            best, objective = mode, skewed
        if objective is not normal:
            break
    maximum = refined_maximum(objective, best, controls)
    return replace(maximum, parameters=maximum.parameters + 1)


def _with_skew(normal: Objective, skew: float) -> Objective:
    dependence = normal.rows.dependence
    values, log_weights = dependence.nodes
    nodes = np.array([np.expm1(skew * values) / skew, log_weights])
    return replace(normal, rows=normal.rows._replace(dependence=dependence._replace(nodes=nodes)))


def _run_em(objective: Objective, start: Mode, controls: Controls) -> Mode:
    state = start.state(objective.rows)
    with objective.evaluator(1, controls) as evaluator:
        evaluator.run_em(state, 100, _EM_TOLERANCE)
        return Mode.at(state, float(evaluator.likelihoods(state) @ objective.rows.weights))
