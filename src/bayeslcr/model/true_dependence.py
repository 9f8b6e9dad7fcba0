"""The true local dependence of a simulation: answers drawn with it, and their likelihood.

Given the class k, a standard normal trait t and a group x, the answers y of a cluster of items that
pairs join, counted from 0, have

    log P(y) = sum_j [log P_j(y_j | k) + y_j (loading_j t + direct_j x)]
               + sum over pairs (j, l) of effect_jl y_j y_l + constant.

A measured item is shifted by loading_j t + direct_j x, as its family defines. Nothing here uses
`EffectDesign`, so the fitted model's likelihood can be tested against this one.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

from bayeslcr.data.item_types import ITEM_TYPES
from bayeslcr.data.limits import MAX_JOINT_ANSWERS, check_limit
from bayeslcr.data.local_dependence import LocalDependence, joint_answers
from bayeslcr.errors import InputError
from bayeslcr.model.answer_sampler import JointBlock, MeasuredBlock, draw_answers
from bayeslcr.model.true_items import CodedItem, MeasuredItem, family_of

Floats = NDArray[np.float64]
Items = Mapping[str, CodedItem | MeasuredItem]

_TRAIT_NODES = np.linspace(-6, 6, 81)


@dataclass(frozen=True, kw_only=True)
class TrueDependence:
    """The fields of a `Scenario` that make its answers dependent within classes."""

    loadings: Mapping[str, float] = field(default_factory=dict, hash=False)
    pairs: Mapping[tuple[str, str], float] = field(default_factory=dict, hash=False)
    direct: Mapping[str, float] = field(default_factory=dict, hash=False)
    outliers: float = 0.0

    @property
    def dependence_options(self) -> dict[str, Any]:
        """The options of :func:`bayeslcr.fit` that model this dependence."""
        options = {
            "trait": bool(self.loadings),
            "pairs": list(self.pairs),
            "direct": self.direct and "x1",
            "outliers": bool(self.outliers),
        }
        return {name: value for name, value in options.items() if value}


def check_dependence(dependence: TrueDependence, items: Items, has_predictors: bool) -> None:
    coded = [name for name, item in items.items() if isinstance(item, CodedItem)]
    for what, effects in (
        ("loadings", dependence.loadings),
        ("direct", dependence.direct),
        ("pairs", dependence.pairs),
    ):
        if not isinstance(effects, Mapping) or not all(
            isinstance(value, Real) and np.isfinite(float(value)) for value in effects.values()
        ):
            raise InputError(f"A scenario's {what} is a dict of numbers.")
    if not {*dependence.loadings, *dependence.direct} <= items.keys():
        raise InputError("A scenario's loadings and direct effects are by item: y1, y2 and so on.")
    if not all(len(pair) == len(set(pair) & set(coded)) == 2 for pair in dependence.pairs):
        raise InputError("A scenario's pairs are of two coded items, as in {('y1', 'y2'): 1.0}.")
    if dependence.direct and not has_predictors:
        raise InputError("Direct effects are those of x1, so give the coefficients a slope for it.")
    if not isinstance(dependence.outliers, Real) or not 0 <= float(dependence.outliers) < 1:
        raise InputError(f"A scenario's outliers is a share below 1, not {dependence.outliers!r}.")
    if dependence.outliers and len(coded) < len(items):
        raise InputError("Outliers pick among an item's answers, so no item can be measured.")
    levels = [item.levels if isinstance(item, CodedItem) else 1 for item in items.values()]
    for cluster in _clusters(dependence, items):
        count = joint_answers(levels, cluster)
        check_limit(count, MAX_JOINT_ANSWERS, "joint answers to paired items", "Name fewer pairs.")


def draw_items(
    rng: np.random.Generator,
    dependence: TrueDependence,
    items: Items,
    classes: NDArray[np.int64],
    groups: Floats,
) -> tuple[dict[str, NDArray[Any]], dict[str, NDArray[Any]]]:
    """Draw answers given the (person, wave) classes and (person,) groups.

    Returns the items' columns, and those of any ``true_trait`` and ``true_outlier``. They have a
    row for each person's each wave, and coded answers count from 1. A person has one trait.
    """
    latent: dict[str, NDArray[Any]] = {}
    people, waves = classes.shape
    classes, groups = classes.ravel(), groups.repeat(waves)
    if dependence.dependence_options:
        traits = np.repeat(rng.standard_normal(people), waves)
        is_outlier = rng.random(len(classes)) < dependence.outliers
        blocks = _row_blocks(dependence, items, classes, traits, groups, is_outlier)
        drawn = draw_answers(rng, blocks, np.arange(len(classes)))
        if dependence.loadings:
            latent["true_trait"] = traits
        if dependence.outliers:
            latent["true_outlier"] = is_outlier
    else:
        drawn = draw_answers(rng, (item.block(j) for j, item in enumerate(items.values())), classes)
    columns = {
        name: answers.astype(np.int64) + 1 if isinstance(item, CodedItem) else answers
        for (name, item), answers in zip(items.items(), drawn, strict=True)
    }
    return columns, latent


def dependent_log_likelihood(
    dependence: TrueDependence, items: Items, frame: pd.DataFrame, classes: int
) -> tuple[Floats, Floats]:
    """Return the log likelihoods of a frame's answers, with missing ones summed out.

    The first, (row, class), is for a respondent who is no outlier, with the trait integrated out
    on an even grid. The second, (row,), is for one who answers uniformly at random.
    """
    rows, types = len(frame), [item.type for item in items.values()]
    answers = frame[list(items)].to_numpy(float, na_value=np.nan)
    groups = frame["x1"].to_numpy(float) if dependence.direct else np.zeros(rows)
    nodes = _TRAIT_NODES if dependence.loadings else np.zeros(1)
    log_joint = np.zeros((classes, len(nodes), rows)) + np.log(softmax(-(nodes**2) / 2))[:, None]
    at_random, no_outliers = np.zeros(rows), np.zeros(rows, bool)
    for k, node in np.ndindex(classes, len(nodes)):
        latent = np.full(rows, k), np.full(rows, nodes[node])
        for block in _row_blocks(dependence, items, *latent, groups, no_outliers):
            y = answers[:, block.items]
            if isinstance(block, MeasuredBlock):
                distribution = block.distribution(block.means, block.sds)
                is_count = ITEM_TYPES[types[block.items[0]]].whole
                log_density = distribution.logpmf if is_count else distribution.logpdf
                log_joint[k, node] += np.where(np.isnan(y[:, 0]), 0.0, log_density(y[:, 0]))
                continue
            agrees = ((y[:, None] == block.answers + 1) | np.isnan(y[:, None])).all(axis=2)
            log_joint[k, node] += np.log((block.probabilities * agrees).sum(axis=1) + 1e-300)
            if k == node == 0:
                at_random += np.log(agrees.mean(axis=1))
    return np.logaddexp.reduce(log_joint, axis=1).T, at_random


def _clusters(dependence: TrueDependence, items: Items) -> list[tuple[int, ...]]:
    """Return the positions of the items in each set that pairs join, single items included."""
    names = list(items)
    pairs = tuple((names.index(first), names.index(second)) for first, second in dependence.pairs)
    return LocalDependence(pairs=pairs).clusters(range(len(names)))


def _row_blocks(
    dependence: TrueDependence,
    items: Mapping[str, Any],
    classes: NDArray[np.int64],
    traits: Floats,
    groups: Floats,
    is_outlier: NDArray[np.bool_],
) -> Iterator[JointBlock | MeasuredBlock]:
    """Yield each cluster's distribution given the (row,) latent variables and groups.

    The trait is continuous, so every row is a mixture component of its own.
    """

    def shift(name: str) -> Floats:
        loading, direct = dependence.loadings.get(name, 0.0), dependence.direct.get(name, 0.0)
        return loading * traits + direct * groups

    all_names = list(items)
    for cluster in _clusters(dependence, items):
        names = [all_names[j] for j in cluster]
        if isinstance(item := items[names[0]], MeasuredItem):
            family = family_of(item)
            moments = np.take(item.means, classes), np.take(item.sds, classes)
            means, sds = family.shifted(*moments, shift(names[0]))
            yield MeasuredBlock(cluster, family.distribution, means, sds)
            continue
        answers = np.indices([items[name].levels for name in names]).reshape(len(names), -1)
        by_name = dict(zip(names, answers, strict=True))
        logits = np.zeros((len(classes), answers.shape[1]))
        for name, y in by_name.items():
            with np.errstate(divide="ignore"):
                logits += np.log(items[name].probabilities)[:, y][classes]
            logits += np.outer(shift(name), y)
        for (first, second), effect in dependence.pairs.items():
            if first in names:
                logits += effect * by_name[first] * by_name[second]
        logits[is_outlier] = 0.0
        yield JointBlock(cluster, answers.T, softmax(logits, axis=1))
