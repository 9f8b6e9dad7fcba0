"""Match the options for a trait, pairs, direct effects and outliers with the coded data."""

from dataclasses import replace

import numpy as np

from bayeslcr.data.codebook import Codebook, Item
from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.limits import MAX_GROUPS, MAX_JOINT_ANSWERS, check_limit
from bayeslcr.data.local_dependence import LocalDependence, joint_answers
from bayeslcr.data.options import shell
from bayeslcr.data.options.dependence_options import COMMON
from bayeslcr.data.options.names import Names
from bayeslcr.data.options.request import Request
from bayeslcr.data.text import listed, quoted, text_of
from bayeslcr.errors import InputError

FEWEST_ORDERED = 3  # items, without which a trait is no more than their own dependence

_LEAST_SHARE = 0.01


def with_requested_dependence(dataset: Dataset, request: Request) -> Dataset:
    """Return the data, with the local dependence that was asked for in its codebook."""
    codebook = dataset.codebook
    dependence = LocalDependence(
        bool(request.trait), _pairs(dataset, request), outliers=bool(request.outliers)
    )
    if request.direct:
        columns = [variable.name for variable in codebook.design.variables]
        names = Names([*columns, codebook.waves.column or ""])
        dependence = _with_groups(dependence, dataset, names.names[names.position(request.direct)])
    if (
        dependence.trait
        and (count := sum(item.has_order for item in codebook.items)) < FEWEST_ORDERED
    ):
        raise InputError(
            f"trait= (--trait) needs at least {FEWEST_ORDERED} items whose answers have a known "
            f"order, and there {'is' if count == 1 else 'are'} {count}. Declare the order in "
            "answers= (--answers)."
        )
    if request.trait == COMMON:
        dependence = replace(dependence, directions=_directions(codebook))
    return with_dependence(dataset, dependence)


def _directions(codebook: Codebook) -> tuple[int, ...]:
    """Point a common loading at each test's positive result, or else up each item's scale."""
    if codebook.tests:
        return tuple(2 * answer - 1 for answer in codebook.tests.positive)
    if guessed := [item.name for item in codebook.coded if item.has_order and not item.ordered]:
        raise InputError(
            f"trait={COMMON!r} (--trait {COMMON}) needs to know which answer is the higher, and "
            f"cannot tell for {listed(guessed)}. Declare the order in answers= (--answers) or, if "
            "they are diagnostic tests, give positive= (--positive)."
        )
    return (1,) * len(codebook.items)


def with_dependence(dataset: Dataset, dependence: LocalDependence) -> Dataset:
    """Return the data with this local dependence, whose margins are taken from it."""
    if dependence:
        pooled = dataset.occasions
        margins = (
            _rounded_shares(np.bincount(given + 1, pooled.weights, len(item.answers) + 1)[1:])
            for item, given in zip(dataset.codebook.coded, pooled.answers.T, strict=True)
        )
        dependence = replace(dependence, margins=tuple(margins))
    return replace(
        dataset, codebook=replace(dataset.codebook, dependence=dependence or LocalDependence())
    )


def _rounded_shares(counts: np.ndarray) -> tuple[float, ...]:
    """Return the counts' shares to two decimals, as they are saved even without the rows."""
    return tuple(np.maximum(counts / counts.sum(), _LEAST_SHARE).round(2).tolist())


def _pairs(dataset: Dataset, request: Request) -> tuple[tuple[int, int], ...]:
    codebook = dataset.codebook
    names = Names([item.name for item in codebook.items])
    set_aside = Names([item.name for item in codebook.set_aside])
    pairs: dict[frozenset[int], tuple[int, int]] = {}
    for pair in request.pairs:
        for name in pair:
            if name in set_aside:
                reason = codebook.set_aside[set_aside.position(name)].reason
                raise _refusal(name, f"was set aside, as {reason}. Leave that pair out.")
            if name not in names:
                raise _refusal(name, f"is not among the items. {names.suggestion(name)}")
            _check_coded(codebook.items[names.position(name)])
        first, second = map(names.position, pair)
        if first == second:
            raise _refusal(pair[0], "cannot be paired with itself.")
        pairs.setdefault(frozenset((first, second)), (first, second))

    levels = [len(item.answers) for item in codebook.items]
    for cluster in LocalDependence(pairs=tuple(pairs.values())).clusters(range(len(levels))):
        what = f"joint answers to the paired items {listed([names.names[at] for at in cluster])}"
        remedy = "Name fewer pairs that share an item. If many go together, try trait= (--trait)."
        check_limit(joint_answers(levels, cluster), MAX_JOINT_ANSWERS, what, remedy)
    return tuple(pairs.values())


def _check_coded(item: Item) -> None:
    if item.measured:
        raise _refusal(
            item.name,
            f"is a {item.type} item, and so has no table of answers. Group its values into bands "
            "and make it ordinal, or leave that pair out.",
        )


def _refusal(name: str, reason: str) -> InputError:
    return InputError(f"pairs= (--pairs) names {quoted(name)}, which {reason}")


def _with_groups(dependence: LocalDependence, dataset: Dataset, name: str) -> LocalDependence:
    """A number with just two values needs no declaring as a category."""
    if name == dataset.codebook.waves.column:
        groups = dataset.codebook.waves.names
    elif (column := dataset.predictors[name]).dtype == "category":
        groups = tuple(column.cat.categories)
    elif column.nunique() == 2:
        groups = tuple(map(text_of, np.unique(column)))
    else:
        raise InputError(
            f"direct= (--direct) needs groups, and {quoted(name)} has {column.nunique():,} "
            f"different numbers. If they are codes, add categorical={name!r} "
            f"({shell.option('categorical', name)}). Otherwise cut it into a few bands first."
        )
    check_limit(len(groups), MAX_GROUPS, f"groups in {quoted(name)}", "Merge some of them.")
    dependence = replace(dependence, direct=name, groups=groups)
    grouped = replace(dataset, codebook=replace(dataset.codebook, dependence=dependence))
    if grouped.codebook.has_direct_waves:
        sizes = dataset.counts @ dataset.attended
    else:
        sizes = np.bincount(grouped.groups.reshape(len(dataset.counts), -1).max(1), dataset.counts)
    if sizes.min() < SMALLEST_GROUP:
        raise InputError(
            f"direct= (--direct) needs {SMALLEST_GROUP} respondents in every group, and "
            f"{quoted(groups[sizes.argmin()])} in {quoted(name)} has {sizes.min():.0f}. Merge it "
            "with another, or leave it out with where= (--where)."
        )
    return replace(dependence, group_shares=_rounded_shares(sizes))
