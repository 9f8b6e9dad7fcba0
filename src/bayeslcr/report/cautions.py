"""Cautions about the items' types."""

import itertools

import numpy as np

from bayeslcr.class_count.normal_scores import piles
from bayeslcr.data.codebook import Item
from bayeslcr.data.covariance import NORMAL_TYPE
from bayeslcr.data.item_types import (
    CENSORED_TYPE,
    DEFAULT_TYPE,
    ITEM_TYPES,
    ORDERED_TYPE,
    OVERDISPERSED_TYPE,
)
from bayeslcr.data.options.types import types_by_item
from bayeslcr.posterior.analysis.shapes import retyped, spelled_types
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.censoring import uncensored_note
from bayeslcr.report.classes import class_names, has_contrasts, small_classes
from bayeslcr.report.distributions import by_row, distributions, moments
from bayeslcr.report.naming import Shown
from bayeslcr.report.wording import joined, series

_NEARLY_ALL = 0.85  # of the distance between two classes
_LITTLE = 0.125  # a distance: that of two normal distributions whose means are one sd apart
_FAR = 3.0  # between two classes' means, in the larger of their sds, from which there are two modes
_BALANCED = 0.25  # the smaller class's share of a pair, from which it is not the other's tail
_MOSTLY_CENSORED = 0.9  # of a class, from which its mean is weakly identified


def measured_cautions(posterior: Posterior, shown: Shown = str) -> list[str]:
    """Return the cautions about measured items' profiles, from a shareable view."""
    if not posterior.codebook.measured or posterior.lacks_evidence or posterior.codebook.growth:
        return []
    cautions = (_censoring, _lone_items, floor_caution)
    return list(filter(None, (caution(posterior, shown) for caution in cautions)))


def _censoring(posterior: Posterior, shown: Shown) -> str:
    """Say that means are before censoring, and warn of classes that lie nearly all at a limit."""
    if not (note := uncensored_note(posterior.codebook.measured)):
        return ""
    names = class_names(posterior)
    entries = [
        f"{series(shown(names[k]) for k in classes)} at the {end} of {shown(item)}"
        for (item, end), shares in by_row(posterior.at_limits).items()
        if (classes := np.flatnonzero(shares[:, 0] >= _MOSTLY_CENSORED).tolist())
    ]
    if not entries:
        return note
    return (
        f"{note} Some classes lie almost wholly at a limit ({_first_few(entries)}). The data say "
        "little of how far beyond it their means are, so those and their standard deviations "
        "depend on the prior, and the share at the limit describes them better."
    )


def _wider_types(posterior: Posterior, items: list[Item]) -> str:
    """Spell the whole ``types`` that makes those of these items censored or negative binomial.

    It is blank if they all are so already.
    """
    changes = {
        item.name: OVERDISPERSED_TYPE if ITEM_TYPES[item.type].whole else CENSORED_TYPE
        for item in items
        if item.type not in (CENSORED_TYPE, OVERDISPERSED_TYPE)
    }
    return retyped(posterior.provenance.reading.get("types"), changes) if changes else ""


def _lone_items(posterior: Posterior, shown: Shown) -> str:
    """Warn of pairs of classes that only one measured item tells apart.

    Such a pair may be one class in which the item has another shape. No check within the classes
    can see that, since together they fit the shape. The measure is Bhattacharyya's distance, -log
    sum_y sqrt(p_y q_y), which adds up over items that are independent within classes.
    """
    if not has_contrasts(posterior):
        return ""
    items = posterior.codebook.items
    names = class_names(posterior)
    roots = [np.sqrt(np.maximum(probabilities, 0.0)) for probabilities in distributions(posterior)]
    overlaps = np.array([root.T @ root for root in roots])
    distances = np.nan_to_num(-np.log(np.clip(overlaps, 1e-3, 1.0)))
    found, lone = [], []
    for first, second in itertools.combinations(np.flatnonzero(~small_classes(posterior)), 2):
        by_item = distances[:, first, second]
        item = items[by_item.argmax()]
        rest = by_item.sum() - by_item.max()
        is_lone = item.measured and rest < min(_LITTLE, (1 - _NEARLY_ALL) * by_item.sum())
        if is_lone and not _are_two_modes(posterior, item, [int(first), int(second)]):
            found.append(f"{shown(names[first])} and {shown(names[second])} on {shown(item.name)}")
            lone.append(item)
    if not found:
        return ""
    types = _wider_types(posterior, [item for item in lone if _may_be_wider(posterior, item)])
    return joined(
        f"Some classes differ on little but one measured item ({_first_few(found)}). "
        "Such a pair may be one class, in which the item is skewed or more spread out than its "
        "type allows. See if it remains with the item transformed, or grouped into bands.",
        f"For a floor, a ceiling or overdispersion, use {types}." if types else "",
    )


def _are_two_modes(posterior: Posterior, item: Item, pair: list[int]) -> bool:
    """Whether two classes lie too far apart on a normal item for its skew to have made them.

    A long tail gives a far class too, but a small one, and none if the number allowed for skew.
    """
    choice = posterior.choice.covariances if posterior.choice else None
    shaped = [name for names in choice.shapes.values() for name in names] if choice else []
    if item.type != NORMAL_TYPE or _may_be_wider(posterior, item):
        return False
    _, means, sds = moments(posterior)[item.name]
    shares = posterior.shares["mean"].to_numpy()[pair]
    was_allowed_for = choice and posterior.specification.chosen and item.name not in shaped
    is_no_tail = was_allowed_for or shares.min() >= _BALANCED * shares.sum()
    return bool(is_no_tail and np.ptp(means[pair, 0]) >= _FAR * sds[pair, 0].max())


def _may_be_wider(posterior: Posterior, item: Item) -> bool:
    """Whether an item is a count, or is seen to have a floor or a ceiling."""
    if ITEM_TYPES[item.type].whole or posterior.respondents is None:
        return ITEM_TYPES[item.type].whole
    dataset = posterior.dataset.occasions
    values = dataset.values[:, posterior.codebook.measured.index(item)]
    given = ~np.isnan(values)
    tallies = np.bincount(np.unique(values[given], return_inverse=True)[1], dataset.counts[given])
    return bool(piles(tallies).any())


def floor_caution(posterior: Posterior, shown: Shown = str) -> str:
    """Warn of the standard deviations that sit at their lower bound."""
    names = class_names(posterior)
    entries = [
        f"{shown(item)} in {series(shown(names[k]) for k in classes)}"
        for item, classes in posterior.attachments.withheld.at_floor.items()
    ]
    if not entries:
        return ""
    at_floor = posterior.attachments.withheld.at_floor
    items = [item for item in posterior.codebook.measured if item.name in at_floor]
    types = _wider_types(posterior, items)
    return joined(
        f"A standard deviation sits at its floor ({_first_few(entries)}), which keeps a "
        "class from closing in on one value, so the true spread may be smaller.",
        f"If many share the lowest or the highest value, use {types}." if types else "",
        f"If many share a value inside the range, group the item into bands and make it "
        f"{ORDERED_TYPE}." * any(not ITEM_TYPES[item.type].whole for item in items),
    )


def _first_few(entries: list[str]) -> str:
    rest = [f"and {len(entries) - 3:,} more"] if len(entries) > 3 else []
    return "; ".join(entries[:3] + rest)


def ordinal_hint(posterior: Posterior) -> str:
    """Suggest the ordinal type if most items look ordinal and none was declared categorical."""
    codebook = posterior.codebook
    count = len(codebook.look_ordinal)
    asked = types_by_item(posterior.provenance.reading.get("types")).values()
    if 2 * count <= len(codebook.items) or DEFAULT_TYPE in asked:
        return ""
    which = "The items" if count == len(codebook.items) else f"{count:,} of the items"
    return (
        f"{which} look ordinal, with three or more answers in order, and this fit makes no use of "
        "that order. If the answers are steps of a scale, a model with fewer parameters may do: "
        f"fit again with {spelled_types(codebook.ordinal_types)}, and see its checks."
    )
