"""The results of a multilevel study: the classes of groups, and each group's membership."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.multilevel import Nesting
from bayeslcr.data.population.design import Units
from bayeslcr.data.population.reading import spelling
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior import disclosure
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.posterior.disclosure import PUBLIC
from bayeslcr.posterior.population.design_variance import PROBABILITY
from bayeslcr.posterior.quantity import Dimension, Quantity
from bayeslcr.sampling.draws import CLASS, Draws

_DRAWS = 1000


def variance_parts(draws: Draws) -> Floats:
    """Return the (2, ..., class) variance of membership between the classes of groups, and in all.

    With m_h the share of respondents in class h of groups, and p_hk that of class k among them,
    they are sum_h m_h (p_hk - p_k)^2 and p_k (1 - p_k). Here m varies with the shares of the groups
    too, as those in the data are only a sample.
    """
    omega = draws.group_class_shares
    members = draws.group_members * omega / omega.reshape(-1, omega.shape[-1]).mean(axis=0)
    members = (members / members.sum(axis=-1, keepdims=True))[..., None, :]
    shares = np.sum(members * draws.group_shares, axis=-1)
    between = np.sum(members * (draws.group_shares - shares[..., None]) ** 2, axis=-1)
    return np.stack([between, shares * (1 - shares) + 1e-300])


def group_quantities(codebook: Codebook) -> Iterator[Quantity]:
    """Declare the stored arrays, which are empty without classes of groups, and what they give."""
    labels = codebook.multilevel.labels
    has_classes = len(labels) > 1
    stored = Dimension.of("group_class", labels if has_classes else ())
    internal = partial(Quantity, monitored=False, exported=False)
    yield internal(
        "group_intercept", "group_intercepts", (CLASS, stored), disclosure.GROUP_INTERCEPTS
    )
    yield internal(
        "group_member_share", "group_members", (stored,), disclosure.OF_ALL_GROUP_CLASSES
    )
    yield Quantity(
        "group_class_share", "group_class_shares", (stored,), PUBLIC, PROBABILITY, sums_to_one=True
    )
    by_group_class = disclosure.of_group_classes(len(stored.labels))
    yield Quantity("group_share", "group_shares", (CLASS, stored), by_group_class, PROBABILITY)
    if has_classes:
        derived = partial(Quantity, bounds=PROBABILITY, monitored=False)
        rule = disclosure.OF_ALL_GROUP_CLASSES
        by_class = replace(rule, small_classes=True)
        yield derived(
            "group_variation", lambda it: np.divide(*variance_parts(it)), (CLASS,), by_class
        )
        yield derived(
            "total_group_variation",
            lambda it: np.divide(*variance_parts(it).sum(axis=-1)),
            (),
            rule,
        )


def group_probabilities(dataset: Dataset, draws: Draws) -> pd.DataFrame:
    """Tabulate each group's probability of each class of groups, given its members' answers."""
    assert dataset.nesting is not None
    codes, labels = dataset.nesting.codes, dataset.codebook.multilevel.labels
    values = np.ones((len(codes), 1))
    if len(labels) > 1:
        values = Classifier.of(dataset).group_probabilities(draws.thinned(_DRAWS))
    return pd.DataFrame(values, codes, pd.Index(labels, name="group_class"))


def with_fitted_members(new: Dataset, fitted: Dataset | None) -> Dataset:
    """Put the fit's own members of the groups that new rows belong to after those rows.

    A new row in such a group then has no weight. So the group's class is the one that the fit
    found, and the fit's own rows are predicted as they were classified.
    """
    if not (new.nesting and fitted and fitted.nesting and fitted.units):
        return new
    places = {spelling(code): at for at, code in enumerate(new.nesting.codes) if code}
    groups = np.array([places.get(spelling(code), -1) for code in fitted.nesting.codes])[
        fitted.nesting.of_row
    ]
    rows = np.flatnonzero(groups >= 0)
    counts = np.append(new.counts * ~np.isin(new.nesting.of_row, groups), fitted.counts[rows])
    weights, ones = (
        np.append(np.ones(len(new.counts)), fitted.units.weights[rows]),
        np.ones_like(counts),
    )
    return replace(
        new,
        answers=np.concatenate([new.answers, fitted.answers[rows]]),
        values=np.concatenate([new.values, fitted.values[rows]]),
        predictors=pd.concat([new.predictors, fitted.predictors.iloc[rows]], ignore_index=True),
        counts=counts,
        units=Units(weights, ones.cumsum() - 1, ones, ones),
        known=None
        if fitted.known is None
        else np.append(np.full(len(new.counts), -1, np.int8), fitted.known[rows]),
        nesting=Nesting(np.append(new.nesting.of_row, groups[rows]), new.nesting.codes),
    )
