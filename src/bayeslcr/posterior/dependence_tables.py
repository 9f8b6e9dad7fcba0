"""The tables of a fit with local dependence. A table is empty if its option was not given."""

from functools import cached_property

import numpy as np
import pandas as pd

from bayeslcr.data.dataset import Dataset
from bayeslcr.kernels.likelihood.latent import OUTLIER, TRAIT, TRAIT_SQUARE
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.sampling.draws import Draws

TRAIT_COLUMNS, OUTLIER_COLUMN = ["trait", "trait_sd"], "outlier_probability"


class DependenceTables:
    """The members are described in :class:`bayeslcr.Fit`."""

    def __init__(self, posterior: Posterior) -> None:
        self._posterior, self._codebook = posterior, posterior.codebook

    @property
    def loadings(self) -> pd.DataFrame:
        return self._posterior.estimates("loading")

    @property
    def trait_means(self) -> pd.DataFrame:
        return self._posterior.estimates("trait_mean")

    @property
    def pair_effects(self) -> pd.DataFrame:
        return self._posterior.estimates("pair_effect")

    @property
    def direct_inclusion(self) -> pd.Series:
        return self._posterior.inclusion("direct_inclusion")

    @property
    def direct_effects(self) -> pd.DataFrame:
        table = self._posterior.estimates("direct_effect")
        items = table.index.get_level_values("item")
        return table.assign(inclusion=self.direct_inclusion[items].to_numpy())

    @property
    def outlier_share(self) -> pd.Series:
        if not self._codebook.dependence.outliers:
            return pd.Series(dtype=float, name="outliers")
        return self._posterior.estimates("outlier_share").iloc[0].rename("outliers")

    @cached_property
    def scores(self) -> pd.DataFrame:
        return latent_scores(self._posterior.dataset, self._posterior.draws)

    @property
    def trait_scores(self) -> pd.DataFrame:
        if not self._codebook.dependence.trait:
            return pd.DataFrame(columns=["mean", "sd"], dtype=float)
        return self.scores[TRAIT_COLUMNS].set_axis(["mean", "sd"], axis=1)

    @property
    def outlier_probability(self) -> pd.Series:
        if not self._codebook.dependence.outliers:
            return pd.Series(dtype=float, name=OUTLIER_COLUMN)
        return self.scores[OUTLIER_COLUMN].copy()


def latent_scores(dataset: Dataset, draws: Draws) -> pd.DataFrame:
    """Tabulate each input row's posterior mean and sd of the trait, and its P(outlier).

    Only the columns that the model has are returned. In a panel study a row is a person.
    """
    dependence = dataset.codebook.dependence
    table = pd.DataFrame(np.nan, dataset.index, [*TRAIT_COLUMNS, OUTLIER_COLUMN])
    if (dependence.trait or dependence.outliers) and dataset.used.any() and draws.shares.size:
        some = draws.thinned(1000 if len(dataset.counts) < 20_000 else 100)
        moments = Classifier.of(dataset).latent_moments(some)
        sds = np.sqrt(np.maximum(moments[TRAIT_SQUARE] - moments[TRAIT] ** 2, 0.0))
        table.iloc[dataset.used] = np.column_stack([moments[TRAIT], sds, moments[OUTLIER]])
    return table.loc[:, [dependence.trait, dependence.trait, dependence.outliers]]
