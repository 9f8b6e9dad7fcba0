"""The commonest paths through the classes in a panel study, and the probability of each.

In each draw, the probability of the path z is the weighted mean over the people of

    pi_i(z_1) prod_t T_it(z_t, z_t+1),

each at their own predictors and averaged over any that are missing. It is the model's probability
for the population. Counting the assigned classes instead would take errors for moves.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.waves import Waves
from bayeslcr.errors import InputError
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.model.transition_logits import interval_columns
from bayeslcr.posterior.estimates import COLUMNS
from bayeslcr.posterior.population.design_variance import PROBABILITY, DesignVariance
from bayeslcr.posterior.population.influence import symmetric_root
from bayeslcr.posterior.posterior import Posterior

MOST_PATHS = 10

_CANDIDATES = 50
_DRAWS, _DRAWS_AT_ONCE = 1000, 25
_PEOPLE = 500  # at whose predictors every draw is evaluated


def commonest_paths(posterior: Posterior) -> pd.DataFrame:
    """Tabulate the likeliest paths, with an index level of classes for each wave.

    A fit that was saved without its rows has the table that was saved with it.
    """
    waves = posterior.codebook.waves
    if not waves:
        raise InputError(
            "Paths need a panel study. Name its column of waves with wave= (--wave), and its "
            "people with id= (--id)."
        )
    if posterior.respondents is None:
        saved = np.reshape(posterior.attachments.paths, (-1, len(waves.names) + len(COLUMNS)))
        ranks, numbers = np.hsplit(saved, [len(waves.names)])
        paths = np.argsort(_ranks(posterior))[ranks.astype(int)]
    else:
        paths, numbers = _estimated(posterior)
    index = pd.MultiIndex([posterior.classes] * len(waves.names), paths.T, names=waves.names)
    return pd.DataFrame(numbers, index, COLUMNS).sort_values("mean", ascending=False)


def without_rare(posterior: Posterior, table: pd.DataFrame) -> pd.DataFrame:
    """Copy the table. A shareable view loses paths of small classes, or of under five people."""
    withheld = posterior.attachments.withheld
    if not withheld.screened:
        return table.copy()
    small = withheld.small(len(posterior.classes))[np.array(table.index.codes)].any(axis=0)
    small |= bool(withheld.intervals)  # Every path runs through a withheld one.
    return table[~small & (table["mean"] * posterior.provenance.respondents >= SMALLEST_GROUP)]


def as_saved(posterior: Posterior, table: pd.DataFrame) -> list[list[float]]:
    """List the rows for ``Attachments.paths``, with each class as its rank by size."""
    return np.hstack([_ranks(posterior)[np.transpose(table.index.codes)], table]).tolist()


def _ranks(posterior: Posterior) -> Integers:
    return np.array(posterior.order or range(len(posterior.classes)))


def _estimated(posterior: Posterior) -> tuple[Integers, Floats]:
    """Return the (path, wave) classes, and the (path, 4) means, sds and intervals.

    Everyone is evaluated at the coefficients' posterior mean, which chooses the paths and gives the
    sampling error of the average over people. If there are many people, each draw is evaluated at a
    sample of them, and scaled by the ratio of everyone's probability to the sample's at that mean.
    """
    dataset, draws = posterior.dataset, posterior.draws.thinned(_DRAWS)
    drawn = draws.coefficients, draws.transition_coefficients
    at_mean = [values.mean(axis=0, keepdims=True) for values in drawn]
    everyone, weights = _Predictors.of(posterior), dataset.weights / dataset.weights.sum()
    paths = _likeliest(draws.flows.mean(axis=0), _CANDIDATES)
    by_person = everyone.probabilities(paths, *at_mean)[:, 0]
    best = np.argsort(-weights @ by_person, kind="stable")[:MOST_PATHS]
    paths, by_person = paths[best], by_person[:, best]

    chosen, shares = _sample(weights)
    sample, starts = everyone.among(chosen), range(0, len(draws), _DRAWS_AT_ONCE)
    blocks = ([values[start : start + _DRAWS_AT_ONCE] for values in drawn] for start in starts)
    values = np.vstack([np.tensordot(shares, sample.probabilities(paths, *it), 1) for it in blocks])
    values = np.minimum(values * (weights @ by_person) / (shares @ by_person[chosen]), 1.0)

    deviations = (by_person - weights @ by_person) / dataset.weights.sum()
    if dataset.centred_totals:
        direct = dataset.centred_totals(deviations)
    else:
        direct = symmetric_root((deviations.T * dataset.weights) @ deviations)
    variance = DesignVariance.of(posterior.codebook, draws)
    table = variance.estimates(values, pd.RangeIndex(len(paths)), PROBABILITY, direct)
    return paths, table.to_numpy()


def _likeliest(flows: Floats, most: int) -> Integers:
    """Return the (path, wave) likeliest paths of the Markov chain that has these flows.

    Of the paths that reach one class at a wave, only the ``most`` likeliest can begin one of them.
    """
    classes = flows.shape[-1]
    paths, chances = np.arange(classes)[:, None], flows[0].sum(axis=1)
    for flow in flows:
        extended = chances[:, None] * (flow / flow.sum(axis=1, keepdims=True))[paths[:, -1]]
        kept = np.argsort(-extended, axis=0, kind="stable")[:most].ravel()
        ends = np.resize(np.arange(classes), len(kept))
        paths, chances = np.column_stack([paths[kept], ends]), extended[kept, ends]
    return paths[np.argsort(-chances, kind="stable")[:most]]


def _sample(weights: Floats) -> tuple[Integers, Floats]:
    """Return all the people, or a sample drawn in proportion to weight, with their new weights."""
    if len(weights) <= _PEOPLE:
        return np.arange(len(weights)), weights
    counts = np.random.default_rng(0).multinomial(_PEOPLE, weights)
    return np.flatnonzero(counts), counts[counts > 0] / _PEOPLE


@dataclass(frozen=True, eq=False)
class _Predictors:
    """The values of both design matrices, and each person's probability of each."""

    waves: Waves
    first: Floats  # (value, column)
    of_first: sparse.csr_array  # (person, value)
    moving: Floats  # (value, interval, column)
    of_moving: sparse.csr_array

    @classmethod
    def of(cls, posterior: Posterior) -> "_Predictors":
        dataset, waves = posterior.dataset, posterior.codebook.waves
        first = posterior.codebook.design.matrix(dataset.completions.frame)
        completions = dataset.transition_completions
        moving = waves.design.matrix(completions.frame)
        moving = moving.reshape(-1, waves.intervals, moving.shape[1])
        return cls(waves, first, posterior.averaging, moving, completions.averaging())

    def among(self, people: Integers) -> "_Predictors":
        """Keep these people, and merge their identical values."""
        first, of_first = _merged(self.first, self.of_first[people])
        moving, of_moving = _merged(self.moving, self.of_moving[people])
        return replace(self, first=first, of_first=of_first, moving=moving, of_moving=of_moving)

    def probabilities(self, paths: Integers, coefficients: Floats, transitions: Floats) -> Floats:
        """Return the (person, draw, path) probabilities, from both coefficients of `Draws`."""
        starting = softmax(np.tensordot(self.first, coefficients, (1, -1)), axis=-1)
        moving = np.ones((len(self.moving), len(transitions), len(paths)))
        for at, columns in enumerate(interval_columns(self.waves)):
            log_odds = np.tensordot(self.moving[:, at], transitions[..., columns], (1, -1))
            moving *= softmax(log_odds, axis=-1)[..., paths[:, at], paths[:, at + 1]]
        by_person = _averaged(self.of_moving, moving)
        by_person *= _averaged(self.of_first, starting)[..., paths[:, 0]]
        return by_person


def _merged(values: Floats, averaging: sparse.csr_array) -> tuple[Floats, sparse.csr_array]:
    entries = averaging.tocoo()
    distinct, places = np.unique(values[entries.col], axis=0, return_inverse=True)
    return distinct, sparse.csr_array((entries.data, (entries.row, places.ravel())))


def _averaged(averaging: sparse.csr_array, values: Floats) -> Floats:
    return (averaging @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])
