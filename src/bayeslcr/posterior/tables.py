"""Tables of estimates, labelled with the user's names."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.predictors.design import Design
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior.estimates import COLUMNS, FEWEST
from bayeslcr.posterior.population.design_variance import Bounds, DesignVariance, Values
from bayeslcr.posterior.quantity import Label, Quantity
from bayeslcr.posterior.withheld import Withheld
from bayeslcr.sampling.draws import Draws


def ordered_index(entries: Sequence[Label], names: Sequence[str]) -> pd.MultiIndex:
    """Make an index whose levels keep their order of appearance, so that unstacking does too."""
    columns = [pd.Index([entry[at] for entry in entries]).factorize() for at in range(len(names))]
    return pd.MultiIndex(
        [level for _, level in columns], [codes for codes, _ in columns], names=names
    )


def labelled_table(
    quantity: Quantity, numbers: Floats, columns: list[str], classes: pd.Index, record: Withheld
) -> pd.DataFrame:
    """Lay out (*dimensions, column) numbers about a quantity, with one row for each entry.

    Withheld entries are blank, and those of a reference class are left out.
    """
    count, order = len(classes), quantity.label_order
    numbers = np.where(quantity.withheld(record, count)[..., None], np.nan, numbers)
    estimated = quantity.estimated(count)
    rows = np.arange(estimated.size).reshape(estimated.shape).transpose(order).ravel()
    is_shown = estimated.ravel()[rows]
    dimensions, labels = quantity.labelled(classes), quantity.labels(classes)
    levels = [level for axis in order for level in dimensions[axis].levels]
    if len(levels) > 1:
        index = ordered_index([labels[row] for row in rows], levels)[
            is_shown
        ].remove_unused_levels()
    elif levels:
        index = pd.Index([labels[row][0] for row in rows[is_shown]], name=levels[0])
    else:
        index = pd.Index([quantity.name])
    return pd.DataFrame(numbers.reshape(-1, len(columns))[rows[is_shown]], index, columns)


def summarise(quantity: Quantity, draws: Draws, variance: DesignVariance) -> Floats:
    """Return the (*dimensions, 4) mean, sd and interval of each entry, from pooled draws.

    An entry that is under selection is summarised over the draws that include it.
    """

    def summary(values: Values, variance: DesignVariance, bounds: Bounds) -> Floats:
        index = pd.RangeIndex(np.prod(values.shape[1:], dtype=int))
        table = variance.estimates(values, index, bounds, quantity.row_influence)
        return table.to_numpy().reshape(*values.shape[1:], len(COLUMNS))

    values = quantity.values(draws)
    if quantity.included is None:
        return summary(values, variance, quantity.bounds)
    lower, upper = (np.broadcast_to(bound, values.shape[1:]) for bound in quantity.bounds)
    summaries = np.empty((*values.shape[1:], len(COLUMNS)))
    for at, included in enumerate(quantity.included(draws).T):
        summaries[..., at, :] = summary(
            values[included, ..., at], variance.among(included), (lower[..., at], upper[..., at])
        )
    return summaries


def contrasts(draws: Draws, reference: int) -> Floats:
    """Return the (..., class, column) differences beta_k - beta_r from class ``reference``."""
    return draws.coefficients - draws.coefficients[..., reference : reference + 1, :]


def column_terms(design: Design) -> list[int]:
    """Return the position of the term of each column after the intercept."""
    return [at for at, term in enumerate(design.terms) for _ in term.columns]


def with_matching_intercepts(
    draws: Draws, design: Design, reference: int, centres: Floats | None
) -> Draws:
    """Express pooled coefficients against a reference, with intercepts that suit every slope.

    Tables give each slope conditional on its inclusion, and the intercept has to go with those
    slopes. A draw's log odds at the columns' means ``centres`` are the same whatever it leaves out.
    So a draw that leaves out column j borrows a slope b_j from a draw that includes it, and its
    intercept is lowered by b_j centres_j. Without ``centres``, such an intercept is NaN.
    """
    values = contrasts(draws, reference)
    for column, term in enumerate(column_terms(design), start=1):
        included = draws.terms[:, term]
        slopes = values[included, :, column]
        if included.all() or len(slopes) < FEWEST:
            continue
        centre = np.nan if centres is None else centres[column]
        borrowed = slopes[np.arange(np.sum(~included)) % len(slopes)]
        values[~included, :, 0] -= centre * (borrowed - borrowed.mean(axis=0) + slopes.mean(axis=0))
    values[:, reference] = 0.0
    return replace(draws, coefficients=values)


def coefficient_draws(
    draws: Draws, codebook: Codebook, reference: int, centres: Floats | None
) -> list[tuple[Floats, DesignVariance]]:
    """Return for each column the (draw, class) coefficients behind its row of the table.

    They are from the draws that include the column's term, and come with those draws' design
    variance.
    """
    values = with_matching_intercepts(draws, codebook.design, reference, centres).coefficients
    variance = DesignVariance.of(codebook, draws)
    by_column = [np.ones(len(draws), bool), *draws.terms.T[column_terms(codebook.design)]]
    return [
        (values[included, :, column], variance.among(included))
        for column, included in enumerate(by_column)
    ]


def with_odds_ratios(coefficients: pd.DataFrame, design: Design, inclusion: Floats) -> pd.DataFrame:
    """Add to a table of coefficients their exponentials, and their terms' (term,) ``inclusion``."""
    with np.errstate(over="ignore"):
        ratios = np.exp(coefficients[["mean", "lower", "upper"]])
    ratios.columns = ["odds_ratio", "odds_ratio_lower", "odds_ratio_upper"]
    by_column = np.append(1.0, inclusion[column_terms(design)])
    return coefficients.assign(**ratios, inclusion=np.resize(by_column, len(coefficients)))


def ratio_table(coefficients: pd.DataFrame, design: Design, units: Floats) -> pd.DataFrame:
    """Return the odds ratio exp(u_j beta_kj) of each slope, for the (column,) steps ``units``."""
    terms = coefficients.index.get_level_values("term")
    slopes = coefficients[terms != design.columns[0]]
    per = pd.Series(units, design.columns)[slopes.index.get_level_values("term")].to_numpy()
    with np.errstate(over="ignore"):
        ratios = np.exp(slopes[["mean", "lower", "upper"]].mul(per, axis=0))
    ratios = ratios.rename(columns={"mean": "odds_ratio"})
    return ratios.assign(per=per, inclusion=slopes["inclusion"])
