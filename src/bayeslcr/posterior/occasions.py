"""People and their occasions: the index of results by wave, and the pooled occasions.

An occasion is one person at one wave. In a study of one time it is simply a row, and everything
here returns what it is given.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayeslcr.data.dataset import Dataset
from bayeslcr.data.population.design import Units
from bayeslcr.data.waves import WAVE
from bayeslcr.kernels.numerics.arrays import Floats, Integers


def occasion_rows(dataset: Dataset, rows: Integers) -> Integers:
    """Return the positions in ``dataset.occasions`` of each of these rows' occasions in turn."""
    attended = dataset.attended
    return (attended.cumsum().reshape(attended.shape) - 1)[rows][attended[rows]]


def clustered_occasions(dataset: Dataset) -> Dataset:
    """Return the pooled occasions, with each person as a cluster unless a design has its own units.

    A model of one time that is fitted to them then has standard errors that allow for the
    dependence between a person's waves.
    """
    if dataset.units or not dataset.codebook.waves:
        return dataset.occasions
    people, one_stratum = np.nonzero(dataset.attended)[0], np.zeros_like(dataset.counts)
    units = Units(np.ones(len(people)), people, one_stratum, dataset.counts)
    return replace(dataset.occasions, units=units)


def by_occasion(dataset: Dataset, values: Floats, columns: pd.Index) -> pd.DataFrame:
    """Tabulate (row used, wave, column) values for every input row, with the others blank.

    In a panel study the index has each person's every wave, attended or not.
    """
    waves = max(len(dataset.codebook.waves.names), 1)
    table = np.full((len(dataset.used), waves, len(columns)), np.nan)
    table[dataset.used] = values.reshape(len(values), waves, len(columns))
    return pd.DataFrame(table.reshape(len(table) * waves, len(columns)), _index(dataset), columns)


def _index(dataset: Dataset) -> pd.Index:
    """The levels keep the order of the people and of the waves, so that unstacking does too."""
    people, waves = dataset.index, dataset.codebook.waves.names
    if not waves:
        return people
    parts = [people.get_level_values(level).factorize() for level in range(people.nlevels)]
    codes = [codes.repeat(len(waves)) for codes, _ in parts]
    return pd.MultiIndex(
        [*(labels for _, labels in parts), list(waves)],
        [*codes, np.tile(np.arange(len(waves)), len(people))],
        names=[*people.names, WAVE],
    )
