"""The predictive check that each item has, within classes, the distribution of its type.

A categorical item is saturated, and fits anything. Any other type can be wrong about the shape, and
classes can then form only to make up for that.
"""

import numpy as np
import pandas as pd

from bayeslcr.data.codebook import Item
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.item_types import (
    CENSORED_TYPE,
    DEFAULT_TYPE,
    ITEM_TYPES,
    ORDERED_TYPE,
    OVERDISPERSED_TYPE,
    type_name,
)
from bayeslcr.data.options import shell
from bayeslcr.data.options.types import type_values, types_by_item
from bayeslcr.data.text import counted, printable
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.posterior.analysis.banded import Banded
from bayeslcr.posterior.analysis.discrepancy import SIGNIFICANCE, Discrepancies, FloatArray
from bayeslcr.posterior.analysis.mixture_components import ComponentDraws

LEAST_MISPLACED = 0.03  # In large data, misfit that is too slight to matter is still significant.

_QUANTILES = (0.02, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.98)


def has_shape(item: Item) -> bool:
    """Return whether the item's type rules out any distribution. With two answers, none does."""
    return item.type != DEFAULT_TYPE and len(item.answers) != 2


def check_shapes(
    rng: np.random.Generator,
    dataset: Dataset,
    rows: Integers,
    sampled: ComponentDraws,
    weights: Floats,
    design_effects: Floats,
) -> pd.DataFrame:
    """Tabulate the misfit of the items that have a shape, worst first.

    A residual sum is the weight of a class's members at an answer or in a band, less the weight
    that the draw expects of those who answered the item. A replicate's counts are multinomial, at
    Kish's effective number of each component's members. The share misplaced is half the sum of the
    absolute residuals, over the weight of those who answered.

    ``rows`` and ``weights`` are (respondent,), as in ``sampled``. The ``design_effects`` are
    (item,).
    """
    items = [item for item in dataset.codebook.items if has_shape(item)]
    table = pd.DataFrame(
        {"type": [item.type for item in items]},
        pd.Index([item.name for item in items], name="item"),
    )
    if not items:
        return table.assign(misplaced=0.0, excess=0.0, p_value=1.0, flagged=False)
    banded = Banded.of(dataset, _QUANTILES)
    checked = np.array(list(map(has_shape, dataset.codebook.items)))
    answers = banded.answers(rows)[checked]
    levels = banded.levels[checked]
    classes = sampled.mixture.component_classes
    by_class = classes == np.arange(classes[-1] + 1)[:, None]

    shape = (len(classes), len(items), int(levels.max()))  # component, item, band
    exists = np.arange(shape[2]) < levels[:, None]
    item_of, respondent_of = np.nonzero(answers >= 0)
    band_index = item_of * shape[2] + answers[item_of, respondent_of]
    answer_weights = weights[respondent_of]
    discrepancies = Discrepancies(_sum_by_item, (len(by_class), *shape[1:]))
    for profile, components in zip(sampled.profiles(banded), sampled.components, strict=True):
        probabilities = np.zeros(shape)
        probabilities[:, exists] = profile[:, np.repeat(checked, banded.levels)]
        probabilities /= probabilities.sum(axis=2, keepdims=True)
        flat_index = components.astype(np.intp)[respondent_of] * exists.size + band_index
        observed = np.bincount(flat_index, answer_weights, probabilities.size).reshape(shape)
        sizes = observed.sum(axis=2)
        squares = np.bincount(flat_index // shape[2], answer_weights**2, sizes.size)
        squares = squares.reshape(sizes.shape)
        effective = np.rint(sizes**2 / np.maximum(squares, 1e-300)).astype(np.int64)
        weight_per_count = (sizes / np.maximum(effective, 1))[..., None]
        expected = sizes[..., None] * probabilities
        replicated = rng.multinomial(effective, probabilities) * weight_per_count
        tables = observed - expected, replicated - expected, expected
        discrepancies.add(*(np.tensordot(by_class, array, 1) for array in tables))

    answered = np.maximum(np.bincount(item_of, answer_weights, len(items)), 1)
    table["misplaced"] = _sum_by_item(np.abs(discrepancies.residuals)) / (2 * answered)
    table["excess"], table["p_value"] = discrepancies.test(design_effects[checked])
    table["flagged"] = (table["p_value"] < SIGNIFICANCE) & (table["misplaced"] >= LEAST_MISPLACED)
    return table.sort_values(["flagged", "misplaced"], ascending=False)


def _sum_by_item(table: FloatArray) -> FloatArray:
    return table.sum(axis=(0, 2))


def shape_finding(table: pd.DataFrame, asked: object) -> str:
    """Say what the check found, with a remedy for each flagged type. ``asked`` is ``types``."""
    flagged = table[table["flagged"]]
    if not len(table):
        return ""
    if not len(flagged):
        return "Within the classes, no item departs much from the distribution of its type."
    sentences = []
    for kind, items in flagged.groupby("type", sort=False):
        names = ", ".join(items.index[:3])
        if len(items) > 3:
            names = f"most of all {names}"
        sentences.append(
            f"Within the classes, {counted(len(items), f'{type_name(str(kind))} item')} "
            f"{'does' if len(items) == 1 else 'do'} not have the distribution of that type "
            f"({names}). {_remedy(str(kind), list(items.index), asked)}"
        )
    return " ".join([*sentences, "As it is, some classes may only make up for that misfit."])


def _remedy(kind: str, names: list[str], asked: object) -> str:
    grouping = f"group its values into a few bands and make it {ORDERED_TYPE}"
    if kind == OVERDISPERSED_TYPE:
        return f"For such an item, {grouping}."
    if ITEM_TYPES[kind].whole:
        option = retyped(asked, dict.fromkeys(names, OVERDISPERSED_TYPE))
        return f"If such counts are overdispersed, use {option}. Otherwise, for each, {grouping}."
    if ITEM_TYPES[kind].measured:
        option = retyped(asked, dict.fromkeys(names, CENSORED_TYPE))
        censoring = f"If many share its lowest or highest value, use {option}. "
        return (
            "If such an item is skewed, transform it, as by a logarithm. "
            f"{censoring * (kind != CENSORED_TYPE)}If many share a round value, {grouping}."
        )
    option = retyped(asked, dict.fromkeys(names, DEFAULT_TYPE))
    return f"Make such items {DEFAULT_TYPE}, with {option}."


def retyped(asked: object, changes: dict[str, str]) -> str:
    """Write the whole option that gives some items new types, and keeps those ``asked`` for."""
    return spelled_types(types_by_item(asked) | changes)


def spelled_types(types: str | dict[str, str]) -> str:
    """Write a whole value of the option, as in Python and on the command line."""
    words = (shell.option("types", value) for value in type_values(types_by_item(types)))
    return printable(f"types={types!r} ({' '.join(words)})")
