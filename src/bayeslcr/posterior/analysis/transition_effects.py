"""Transition probabilities at chosen values of their predictors.

For an interval t and an origin h, the probability of a move to k at a point is

    sum_i w_i p_ith T_t(h, k | x_it) / sum_i w_i p_ith,

with the point's predictors set in every x_it. The other predictors are thus averaged over the
people who are in class h when the interval starts, by their posterior probability p_ith. Those
weights are the same at every point, so a difference between points is a standardised effect.
"""

from itertools import product

import numpy as np
import pandas as pd
from scipy import sparse

from bayeslcr.data.text import listed
from bayeslcr.errors import InputError
from bayeslcr.model.transition_logits import interval_columns
from bayeslcr.posterior.analysis.averaging import DRAWS, Averager, Population
from bayeslcr.posterior.analysis.predictor_grid import read_points
from bayeslcr.posterior.estimates import COLUMNS, DIFFERENCES
from bayeslcr.posterior.population.design_variance import PROBABILITY, UNBOUNDED, DesignVariance
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.tables import ordered_index
from bayeslcr.sampling.threads import serial_algebra


def transitions_at(posterior: Posterior, at: object) -> pd.DataFrame:
    waves, classes = posterior.codebook.waves, posterior.classes
    if not waves.design.terms:
        raise InputError(
            "transitions_at needs a panel study's fit with transition_predictors= "
            "(--transition-predictors)."
        )
    points = read_points(waves.design, at)
    others = [variable.name for variable in waves.design.variables if variable.name not in points]
    _check_available(posterior, others)
    draws = posterior.draws.thinned(DRAWS)
    variance, records = DesignVariance.of(posterior.codebook, draws), points.to_dict("records")
    shape = len(points), waves.intervals, len(classes), len(classes), 2 * len(COLUMNS)
    numbers = np.full(shape, np.nan)
    with serial_algebra():
        for (interval, columns), origin in product(
            enumerate(interval_columns(waves)), range(len(classes))
        ):
            coefficients = draws.transition_coefficients[:, origin][..., columns]
            population = _starting_in(posterior, interval, origin, others) if others else None
            averager = Averager(waves.design, coefficients, variance, population)
            for point, record in enumerate(records):
                (values,) = averager.probabilities([record])
                row = numbers[point, interval, origin]
                row[:, : len(COLUMNS)] = averager.estimates(values, classes, PROBABILITY).clip(0, 1)
                if point == 0:
                    first = values
                else:
                    row[:, len(COLUMNS) :] = averager.estimates(values - first, classes, UNBOUNDED)
    entries = list(product(points.index, waves.names[1:], classes, classes))
    index = ordered_index(entries, ["point", "wave", "from", "to"])
    return pd.DataFrame(numbers.reshape(len(entries), -1), index, COLUMNS + DIFFERENCES)


def _check_available(posterior: Posterior, others: list[str]) -> None:
    if others and posterior.respondents is None:
        raise InputError(
            "This fit was saved with rows=False, so it cannot average over its respondents. "
            f"Give values for {listed(others)} too."
        )
    record = posterior.attachments.withheld
    if record.small(len(posterior.classes)).any() or record.intervals or record.transition_columns:
        raise InputError(
            "This fit withholds coefficients of its transitions, as they describe a small group. "
            "Use the fit that was saved with its rows."
        )


def _starting_in(posterior: Posterior, interval: int, origin: int, over: list[str]) -> Population:
    """Return the interval's predictors, among those who start it in the class ``origin``."""
    dataset, members = posterior.dataset, posterior.wave_probabilities[:, interval, origin] + 1e-300
    completions = dataset.transition_completions
    frame = completions.frame[interval :: dataset.codebook.waves.intervals].reset_index(drop=True)
    averaging = sparse.csr_array(sparse.diags_array(members) @ completions.averaging())
    return Population.of(dataset, frame[over], averaging, size=float(dataset.weights @ members))
