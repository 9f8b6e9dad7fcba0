"""The predictive check of measurement invariance: whether a predictor acts on an item directly.

The residual r_ia is respondent i's indicator of answer a, less its probability in the respondent's
mixture component. Let x_il indicate level l of a predictor, and m_kl be that level's share of class
k. If the predictor says nothing about the item once the class is known, then

    S_la = sum_i w_i (x_il - m_(class of i)l) r_ia

has mean zero. A numeric predictor's levels are its quartiles. Respondents who lack a predictor have
no part in its check.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeslcr.data.dataset import Dataset
from bayeslcr.data.limits import MAX_GROUPS
from bayeslcr.data.options import shell
from bayeslcr.data.text import printable
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.model.indicator_coding import IndicatorCoding
from bayeslcr.model.measured import band_of
from bayeslcr.posterior.analysis.discrepancy import SIGNIFICANCE, Discrepancies, FloatArray
from bayeslcr.posterior.bands import QUARTILES, cut_points
from bayeslcr.posterior.tables import ordered_index

Singles = NDArray[np.float32]


class InvarianceCheck:
    """Accumulates the discrepancy of each predictor with each item, draw by draw.

    Parameters
    ----------
    predictors : (respondent, predictor)
    item_names
    answers : (item, respondent)
    levels : (item,) the numbers of answers.
    weights : (respondent,)
    """

    def __init__(
        self,
        predictors: pd.DataFrame,
        item_names: list[str],
        answers: NDArray[np.integer],
        levels: Integers,
        weights: Floats,
    ) -> None:
        self._names, self._item_names = list(predictors.columns), item_names
        codes = [_predictor_levels(column) for _, column in predictors.items()]
        indicators = [code == np.arange(max(code.max(), 0) + 1)[:, None] for code in codes]
        known = [np.broadcast_to(flags.any(axis=0), flags.shape) for flags in indicators]
        # (level, respondent) w_i x_il, and w_i where the level's predictor is known.
        self._at_level, self._known = (
            np.vstack([np.zeros((0, len(weights))), *flags], dtype=np.float32)
            * weights.astype(np.float32)
            for flags in (indicators, known)
        )
        self._predictor_starts = np.cumsum([0, *map(len, indicators)])[:-1]
        self._coding = IndicatorCoding(levels)
        self._observed = self._indicators(answers)
        self._answered = (answers[self._coding.items] >= 0).astype(np.float32)
        self._respondents = np.maximum(self._known[self._predictor_starts] @ (answers >= 0).T, 1)
        self._discrepancies = Discrepancies(self._sum_by_check, (len(self._at_level), levels.sum()))

    def add(
        self,
        profiles: Singles,
        components: NDArray[np.integer],
        classes: NDArray[np.integer],
        replicate: NDArray[np.integer],
    ) -> None:
        """Add one draw, with (component, indicator) profiles and (item, respondent) new answers.

        ``components`` and ``classes`` are (respondent,).
        """
        if not self._names:
            return
        in_class = (classes == np.arange(classes.max() + 1)[:, None]).astype(np.float32)
        shares = self._at_level @ in_class.T / np.maximum(self._known @ in_class.T, 1e-9)
        centred = self._at_level - shares @ in_class * self._known
        probabilities = profiles.T.take(components, axis=1) * self._answered
        fitted = centred @ probabilities.T
        observed = centred @ self._observed.T - fitted
        replicated = centred @ self._indicators(replicate).T - fitted
        self._discrepancies.add(observed, replicated, centred**2 @ probabilities.T)

    def _indicators(self, answers: NDArray[np.integer]) -> Singles:
        return self._coding.indicators(answers).astype(np.float32)

    def _sum_by_check(self, table: FloatArray) -> FloatArray:
        by_predictor = np.add.reduceat(table, self._predictor_starts, axis=0)
        return self._coding.sum_by_item(by_predictor, axis=1).ravel()

    def table(self, design_effects: Floats) -> pd.DataFrame:
        """Tabulate by predictor and item, worst first. The ``design_effects`` are (item,).

        The share misplaced is sum |S_la| / 2, over the weight of those with both values.
        """
        entries = [(name, item) for name in self._names for item in self._item_names]
        table = pd.DataFrame(index=ordered_index(entries, ["predictor", "item"]))
        if not entries:
            return table.assign(misplaced=0.0, excess=0.0, p_value=1.0, flagged=False)
        misplaced = self._sum_by_check(np.abs(self._discrepancies.residuals)) / 2
        table["misplaced"] = misplaced / self._respondents.ravel()
        table["excess"], table["p_value"] = self._discrepancies.test(
            np.tile(design_effects, len(self._names))
        )
        table["flagged"] = table["p_value"] < SIGNIFICANCE
        return table.sort_values("excess", ascending=False)


def unmodelled_predictors(dataset: Dataset, rows: Integers) -> pd.DataFrame:
    """Return, at each occasion of these rows, the predictors that have no direct effects."""
    codebook = dataset.codebook
    names = [it.name for it in codebook.design.variables if it.name != codebook.dependence.direct]
    return dataset.predictors[names].iloc[rows.repeat(dataset.attended[rows].sum(axis=1))]


def _predictor_levels(column: pd.Series) -> Integers:
    if column.dtype == "category":
        return pd.factorize(column)[0]
    values = column.to_numpy()
    return band_of(values, cut_points(values, np.ones(len(values)), QUARTILES))


def direct_finding(table: pd.DataFrame, dataset: Dataset) -> str:
    """Say what the check found, and give the option for the predictor that it flags most."""
    flagged = table.index[table["flagged"]]
    if not len(table):
        return ""
    if not len(flagged):
        return "No predictor clearly acts on an item directly."
    worst = "; ".join(f"{predictor} on {item}" for predictor, item in flagged[:3])
    if len(flagged) > 3:
        worst = f"{len(flagged):,} cases, most of all {worst}"
    return (
        f"A predictor acts on an item directly, and not only through the classes ({worst}). That "
        f"can make classes, and bias odds ratios. {_remedy(dataset, flagged[0][0])}"
    )


def _remedy(dataset: Dataset, name: str) -> str:
    column = dataset.predictors[name]
    if dataset.codebook.correlated:
        return "Leave such an item out, or fit the groups apart with where= (--where)."
    if name in dataset.codebook.waves.changing:
        return "Leave such an item out, as a predictor that changes can't have direct effects."
    instead = " in place of the one that you gave" * bool(dataset.codebook.dependence.direct)
    if column.nunique() > MAX_GROUPS:
        return printable(
            f"To allow for it, cut {name} into a few groups, and name that column in direct= "
            f"(--direct){instead}."
        )
    is_numbers = column.dtype != "category" and column.nunique() > 2
    options = ("direct", "categorical") if is_numbers else ("direct",)
    python = " and ".join(f"{option}={name!r}" for option in options)
    command = " ".join(shell.option(option, name) for option in options)
    return printable(f"To allow for it, give {python} ({command}){instead}.")
