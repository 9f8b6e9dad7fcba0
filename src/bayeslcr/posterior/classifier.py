"""Class probabilities of rows under each draw, a bounded block of draws at a time."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data.dataset import Dataset
from bayeslcr.kernels.evaluation import classify
from bayeslcr.kernels.state import Floats
from bayeslcr.sampling.draws import Draws
from bayeslcr.sampling.layout import (
    answer_cells,
    capacity_for,
    lay_out,
    merge_rows,
    new_state,
    new_work,
)

_BLOCK = 2**17  # numbers in a block, which then stays in cache


class Classifier:
    """Works on distinct rows: ``sets`` gives each row's place among them."""

    def __init__(
        self,
        answers: NDArray[np.int8],
        levels: list[int],
        design: Floats,
        weights: NDArray[np.number],
    ) -> None:
        firsts, self.sets = merge_rows(answers, design)
        if len(firsts) < len(answers):
            answers, design = answers[firsts], design[firsts]
        self.rows = lay_out(answers, levels, design, np.bincount(self.sets, weights))

    @classmethod
    def of(cls, dataset: Dataset) -> "Classifier":
        codebook = dataset.codebook
        levels = [len(item.answers) for item in codebook.items]
        return cls(
            dataset.answers, levels, codebook.design.matrix(dataset.predictors), dataset.counts
        )

    def blocks(self, draws: Draws, likelihoods: bool = False) -> Iterator[tuple[Floats, Floats]]:
        """Probabilities (draw, class, distinct row) and log likelihoods (draw, distinct row).

        The draws are pooled and have one number of classes. Unless ``likelihoods`` are asked for,
        they have no columns.
        """
        rows, classes = self.rows, draws.shares.shape[1]
        capacity, count, cells = capacity_for(classes), len(rows.weights), answer_cells(rows.heads)
        state, work = new_state(rows, classes, capacity), new_work(rows, capacity)
        step = max(1, _BLOCK // max(classes * count, state.parameters.size))
        for first in range(0, len(draws), step):
            profiles = draws.profiles[first : first + step].transpose(0, 2, 1)
            coefficients = draws.coefficients[first : first + step].transpose(0, 2, 1)
            packed = np.zeros((len(profiles), *state.parameters.shape))
            packed[:, cells, :classes] = np.log(np.maximum(profiles, np.float32(1e-37)))
            packed[:, rows.heads[-1] :, :classes] = coefficients
            out = np.empty((len(packed), classes, count))
            values = np.empty((len(packed), count * likelihoods))
            classify(rows, state, work, packed, out, values)
            yield out, values

    def mean(self, draws: Draws) -> Floats:
        """(row, class) probabilities averaged over the draws."""
        summed = np.zeros((draws.shares.shape[1], len(self.rows.weights)))
        for block, _ in self.blocks(draws):
            summed += block.sum(axis=0)
        return summed.T[self.sets] / len(draws)

    def labels(
        self, rng: np.random.Generator, draws: Draws, repeats: NDArray[np.int64]
    ) -> NDArray[np.int8]:
        """(draw, respondent) one draw of every class from each draw of the parameters."""
        sets = np.repeat(self.sets, repeats)
        labels, filled = np.zeros((len(draws), len(sets)), np.int8), 0
        for block, _ in self.blocks(draws):
            for part in np.array_split(
                block, min(len(block), 1 + len(block) * len(sets) // _BLOCK)
            ):
                points = rng.random((len(part), len(sets)))
                for group in range(part.shape[1] - 1):
                    points -= part[:, group, sets]
                    labels[filled : filled + len(part)] += points >= 0
                filled += len(part)
        return labels
