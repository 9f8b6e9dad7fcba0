"""Draw answers from a finite mixture, given each respondent's component.

This is the one simulator behind `simulate`, the bootstrap test and the predictive checks. The items
are divided into blocks, which are independent given the component. Each block holds its
distribution in every component, and draws an (item, respondent) array. Answers count from 0.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Probabilities = NDArray[np.floating]
Indices = NDArray[np.integer]


class IndependentBlock(NamedTuple):
    """Coded items, each drawn from its own categorical distribution."""

    items: Sequence[int]
    levels: Indices  # (item,) the numbers of answers
    probabilities: Probabilities  # (component, answer), the items' answers end to end

    def draw(self, rng: Generator, components: Indices) -> Indices:
        return _draw_categorical(rng, self.probabilities, self.levels, components)


class JointBlock(NamedTuple):
    """Coded items that are drawn together, from one table of their joint answers."""

    items: Sequence[int]
    answers: Indices  # (joint answer, item)
    probabilities: Probabilities  # (component, joint answer)

    def draw(self, rng: Generator, components: Indices) -> Indices:
        sizes = np.array([len(self.answers)])
        return self.answers[_draw_categorical(rng, self.probabilities, sizes, components)[0]].T


class MeasuredBlock(NamedTuple):
    """One measured item. ``distribution`` takes means and sds to a frozen SciPy distribution."""

    items: Sequence[int]
    distribution: Callable[..., Any]
    means: NDArray[np.float64]  # (component,)
    sds: NDArray[np.float64]  # (component,)

    def draw(self, rng: Generator, components: Indices) -> NDArray[Any]:
        distribution = self.distribution(self.means[components], self.sds[components])
        return distribution.rvs(len(components), random_state=rng)[None]


class CorrelatedBlock(NamedTuple):
    """Items that are drawn together, from a multivariate normal distribution."""

    items: Sequence[int]
    means: NDArray[np.float64]  # (component, item)
    sds: NDArray[np.float64]  # (component, item)
    correlations: NDArray[np.float64]  # (component, item, item)

    def draw(self, rng: Generator, components: Indices) -> NDArray[np.float64]:
        z = rng.standard_normal((len(components), len(self.items)))
        for component, factor in enumerate(np.linalg.cholesky(self.correlations)):
            z[components == component] @= factor.T
        return (self.means[components] + self.sds[components] * z).T


ItemBlock = IndependentBlock | JointBlock | MeasuredBlock | CorrelatedBlock


def draw_answers(
    rng: Generator, blocks: Iterable[ItemBlock], components: Indices
) -> list[NDArray[Any]]:
    """Draw every item's (respondent,) answers, given the (respondent,) ``components``.

    The blocks use the random stream in their order, and the result is in the order of the items.
    An item that is in two blocks keeps the answers of the later one.
    """
    answers: dict[int, NDArray[Any]] = {}
    for block in blocks:
        answers.update(zip(block.items, block.draw(rng, components), strict=True))
    return [answers[j] for j in sorted(answers)]


def draw_category(rng: Generator, probabilities: Probabilities) -> NDArray[np.int64]:
    """Draw one category, counted from 0, for each row of (row, category) probabilities."""
    rows, size = probabilities.shape
    categories = _draw_categorical(rng, probabilities, np.array([size]), np.arange(rows))
    return categories[0].astype(np.int64)


def draw_paths(
    rng: Generator, first: Probabilities, transitions: Probabilities
) -> NDArray[np.int64]:
    """Draw each person's classes from a Markov chain, as (person, wave).

    The probabilities are (person, class) at the ``first`` wave, and (person, interval, from, to).
    """
    classes, people = [draw_category(rng, first)], np.arange(len(first))
    for interval in range(transitions.shape[1]):
        classes.append(draw_category(rng, transitions[people, interval, classes[-1]]))
    return np.column_stack(classes)


def _draw_categorical(
    rng: Generator, probabilities: Probabilities, sizes: Indices, components: Indices
) -> Indices:
    """Draw (variable, respondent) categories by inverting the distribution functions.

    ``probabilities`` is (component, category), with the categories of variables of these ``sizes``
    end to end. A draw is the number of cumulative probabilities, the last aside, that are at most a
    uniform variate. The variates have the precision of the probabilities.
    """
    dtype: Any = probabilities.dtype
    uniforms = rng.random((len(sizes), len(components)), dtype)
    categories = np.zeros(uniforms.shape, np.min_scalar_type(-sizes.max()))
    starts = sizes.cumsum() - sizes
    for category in range(sizes.max() - 1):
        masses = probabilities[:, starts + np.minimum(category, sizes - 1)]
        masses[:, category >= sizes - 1] = np.inf  # No variable goes past its last category.
        uniforms -= masses.T.take(components, axis=1)
        categories += uniforms >= 0
    return categories
