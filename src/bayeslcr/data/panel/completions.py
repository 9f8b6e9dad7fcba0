"""The ways in which each person's missing predictors of the transitions could be filled in.

The predictors over one interval have a joint `Distribution`, as those of the first class do. A
predictor that changes over time is joined there by the person's nearest known values of it, before
and after. A person's intervals are completed in turn, and a fixed predictor keeps the value that
it was given in the first. Past `MOST_COMPLETIONS`, a person's completions are a systematic sample,
so that any sum over them keeps its expectation.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from bayeslcr.data.predictors.completions import Completions, row_seeds, systematic_sample
from bayeslcr.data.predictors.design import Design
from bayeslcr.data.predictors.distribution import (
    Distribution,
    Floats,
    Integers,
    as_numbers,
    from_numbers,
)
from bayeslcr.data.predictors.estimation import estimate_distribution
from bayeslcr.data.waves import Waves

MOST_COMPLETIONS = 12  # of a person; as many as one numeric predictor has bins


@dataclass(frozen=True, eq=False)
class TransitionCompletions:
    """Each person's completions, each of which has the predictors over all of their intervals.

    A person who lacks nothing has one.
    """

    # (completion and interval, predictor) with nothing missing, by person and intervals fastest
    frame: pd.DataFrame
    # (person, completion) given the person's known predictors, and then zeros as padding
    probabilities: Floats

    @property
    def is_present(self) -> NDArray[np.bool_]:
        return self.probabilities > 0

    def averaging(self) -> sparse.csr_array:
        """Return the (person, completion of anyone) matrix of the probabilities."""
        people = np.nonzero(self.is_present)[0]
        entries = self.probabilities[self.is_present], (people, np.arange(len(people)))
        return sparse.csr_array(entries, (len(self.probabilities), len(people)))

    @classmethod
    def of(
        cls, waves: Waves, frame: pd.DataFrame, *responses: NDArray[Any]
    ) -> "TransitionCompletions":
        """Complete ``Dataset.transition_predictors``. The ``responses`` only seed any sample."""
        count, names = len(responses[0]), [variable.name for variable in waves.design.variables]
        if not (names and frame[names].isna().any(axis=None)):
            return cls(frame, np.ones((count, 1)))
        design = waves.imputation_design
        numbers = _with_neighbours(waves, frame)
        people, weights, seeds = np.arange(count), np.ones(count), row_seeds(numbers, *responses)
        is_fixed = [name not in waves.changing for name in names]
        for interval in range(waves.intervals):
            lacks = np.any(np.isnan(numbers[:, interval, : len(names)]), axis=1)
            step = Completions.of(
                design, waves.distribution, _as_frame(design, numbers[lacks, interval])
            )
            sizes = np.ones(len(people), np.int64)
            sizes[lacks] = np.diff(step.starts)
            parents = np.repeat(np.arange(len(people)), sizes)
            is_new, weights = lacks[parents], weights[parents]
            weights[is_new] *= step.probabilities
            kept, weights = _at_most(people[parents], weights, seeds + np.uint64(interval))
            filled = np.column_stack([as_numbers(step.frame[name]) for name in names])
            filled = filled[(is_new.cumsum() - 1)[kept[is_new[kept]]]]
            people, numbers = people[parents[kept]], numbers[parents[kept]]
            numbers[is_new[kept], interval, : len(names)] = filled
            numbers[:, :, np.flatnonzero(is_fixed)] = numbers[:, :1, np.flatnonzero(is_fixed)]
        places = np.arange(len(people)) - np.searchsorted(people, people)
        probabilities = np.zeros((count, places.max() + 1))
        probabilities[people, places] = weights / np.bincount(people, weights)[people]
        return cls(_as_frame(waves.design, np.concatenate(numbers)), probabilities)


def estimate_transition_distribution(
    waves: Waves, frame: pd.DataFrame, counts: Integers, weights: Floats
) -> Distribution:
    """Estimate ``Waves.distribution``, from the (person,) counts and weights."""
    if not waves.design.terms:
        return Distribution()
    design, numbers = waves.imputation_design, np.concatenate(_with_neighbours(waves, frame))
    # A neighbour that nobody has is given a constant, and so predicts nothing.
    numbers[:, np.isnan(numbers).all(axis=0)] = 0.0
    by_interval = np.repeat(counts, waves.intervals), np.repeat(weights, waves.intervals)
    return estimate_distribution(design, _as_frame(design, numbers), *by_interval)


def _with_neighbours(waves: Waves, frame: pd.DataFrame) -> Floats:
    """Return the (person, interval, variable) numbers of ``Waves.imputation_design``.

    If a person has a known value on one side only, that stands for both.
    """
    own, before, after = [], [], []
    for variable in waves.design.variables:
        own.append(
            table := pd.DataFrame(as_numbers(frame[variable.name]).reshape(-1, waves.intervals))
        )
        if variable.name in waves.changing and waves.intervals > 1:
            earlier, later = (
                table.ffill(axis=1).shift(1, axis=1),
                table.bfill(axis=1).shift(-1, axis=1),
            )
            before.append(earlier.fillna(later))
            after.append(later.fillna(earlier))
    return np.stack([table.to_numpy(float) for table in (*own, *before, *after)], axis=-1)


def _at_most(
    people: Integers, weights: Floats, seeds: NDArray[np.uint64]
) -> tuple[Integers, Floats]:
    """Return the positions of the completions that are kept, and their new weights."""
    kept, inclusion = systematic_sample(people, weights, seeds, MOST_COMPLETIONS)
    kept &= weights > 0
    return np.flatnonzero(kept), weights[kept] / inclusion[kept]


def _as_frame(design: Design, numbers: Floats) -> pd.DataFrame:
    """Invert `as_numbers`, for the first columns of (row, variable) numbers."""
    return pd.DataFrame(
        {
            variable.name: from_numbers(column, variable.levels)
            for variable, column in zip(design.variables, numbers.T, strict=False)
        }
    )
