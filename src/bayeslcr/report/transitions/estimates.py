"""The summaries of a panel study's change over time, for every table and statement of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayeslcr.data.predictors.design import Term
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.model.term_prior import prior_inclusion
from bayeslcr.posterior.catalogue import direct_influence, transition_probabilities
from bayeslcr.posterior.disclosure import UNLESS_SMALL_CLASS
from bayeslcr.posterior.population.design_variance import PROBABILITY, Bounds
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.quantity import Quantity
from bayeslcr.posterior.tables import column_terms
from bayeslcr.report.classes import has_contrasts, has_shares, undescribed
from bayeslcr.report.wording import BOUNDS, RatioText, odds_ratio
from bayeslcr.sampling.draws import CLASS, DESTINATION, ORIGIN, ClassAxis, shares_by_wave

_MOST_MOVES = 3  # that a statement names


def shown_waves(posterior: Posterior) -> list[int]:
    """List the positions of the waves whose shares are not withheld."""
    hidden = posterior.attachments.withheld.waves
    return [at for at in range(len(posterior.codebook.waves.names)) if at not in hidden]


def shown_intervals(posterior: Posterior) -> list[int]:
    hidden = posterior.attachments.withheld.intervals
    return [at for at in range(posterior.codebook.waves.intervals) if at not in hidden]


def has_wave_shares(posterior: Posterior) -> bool:
    """Return whether there are classes to compare, and two waves at which to do so."""
    return len(shown_waves(posterior)) > 1 and has_contrasts(posterior) and has_shares(posterior)


def has_transitions(posterior: Posterior) -> bool:
    return has_wave_shares(posterior) and bool(shown_intervals(posterior))


def has_move_ratios(posterior: Posterior) -> bool:
    return has_transitions(posterior) and bool(posterior.codebook.waves.design.terms)


def differ_by_interval(posterior: Posterior) -> bool:
    """Return whether the transitions differ, by their intercepts or by who is in each class."""
    waves = posterior.codebook.waves
    return len(shown_intervals(posterior)) > 1 and bool(waves.by_wave or waves.design.terms)


def wave_name(posterior: Posterior, at: int) -> str:
    """Name a wave within a sentence, as in "wave 2" or "baseline"."""
    name = posterior.codebook.waves.names[at]
    return f"wave {name}" if name.replace(".", "", 1).isdecimal() else name


@dataclass(frozen=True)
class Change:
    """Who stays and who moves. An estimate's last axis is its mean and its interval's limits."""

    posterior: Posterior

    @cached_property
    def described(self) -> list[int]:
        """The classes that a statement may name."""
        classes = range(len(self.posterior.classes))
        return [k for k in classes if not undescribed(self.posterior, k)]

    def _summarised(self, quantity: Quantity) -> Floats:
        shape = quantity.shape(len(self.posterior.classes))
        return self.posterior.summarise(quantity)[BOUNDS].to_numpy().reshape(*shape, 3)

    def _of_flows(
        self, function: Callable[[Floats], Floats], axes: tuple[ClassAxis, ...], bounds: Bounds
    ) -> Floats:
        """Summarise a function of (..., interval, from, to) flows, as a declared quantity is."""
        posterior = self.posterior
        influence = direct_influence(posterior.share_influence, posterior.draws, function)
        quantity = Quantity(
            "", lambda draws: function(draws.flows), axes, UNLESS_SMALL_CLASS, bounds
        )
        return self._summarised(replace(quantity, row_influence=influence))

    def _mean_flows(self, flows: Floats) -> Floats:
        return flows[..., shown_intervals(self.posterior), :, :].mean(axis=-3)

    @cached_property
    def flows(self) -> Floats:
        """The (from, to) share of everyone who makes each move, in the average interval."""
        return self._mean_flows(self.posterior.draws.flows).mean(axis=0)

    @property
    def staying(self) -> float:
        """The share of everyone who stays in their class, in the average interval."""
        return float(np.trace(self.flows))

    @cached_property
    def matrix(self) -> Floats:
        """The (from, to, 3) transitions, with each interval weighted by the origin's share."""
        if not differ_by_interval(self.posterior):
            return self.matrices[shown_intervals(self.posterior)[0]]
        return self._of_flows(
            lambda flows: transition_probabilities(self._mean_flows(flows)),
            (ORIGIN, DESTINATION),
            PROBABILITY,
        )

    @cached_property
    def matrices(self) -> Floats:
        """The (interval, from, to, 3) transitions."""
        return self._summarised(self.posterior.quantities["transition"])

    @cached_property
    def shares(self) -> Floats:
        """The (wave, class, 3) shares."""
        return self._summarised(self.posterior.quantities["wave_share"])

    @cached_property
    def growth(self) -> Floats:
        """The (class, 3) rise in each share, from the first wave that is shown to the last."""
        first, *_, last = shown_waves(self.posterior)

        def rise(flows: Floats) -> Floats:
            by_wave = shares_by_wave(flows)
            return by_wave[..., last, :] - by_wave[..., first, :]

        return self._of_flows(rise, (CLASS,), (-1.0, 1.0))

    @property
    def clear_changes(self) -> list[int]:
        """The classes whose `growth` excludes zero as it is printed, the largest change first."""
        mean, lower, upper = (100 * self.growth).round(1).T
        clear = [k for k in self.described if lower[k] > 0 or upper[k] < 0]
        return sorted(clear, key=lambda k: -abs(mean[k]))

    @property
    def by_stability(self) -> list[int]:
        """The classes, from the one that people are likeliest to stay in."""
        return sorted(self.described, key=lambda k: -self.matrix[k, k, 0])

    @property
    def largest_moves(self) -> list[tuple[int, int]]:
        """The origins and destinations of the moves that most people make."""
        moves = [(h, k) for h in self.described for k in self.described if h != k]
        return sorted(moves, key=lambda move: -self.flows[move])[:_MOST_MOVES]


@dataclass(frozen=True)
class MoveRatio:
    """The odds ratio of one move against staying, for one column of a term."""

    term: Term
    column: str
    origin: int
    destination: int
    text: RatioText
    is_above_one: bool


@dataclass(frozen=True)
class MoveRatios:
    """The odds ratios of the moves against staying, and the evidence for their terms."""

    posterior: Posterior

    @cached_property
    def values(self) -> Floats:
        """The (column, from, to, [ratio, lower, upper]) ratios, which are NaN for staying."""
        classes = len(self.posterior.classes)
        table = self.posterior.transition_odds_ratios[["odds_ratio", "lower", "upper"]]
        values = np.full((len(self.terms), classes, classes, 3), np.nan)
        values[:, ~np.eye(classes, dtype=bool)] = table.to_numpy().reshape(len(values), -1, 3)
        return values

    @cached_property
    def terms(self) -> list[Term]:
        """The term of each column."""
        design = self.posterior.codebook.waves.design
        return [design.terms[at] for at in column_terms(design)]

    @cached_property
    def prior(self) -> dict[str, float]:
        """Each term's prior probability of inclusion, which is 1 if it is always in."""
        specification, codebook = self.posterior.specification, self.posterior.codebook
        rate = specification.priors.predictor_inclusion if specification.selects_predictors else 1
        design = codebook.waves.design
        values = prior_inclusion(design, specification.keep, rate, codebook.design).round(12)
        return {term.name: float(value) for term, value in zip(design.terms, values, strict=True)}

    @cached_property
    def clear(self) -> list[MoveRatio]:
        """The ratios whose intervals exclude 1, by their logs' size over the intervals' width."""
        columns, found = self.posterior.codebook.waves.design.columns[1:], []
        described = Change(self.posterior).described
        for at, h, k in np.argwhere(~np.isnan(self.values[..., 0])).tolist():
            text = odds_ratio(*self.values[at, h, k])
            if text.clear and h in described and k in described:
                ratio, lower, upper = np.log(self.values[at, h, k])
                entry = MoveRatio(self.terms[at], columns[at], h, k, text, ratio > 0)
                found.append((abs(ratio) / (upper - lower), entry))
        return [entry for _, entry in sorted(found, key=lambda pair: -pair[0])]
