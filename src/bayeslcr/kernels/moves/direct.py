"""Selection of the items that have direct effects, by reversible jumps (Green 1995).

The class indicators are summed out. While an item's direct effects are out, let u be the gradient
of the log likelihood in one of them, and s its posterior sd if the indicators were known. The
effect is proposed from Normal(s^2 u, s^2). If that were its posterior, the odds of the item's
effects being in would be

    approximate odds = prior odds x the product over them of (s / prior sd) exp(s^2 u^2 / 2).

A jump must pass a test on those odds, and then a second on the ratio of the true odds to them
(delayed acceptance; Christen and Fox 2005). Most items therefore cost no pass over the rows.

The share of the M items that have direct effects is Beta(1, M). With k others in, the prior odds
are then (k + 1) / (2 M - k - 1), which allows for multiplicity (Scott and Berger 2010). Under a
survey's design they are lowered by the item's penalty: see ``sampling/design_evidence.py``.
"""

import math

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.items import fill_natural_parameters
from bayeslcr.kernels.likelihood.chunk import STATISTICS, VALUE
from bayeslcr.kernels.likelihood.row_pass import pass_rows
from bayeslcr.kernels.moves.outcome import Outcome, tried
from bayeslcr.kernels.numerics.arrays import Matrix, Vector
from bayeslcr.kernels.numerics.jit import kernel, routine
from bayeslcr.kernels.numerics.linear import copy
from bayeslcr.kernels.numerics.variates import accept
from bayeslcr.kernels.state import PriorArrays, Rows, State, Tuning, Work


@kernel
def _approximate_log_odds(
    rows: Rows, prior: PriorArrays, state: State, sds: Vector, gradient: Matrix, item: int
) -> float:
    """Return the log of the module's approximate odds, from the gradient with the effects out."""
    items, others = rows.emission_count - rows.dependence.first_direct, 0
    for other in range(rows.dependence.first_direct, rows.emission_count):
        others += state.items[other] and other != item
    value = math.log((others + 1) / (2 * items - others - 1)) - state.inclusion_penalties[item]
    for effect in range(rows.item_offsets[item], rows.item_offsets[item + 1]):
        step = sds[effect] * gradient[effect, 0]
        value += math.log(sds[effect] / prior.hyperparameters[effect]) + step * step / 2
    return value


@kernel
def _approximate_gain(
    rows: Rows, prior: PriorArrays, sds: Vector, gradient: Matrix, values: Matrix, item: int
) -> float:
    """Return the sum of b u - I b^2 / 2: the gain in log likelihood that the proposal assumes.

    Here b is an effect's value, and I = 1 / s^2 - 1 / prior sd^2 is its Fisher information.
    """
    value = 0.0
    for effect in range(rows.item_offsets[item], rows.item_offsets[item + 1]):
        information = 1 / (sds[effect] * sds[effect]) - 1 / (
            prior.hyperparameters[effect] * prior.hyperparameters[effect]
        )
        value += values[effect, 0] * (gradient[effect, 0] - information * values[effect, 0] / 2)
    return value


@routine
def select_direct(
    rng: Generator, rows: Rows, prior: PriorArrays, tuning: Tuning, state: State, work: Work
) -> Outcome:
    """Offer each item in turn a jump that adds its direct effects, or removes them."""
    sds, parameters = tuning.effect_sds, state.parameters
    saved, gradient = np.zeros(parameters.shape), np.zeros(state.natural_parameters.shape)
    current = pass_rows(work.row_pass, rows, state, work, VALUE | STATISTICS)
    copy(work.likelihood_gradient, gradient)
    accepted = 0
    for item in range(rows.dependence.first_direct, rows.emission_count):
        is_in = state.items[item]
        if not is_in and not accept(
            rng, _approximate_log_odds(rows, prior, state, sds, gradient, item)
        ):
            continue
        copy(parameters, saved)
        for effect in range(rows.item_offsets[item], rows.item_offsets[item + 1]):
            drawn = sds[effect] * (sds[effect] * gradient[effect, 0] + rng.standard_normal())
            parameters[effect, 0] = 0.0 if is_in else drawn
        fill_natural_parameters(rows, prior, state, work)
        proposed = pass_rows(work.row_pass, rows, state, work, VALUE | STATISTICS)

        if is_in:
            log_odds = _approximate_log_odds(
                rows, prior, state, sds, work.likelihood_gradient, item
            )
            gain = _approximate_gain(rows, prior, sds, work.likelihood_gradient, saved, item)
            is_accepted = accept(rng, -log_odds) and accept(rng, proposed - current + gain)
        else:
            gain = _approximate_gain(rows, prior, sds, gradient, parameters, item)
            is_accepted = accept(rng, proposed - current - gain)
        if is_accepted:
            accepted += 1
            current, state.items[item] = proposed, not is_in
            copy(work.likelihood_gradient, gradient)
        else:
            copy(saved, parameters)
    fill_natural_parameters(rows, prior, state, work)
    return tried(rows.emission_count - rows.dependence.first_direct, accepted)
