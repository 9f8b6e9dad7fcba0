"""The tables of outcomes by class, and what can be said of them. See ``correction.py``."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.columns.variables import few_codes
from bayeslcr.data.text import counted, listed
from bayeslcr.kernels.numerics.arrays import Flags, Floats, Integers
from bayeslcr.posterior.analysis.correction import Correction, Means
from bayeslcr.posterior.analysis.description import MEAN
from bayeslcr.posterior.analysis.item_sums import sums_items
from bayeslcr.posterior.analysis.outcome_tests import Test, difference_test
from bayeslcr.posterior.estimates import COLUMNS
from bayeslcr.posterior.population.spread import Spread
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.small_groups import outer_bounds, tally
from bayeslcr.posterior.tables import ordered_index
from bayeslcr.sampling.threads import serial_algebra

DIFFERENCES = ["difference", "difference_sd", "difference_lower", "difference_upper"]

_LOW_ENTROPY = 0.5


@dataclass(frozen=True, eq=False)
class Corrected:
    table: pd.DataFrame
    tests: pd.DataFrame
    verdict: str


def correct(posterior: Posterior) -> Corrected:
    dataset = posterior.dataset
    outcomes = posterior.attachments.outcomes
    classes = posterior.classes
    index, tests, lines = [], [], []
    blocks = [np.zeros((0, 2 * len(COLUMNS)))]
    if len(outcomes.columns):
        with serial_algebra():
            correction = Correction(posterior)
            separated = correction.reliable(np.ones(len(outcomes), bool))
        separated &= len(classes) == 1 or not posterior.lacks_evidence
        tiny = dataset.counts @ posterior.probabilities < SMALLEST_GROUP
        lines = _separation(classes, separated, tiny, correction.entropy)
    covariates = posterior.attachments.covariates
    if summed := [name for name, column in covariates.items() if sums_items(dataset, column)]:
        separated[:] = tiny[:] = False
        lines = [
            f"{listed(summed)} is computed from the items, so it all but fixes the class, and the "
            "outcomes cannot be adjusted for it. They are left blank. Take it out of adjust_for= "
            "(--adjust-for)."
        ]
    for name, column in outcomes.items():
        present = column.notna().to_numpy() & correction.has_covariates
        if steady := [own for own in covariates if covariates[own][present].nunique() == 1]:
            lines.append(
                f"All who have a value of {name} are alike in {listed(steady)}, so it describes "
                "only such respondents, and is not adjusted for that."
            )
        sizes = (dataset.counts * present) @ posterior.probabilities
        if not present.any():
            present = column.notna().to_numpy()  # It is all left blank.
        with serial_algebra():
            means = correction.means(column, present)
            reliable = separated if present.all() else correction.reliable(present)
        shown = separated & reliable & (sizes >= SMALLEST_GROUP)
        if sums_items(dataset, column):
            shown[:] = False
            lines.append(
                f"{name} is computed from the items, so it cannot be corrected and is left blank."
            )
        elif (few := (separated | tiny) & ~shown).any():
            lines.append(
                f"Too few who are clearly in {_named(classes, few)} have a value of {name} to "
                "estimate it."
            )
        levels = list(column.cat.categories) if column.dtype == "category" else [MEAN]
        index += [(name, level, group) for level in levels for group in classes]
        blocks.append(_estimates(posterior, column, means, shown, correction.spread))
        direct = None if means.direct is None else means.direct[..., shown]
        smallest = sizes[shown].min(initial=np.inf)
        tests.append(difference_test(means.draws[..., shown], direct, correction.spread, smallest))
    if len(outcomes.columns) and separated.any():
        lines += _adjustment(posterior, correction.has_covariates)
        lines += _dropout(outcomes, dataset.counts)
    return Corrected(
        pd.DataFrame(
            np.vstack(blocks),
            ordered_index(index, ["outcome", "level", "class"]),
            COLUMNS + DIFFERENCES,
        ),
        pd.DataFrame(tests, pd.Index(list(outcomes), name="outcome"), Test._fields),
        " ".join(lines),
    )


def _estimates(
    posterior: Posterior, column: pd.Series, means: Means, shown: Flags, spread: Spread
) -> Floats:
    """By level and class. The correction can overshoot, so it is held to what is possible."""
    if column.dtype == "category":
        bounds, values = (0.0, 1.0), np.maximum(means.draws, 0.0)
        values /= np.maximum(values.sum(axis=1, keepdims=True), 1e-300)
    else:
        bounds = outer_bounds(tally(column, posterior.dataset.counts))
        values = np.clip(means.draws, *bounds)
    values[..., ~shown] = np.nan
    reference = slice(posterior.reference, posterior.reference + 1)
    differences = values - values[..., reference]
    differences[..., reference] = np.nan
    direct = means.direct
    of_differences = None if direct is None else direct - direct[..., reference]

    index = pd.RangeIndex(values[0].size)
    table = spread.estimates(values, index, direct=direct)
    table[["lower", "upper"]] = table[["lower", "upper"]].clip(*bounds)
    return np.hstack([table, spread.estimates(differences, index, direct=of_differences)])


def _adjustment(posterior: Posterior, has_covariates: Flags) -> list[str]:
    covariates, counts = posterior.attachments.covariates, posterior.dataset.counts
    if not len(covariates.columns):
        return []
    names = listed(list(covariates), 20)
    lines = [
        f"They are adjusted for {names} by a linear regression within the classes, so each is what "
        "its class would have at everyone's mean of those."
    ]
    if lacking := int(counts @ ~has_covariates):
        lines.append(f"That leaves out {counted(lacking, 'respondent')} without a value of one.")
    numbers = covariates.select_dtypes("number")
    if coded := [name for name, column in numbers.items() if few_codes(column.to_numpy())]:
        lines.append(
            f"The few values of {listed(coded)} were taken as numbers. If they stand for "
            "categories, name that in categorical= (--categorical)."
        )
    return lines


def _dropout(outcomes: pd.DataFrame, counts: Integers) -> list[str]:
    lacking = counts @ outcomes.isna().to_numpy()
    named = [
        f"{size:,} {'lacks' if size == 1 else 'lack'} {name}"
        for name, size in zip(outcomes, lacking, strict=True)
        if size
    ]
    if not named:
        return []
    return [
        f"Of the {counts.sum():,} respondents, {'; '.join(named)}. The estimates allow for who is "
        "missing to depend on the answers, but not further on the class or on the outcome."
    ]


def _named(classes: pd.Index, chosen: Flags) -> str:
    names = classes[chosen]
    text = ", ".join(map(str, names)) if names.dtype.kind == "i" else listed(names, len(names))
    return f"classes {text}" if len(names) > 1 else f"class {text}"


def _separation(classes: pd.Index, separated: Flags, tiny: Flags, entropy: float) -> list[str]:
    """A ``tiny`` class is blank for its size, however distinct its answers are."""
    if not separated.any():
        return [
            "The answers separate the classes too poorly to correct for misclassification, so the "
            "outcomes are left blank. The description of assigned classes is no substitute."
        ]
    lines = ["Outcomes are corrected for misclassification by the BCH method, over the draws."]
    if (blurred := ~separated & ~tiny).any():
        lines.append(
            f"The answers separate {_named(classes, blurred)} too poorly to correct, so those "
            "estimates are left blank."
        )
    if entropy < _LOW_ENTROPY:
        lines.append(
            f"The relative entropy from the answers alone is only {entropy:.2f}, so the correction "
            "is large and leans heavily on the model."
        )
    return lines
