"""A posterior's draws of who belongs with whom, and their summaries by input row."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from bayeslcr.errors import InputError
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.posterior.partitions import summaries
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.sampling.budget import label_draws

MAX_COCLUSTERING_ROWS = 10_000
_PARTITION_DRAWS = 1000


class Clustering:
    """Summarises the posterior over partitions of the respondents.

    A row with a count stands for several respondents, and is shown in the class that most of them
    have.
    """

    def __init__(self, posterior: Posterior) -> None:
        if posterior.codebook.waves:
            raise InputError(
                "In a panel study people change class, so there is no one partition of them. Each "
                "person's class at each wave is in fit.assigned and fit.membership, and the "
                "commonest sequences of classes are in fit.paths."
            )
        self._posterior = posterior
        self._dataset = posterior.dataset
        counts = self._dataset.counts
        self._firsts = np.cumsum(counts) - counts
        self._rows = np.repeat(np.arange(len(counts)), counts)

    @cached_property
    def labels(self) -> NDArray[np.int8]:
        """The (draw, respondent) class labels. With a fixed count they are drawn on demand."""
        posterior = self._posterior
        respondents = len(self._rows)
        if posterior.specification.fixed:
            rng = np.random.default_rng([posterior.specification.seed, 1])
            draws = posterior.draws.thinned(label_draws(respondents))
            return Classifier.of(self._dataset).labels(rng, draws, self._dataset.counts)
        labels = posterior.run.labels.reshape(-1, respondents)
        if posterior.condition:
            labels = labels[
                [np.count_nonzero(np.bincount(draw)) == posterior.condition for draw in labels]
            ]
        if not len(labels):
            raise InputError(
                f"Too few draws have {posterior.condition} classes to partition the rows."
            )
        return labels

    @property
    def _thinned(self) -> NDArray[np.int8]:
        return self.labels[:: -(-len(self.labels) // _PARTITION_DRAWS)]

    @property
    def _likeliest(self) -> NDArray[np.integer]:
        return self._posterior.probabilities.argmax(axis=1)[self._rows]

    @cached_property
    def _point_estimate(self) -> NDArray[np.integer]:
        return summaries.minimise_vi(self._thinned, [self._likeliest])

    def coclustering(self, rows: Sequence[Any] | None) -> pd.DataFrame:
        index = self._dataset.index
        chosen = np.arange(len(index)) if rows is None else index.get_indexer_for(pd.Index(rows))
        if np.any(chosen < 0):
            raise InputError(
                "rows= takes labels from the index of fit.membership, and one is not there."
            )
        if len(chosen) > MAX_COCLUSTERING_ROWS:
            raise InputError(
                f"A table of {len(chosen):,} by {len(chosen):,} rows passes the limit of "
                f"{MAX_COCLUSTERING_ROWS:,}. Choose some, as in "
                "coclustering(rows=fit.membership.index[:1000])."
            )
        used = self._dataset.used[chosen]
        respondents = self._firsts[np.maximum(np.cumsum(self._dataset.used)[chosen] - 1, 0)]
        matrix = summaries.coclustering(self.labels[:, respondents])
        matrix[~used], matrix[:, ~used] = np.nan, np.nan
        return pd.DataFrame(matrix, index[chosen], index[chosen], copy=False)

    def partition(self, method: str, classes: int | None) -> pd.Series:
        if method not in ("vi", "exact", "nearest"):
            raise InputError(f"A partition's method is 'vi', 'exact' or 'nearest', not {method!r}.")
        if method == "nearest":
            return self._series(summaries.nearest_draw(self._thinned, classes))
        if classes is not None:
            raise InputError("A partition with a given number of classes needs method='nearest'.")
        if method == "exact":
            return self._series(summaries.minimise_exact_vi(self._thinned, [self._likeliest]))
        return self._series(self._point_estimate)

    def credible_ball(self, level: float) -> summaries.CredibleBall:
        ball = summaries.credible_ball(self._point_estimate, self._thinned, level)
        return ball.map(lambda labels: self._series(labels, by_respondent=True))

    def by_respondent(self) -> pd.Series:
        """Return the default partition, with each row repeated as often as its count."""
        return self._series(self._point_estimate, by_respondent=True)

    def members(self) -> NDArray[np.int64]:
        """Count the (row used, class) respondents that the default partition puts in each class.

        Those in a cluster that matches no class are counted nowhere.
        """
        rows, classes = self._posterior.probabilities.shape
        positions = self._matched(self._point_estimate)
        counts = [np.bincount(self._rows[positions == at], minlength=rows) for at in range(classes)]
        return np.column_stack(counts)

    def _matched(self, labels: NDArray[np.integer]) -> NDArray[np.int64]:
        """Number each cluster as the class it overlaps most; any left over come after those."""
        probabilities = self._posterior.probabilities[self._rows]
        clusters = int(labels.max()) + 1
        overlap = np.transpose(
            [np.bincount(labels, in_class, clusters) for in_class in probabilities.T]
        )
        matched, classes = linear_sum_assignment(overlap, maximize=True)
        positions = np.full(clusters, -1)
        positions[matched] = classes
        positions[positions < 0] = probabilities.shape[1] + np.arange(np.sum(positions < 0))
        return positions[labels]

    def _series(self, labels: NDArray[np.integer], by_respondent: bool = False) -> pd.Series:
        matched = self._matched(labels)
        used = self._dataset.used
        index = self._dataset.index
        if by_respondent:
            repeats = np.ones(len(used), int)
            repeats[used] = self._dataset.counts
            used = np.repeat(used, repeats)
            index = index.repeat(repeats)
        elif len(self._firsts) < len(matched):
            matched = pd.crosstab(self._rows, matched).idxmax(axis=1).to_numpy()
        classes = self._posterior.classes
        names = [*classes, *range(len(classes) + 1, matched.max() + 2)]
        positions = np.full(len(used), -1)
        positions[used] = matched
        values = pd.array(names, dtype="string" if self._posterior.names else "Int64")
        return pd.Series(values.take(positions, allow_fill=True), index, name="class")
