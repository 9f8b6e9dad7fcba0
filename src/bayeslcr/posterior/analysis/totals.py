"""The total of a respondent's answers that the predictive check uses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data.codebook import Item
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.text import counted
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.posterior.scores import answer_numbers


@dataclass(frozen=True, eq=False)
class Total:
    """``scores`` has the score of each answer to each coded item. ``meaning`` is in words."""

    scores: Sequence[Integers]
    meaning: str

    @classmethod
    def of(cls, dataset: Dataset) -> "Total":
        """A sum of the items whose order is certain, or if few have one, of unusual answers.

        It is of the coded items alone, since measured ones have no common unit.
        """
        items = dataset.codebook.coded
        without = ""
        if measured := dataset.codebook.measured:
            without = f" It leaves out {counted(len(measured), 'measured item')}."
        unordered = sum(not item.ordered for item in items)
        if 2 * unordered > len(items):
            scores = [
                _unusual(item, answers, dataset.weights)
                for item, answers in zip(items, dataset.answers.T, strict=True)
            ]
            return cls(
                scores,
                "Most items' answers have no known order, so the total is the number of items on "
                f"which a respondent did not give the most common answer.{without}",
            )
        meaning = "The total adds up the items' answers in steps of one, with none reversed."
        if unordered:
            meaning += f" It leaves out {counted(unordered, 'item')} with no known order."
        return cls([_steps(item) for item in items], meaning + without)

    def __call__(self, answers: NDArray[np.int8]) -> Integers:
        """Each respondent's total, from (item, respondent) answers with none missing."""
        return np.sum(
            [scores.take(given) for scores, given in zip(self.scores, answers, strict=True)], 0
        )


def _steps(item: Item) -> Integers:
    """Answers count up from their first number if numbered in steps of one, and else from 1."""
    if not item.ordered:
        return np.zeros(len(item.answers), np.int64)
    numbers = answer_numbers(item)
    first = 1
    if numbers is not None and np.all(np.diff(numbers) == 1) and abs(numbers[0]) <= 10:
        first = int(numbers[0])
    return first + np.arange(len(item.answers))


def _unusual(item: Item, answers: NDArray[np.int8], weights: Floats) -> Integers:
    """0 for the most common answer, and 1 for the others. Their text settles a tie."""
    given = answers >= 0
    sizes = np.bincount(answers[given], weights[given], len(item.answers))
    commonest = min(range(len(sizes)), key=lambda at: (-sizes[at], item.answers[at]))
    return (np.arange(len(sizes)) != commonest).astype(np.int64)
