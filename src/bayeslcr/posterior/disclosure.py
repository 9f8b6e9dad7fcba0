"""Rules for what a quantity may reveal about small groups of respondents.

``privacy/`` finds the small groups of a fit and records them in a `Withheld`. A rule says which
entries of a quantity that record makes unsafe to share.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data.waves import Waves
from bayeslcr.kernels.numerics.arrays import Flags, Floats, Integers
from bayeslcr.posterior.withheld import Withheld

_SINGULAR = 1e-10  # a squared distance from a subspace that is only rounding error


@dataclass(frozen=True)
class Disclosure:
    """A rule for disclosure. A withheld entry is NaN in tables and in ArviZ.

    Attributes
    ----------
    small_classes
        Whether an entry is withheld if any of its classes is too small to describe.
    entries
        A function of the record and the number of classes that flags further entries to withhold.
        Its result broadcasts against one draw of the quantity.
    placeholder
        The value of a withheld entry in the stored draws of a shared file.
    transform
        A further change to those stored draws, where hiding single entries is not enough. It takes
        the (chain, draw, ...) values, the (chain, draw) numbers of classes and the record.
    """

    small_classes: bool
    entries: Callable[[Withheld, int], Flags | bool] = lambda record, classes: False
    placeholder: float = np.nan
    transform: Callable[[NDArray[Any], Integers, Withheld], NDArray[Any]] = (
        lambda values, counts, record: values
    )


PUBLIC = Disclosure(small_classes=False)
UNLESS_SMALL_CLASS = Disclosure(small_classes=True)
# If under two classes can be described, what distinguishes the classes describes a small one.
INCLUSION = Disclosure(False, lambda record, classes: record.inclusion, placeholder=True)


def of_moments(items: Sequence[str]) -> Disclosure:
    """Make the rule for (class, item) moments, which can also rest on too few observed values."""

    def entries(record: Withheld, classes: int) -> Flags:
        flags = np.zeros((classes, len(items)), bool)
        for at, name in enumerate(items):
            flags[record.moments.get(name, []), at] = True
        return flags

    return Disclosure(True, entries)


def of_curves(items: Sequence[str], trailing: int = 0) -> Disclosure:
    """Make the rule for (class, item, ...) values of curves, which follow the items' moments.

    An item may be listed several times, and so many ``trailing`` axes follow that of the items.
    """
    by_item = of_moments(items).entries
    return Disclosure(
        True, lambda *given: np.expand_dims(by_item(*given), (*range(2, 2 + trailing),))
    )


def of_correlations(pairs: Sequence[tuple[str, str]]) -> Disclosure:
    """Make the rule for (class, pair) correlations, which follow both items' moments."""
    sides = [of_moments([pair[side] for pair in pairs]).entries for side in (0, 1)]
    return Disclosure(True, lambda *given: sides[0](*given) | sides[1](*given))


def of_effects(items: Sequence[Sequence[Any]]) -> Disclosure:
    """Make the rule for effects of local dependence, given the items that each one acts on.

    An effect is withheld if one of its items has its moments withheld in every class. It is stored
    as zero, so that the shared model can still classify rows by the other items.
    """

    def entries(record: Withheld, classes: int) -> Flags:
        names = set(record.wholly(classes))
        return np.array([not names.isdisjoint(of_effect) for of_effect in items], bool)

    return Disclosure(False, entries, placeholder=0.0)


def of_accuracy(design_rows: Callable[[], Floats]) -> Disclosure:
    """Make the rule for measures of accuracy, given what makes their (entry, P) design matrix.

    They describe both classes, and so are withheld if either is small. So is one for a population
    whose prevalence rests on withheld coefficients. Any other entry has a row of zeros.
    """
    return Disclosure(
        False, lambda record, classes: record.small(classes).any() | record.reaches(design_rows())
    )


def of_coefficient_differences(columns: Sequence[str]) -> Disclosure:
    """Make the rule for (class, column) differences from the reference class's coefficients."""
    return Disclosure(True, lambda record, classes: np.isin(columns, record.columns))


def _projected(coefficients: Floats, directions: Floats) -> Floats:
    """Project (..., column) coefficients onto the complement of some (direction, column)."""
    basis = np.linalg.qr(directions.T)[0]
    coefficients = coefficients - coefficients @ basis @ basis.T
    # What rounding leaves of a removed coefficient would still be proportional to it.
    removed = (basis**2).sum(axis=1) > 1 - _SINGULAR
    return np.where(removed & ~np.isnan(coefficients), 0.0, coefficients)


def _projected_differences(coefficients: Floats, counts: Integers, record: Withheld) -> Floats:
    """Remove what small groups contribute to (chain, draw, class, column) coefficients.

    The projection onto the orthogonal complement of ``record.directions`` leaves everyone else's
    odds as they are. In a draw with a small class, the first described class's coefficients are
    then subtracted, since a sum to zero over the classes would reveal the small class's.
    """
    if record.directions:
        coefficients = _projected(coefficients, np.array(record.directions))
    for classes in {classes for classes, _ in record.classes}:
        draws, first = counts == classes, record.small(classes).argmin()
        coefficients[draws, :classes] -= coefficients[draws, first][:, None]
    return coefficients


def _unless_rare_predictors(values: NDArray[Any], _: Integers, record: Withheld) -> NDArray[Any]:
    return values[..., :0] if record.has_rare_predictors else values


COEFFICIENTS = Disclosure(True, transform=_projected_differences)
# The imputation model would show where a small group stands on the other predictors.
IMPUTATION = Disclosure(False, transform=_unless_rare_predictors)


def of_wave_shares(waves: Waves) -> Disclosure:
    """Make the rule for (wave, class) shares."""
    positions = np.arange(len(waves.names))[:, None]
    return Disclosure(True, lambda record, classes: np.isin(positions, record.waves))


def of_transitions(waves: Waves) -> Disclosure:
    """Make the rule for (interval, from, to) transition probabilities."""
    positions = np.arange(waves.intervals)[:, None, None]
    return Disclosure(True, lambda record, classes: np.isin(positions, record.intervals))


def of_transition_slopes(waves: Waves) -> Disclosure:
    """Make the rule for (from, to, column) log odds ratios of the moves against staying."""
    slopes = waves.design.columns[1:]
    return Disclosure(True, lambda record, classes: np.isin(slopes, record.transition_columns))


def of_transition_coefficients(waves: Waves) -> Disclosure:
    """Make the rule for the stored coefficients, by ``Waves.columns``, from which a fit predicts.

    A withheld interval takes the mean intercepts of the others, or zeros if there are none. What
    small groups contribute is then projected out, as it is from the classes' coefficients.
    """

    def redacted(coefficients: Floats, _: Integers, record: Withheld) -> Floats:
        if record.intervals:
            hidden = np.isin(np.arange(waves.intervals), record.intervals)
            if hidden.all():
                return coefficients * 0.0
            if waves.by_wave:
                others = coefficients[..., np.flatnonzero(~hidden)].mean(axis=-1, keepdims=True)
                coefficients[..., np.flatnonzero(hidden)] = others
        if record.transition_directions:
            repeats = [waves.matrices, *[1] * (len(waves.design.columns) - 1)]
            return _projected(coefficients, np.repeat(record.transition_directions, repeats, 1))
        return coefficients

    return Disclosure(True, transform=redacted)


def of_group_classes(count: int) -> Disclosure:
    """Make the rule for (class, class of groups) values."""
    return Disclosure(True, lambda record, classes: np.isin(np.arange(count), record.group_classes))


def _described_intercepts(intercepts: Floats, counts: Integers, record: Withheld) -> Floats:
    """Take (chain, draw, class, class of groups) intercepts against a described class.

    Those of a small class of either kind become zero.
    """
    if not intercepts.size:
        return intercepts
    small = record.small(intercepts.shape[2])
    intercepts = intercepts - intercepts[:, :, [small.argmin()]]
    intercepts[:, :, small] = intercepts[..., record.group_classes] = 0.0
    return intercepts


GROUP_INTERCEPTS = Disclosure(False, transform=_described_intercepts)
# With the other classes' results, such a quantity would give a small class's by subtraction.
OF_ALL_GROUP_CLASSES = Disclosure(False, lambda record, classes: bool(record.group_classes))


def of_centred_totals(share_influence: Floats | None) -> Disclosure:
    """Make the rule for ``Draws.influence``, which is rotated to its `principal_axes`."""

    def rotated(totals: NDArray[Any], counts: Integers, record: Withheld) -> NDArray[Any]:
        if not totals.size:
            return totals
        return (totals @ principal_axes(totals, share_influence)).astype(totals.dtype)

    return Disclosure(False, transform=rotated)


def principal_axes(totals: NDArray[np.float32], share_influence: Floats | None) -> Floats:
    """Return the (total, axis) rotation under which a design's centred totals are shared.

    A centred total can be one respondent's log likelihood, from which their answers follow. Only
    sums of squares and products over the totals are ever used. So the (chain, draw, total) log
    likelihoods and the (total, class) shares are rotated together to their principal axes, which
    keeps those sums and nothing else.
    """
    pooled = totals.reshape(-1, totals.shape[-1]).astype(float)
    products = pooled.T @ pooled
    if share_influence is not None:
        products += share_influence @ share_influence.T
    return np.linalg.eigh(products)[1]
