"""The same posterior with its classes named or reordered, with display names, or at one count."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from bayeslcr.data.options.declaring import LABELS
from bayeslcr.errors import InputError
from bayeslcr.kernels.numerics.arrays import Flags
from bayeslcr.posterior.display import check_labels, matched_labels
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.withheld import Withheld
from bayeslcr.sampling.run import Run

P = TypeVar("P", bound=Posterior)
ClassNames = Sequence[str] | Mapping[Hashable, str]


def relabelled(
    posterior: P,
    names: ClassNames | None,
    reference: Hashable | None,
    order: Sequence[Hashable] | None,
) -> P:
    """Carry out ``Fit.relabel``. A class is given by its number, or by its old or new name."""
    view = posterior if names is None else _named(posterior, names)

    def position(label: Hashable) -> int:
        return _position(view if label in view.classes else posterior, label)

    if reference is not None:
        view = replace(view, reference=position(reference))
    if order is None:
        return view
    labels = [order] if isinstance(order, str | int) else list(order)
    if not isinstance(names, Mapping | None) and not all(label in view.classes for label in labels):
        raise InputError(
            "It is not clear whether those names follow the old order or the new. Give the order "
            "by the new names, or the names by the old numbers, as in names={3: 'Severe'} "
            "(--names 3=Severe)."
        )
    positions = list(map(position, labels))
    if sorted(positions) != list(range(len(view.classes))):
        raise InputError(f"The order must have each of the {len(view.classes)} classes once.")
    return _in_order(view, positions)


def with_labels(posterior: P, labels: Mapping[str, str]) -> P:
    """Add display names for columns to any that the posterior already has."""
    given, parts = LABELS.read(labels), (posterior.codebook, posterior.attachments)
    check_labels(given, *parts)
    given = posterior.labels | matched_labels(given, *parts)
    check_labels(given, *parts)
    return posterior.with_reading(labels=given)


def by_size(posterior: P) -> P:
    """Number the classes by size again, and drop their names and the choice of reference."""
    if posterior.order:
        posterior = _in_order(posterior, np.argsort(posterior.order).tolist())
    return replace(posterior, names=None, reference=0)


def at_count(posterior: P, classes: int) -> P:
    """Condition the posterior on a number of classes that some of its draws have."""
    counts = np.unique(posterior.class_counts).tolist()
    if classes not in counts:
        raise InputError(
            f"No draw has {classes!r} classes; they have {', '.join(map(str, counts))}. "
            f"Fit that number with classes={classes!r}."
        )
    view = posterior if classes == len(posterior.classes) else by_size(posterior)
    return replace(view, condition=int(classes))


def _position(posterior: Posterior, label: Hashable) -> int:
    """A number may be given as text, as R's names are, unless that is some class's name."""
    if isinstance(label, str) and label.isdecimal() and label not in posterior.classes:
        label = int(label)
    for position, name in enumerate(posterior.classes):
        if label in (name, position + 1):
            return position
    raise InputError(f"There is no class {label!r}. The classes are {list(posterior.classes)}.")


def _named(posterior: P, names: ClassNames) -> P:
    if isinstance(names, Mapping):
        renamed = {_position(posterior, old): new for old, new in names.items()}
        names = [renamed.get(at, old) for at, old in enumerate(posterior.classes)]
    texts = () if isinstance(names, str) else tuple(map(str, names))
    if not len(texts) == len(set(texts)) == len(posterior.classes):
        raise InputError(f"Give {len(posterior.classes)} different names, one for each class.")
    return replace(posterior, names=texts)


def _in_order(posterior: P, positions: list[int]) -> P:
    """Reorder the classes, so that class k is the one that was at ``positions[k]``."""
    order = tuple(posterior.order[at] if posterior.order else at for at in positions)
    run = replace(posterior.run, adjusted=posterior.adjustment)
    record = _reordered_record(posterior.attachments.withheld, positions)
    rows = posterior.respondents
    if rows and rows.known is not None:
        rows = replace(rows, known=np.append(np.argsort(positions), -1).astype(np.int8)[rows.known])
    return replace(
        posterior,
        respondents=rows,
        run=_reordered_run(run, posterior.at_count, positions),
        attachments=replace(posterior.attachments, withheld=record),
        names=posterior.names and _reordered_names(posterior.names, positions),
        reference=positions.index(posterior.reference),
        order=None if order == tuple(sorted(order)) else order,
    )


def _reordered_names(names: tuple[str, ...], positions: list[int]) -> tuple[str, ...]:
    """Reorder the names. A class named by its number gets its new one, if that is free."""
    moved = tuple(names[at] for at in positions)
    renumbered = tuple(
        str(new + 1) if names[old] == str(old + 1) else names[old]
        for new, old in enumerate(positions)
    )
    return renumbered if len(set(renumbered)) == len(names) else moved


def _reordered_run(run: Run, chosen: Flags, positions: list[int]) -> Run:
    """Permute the classes of the ``chosen`` (chain, draw) draws, and leave the others alone."""
    orders = np.indices(run.draws.shares.shape)[-1]
    orders[chosen, : len(positions)] = positions
    if adjusted := run.adjusted:
        of_adjusted = orders[:, adjusted.positions, :, None]
        coefficients = np.take_along_axis(adjusted.coefficients, of_adjusted, axis=2)
        adjusted = replace(adjusted, coefficients=coefficients)
    influence, classes = run.share_influence, len(positions)
    if influence is not None and run.draws.flows.size:
        by_move = influence.reshape(len(influence), -1, classes, classes)
        influence = by_move[:, :, positions][..., positions].reshape(influence.shape)
    elif influence is not None and influence.shape[1] == classes:
        influence = influence[:, positions]
    return replace(
        run, draws=run.draws.reordered(orders), adjusted=adjusted, share_influence=influence
    )


def _reordered_record(record: Withheld, positions: list[int]) -> Withheld:
    """Renumber the classes in the record, so that what is withheld moves with its class."""
    new = np.argsort(positions).tolist()

    def moved(by_item: dict[str, list[int]]) -> dict[str, list[int]]:
        return {name: sorted(new[at] for at in classes) for name, classes in by_item.items()}

    classes = [[count, new[at] if count == len(new) else at] for count, at in record.classes]
    return replace(
        record, classes=classes, moments=moved(record.moments), at_floor=moved(record.at_floor)
    )
