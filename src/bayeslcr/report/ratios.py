"""A fit's odds ratios in readable units, and what every display must say about them."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.naming import Naming
from bayeslcr.report.selection import shown_classes
from bayeslcr.report.wording import Ratio, decimals_for, odds_ratio

BOUNDS = ["odds_ratio", "lower", "upper"]


@dataclass(frozen=True)
class Ratios:
    posterior: Posterior

    @property
    def is_adjusted(self) -> bool:
        return len(self.posterior.adjusted) > 0

    @cached_property
    def table(self) -> pd.DataFrame:
        posterior = self.posterior
        if self.is_adjusted:
            return posterior.odds_ratios
        return posterior.in_units(posterior.selected_coefficients)

    @property
    def groups(self) -> list[int]:
        """The positions of the classes that are shown against the reference."""
        return [at for at in range(shown_classes(self.posterior)) if at != self.posterior.reference]

    def _rows(self, column: int) -> pd.DataFrame:
        name = self.posterior.codebook.design.columns[column]
        return self.table.loc[[(self.posterior.classes[at], name) for at in self.groups]]

    def values(self, column: int) -> Floats:
        """(group, [ratio, lower, upper]) for the design's column at this position."""
        return self._rows(column)[BOUNDS].to_numpy()

    def texts(self, column: int) -> list[Ratio]:
        """With the same decimals, unless the ratios are of very different sizes."""
        values = self.values(column)
        usual = (
            decimals_for(values) if not np.any((values[:, 0] < 0.1) | (values[:, 0] > 10)) else None
        )
        return [odds_ratio(ratio, lower, upper, usual) for ratio, lower, upper in values]

    def inclusion(self, column: int) -> float:
        return float(self._rows(column)["inclusion"].iloc[0])

    def references(self, shown: Naming, columns: Collection[str]) -> str:
        """Sentences on what these columns' ratios are against."""
        terms = [
            own for own in self.posterior.codebook.design.terms if set(own.columns) & set(columns)
        ]
        levels = {
            shown(factor.name): shown.level(factor.name, str(factor.reference))
            for term in terms
            for factor in term.factors
            if factor.levels
        }
        listed = "; ".join(f"{name} “{level}”" for name, level in levels.items())
        return f"The reference categories are: {listed}. " if levels else ""

    def adjustment(self) -> str:
        """Sentences on the steps that the ratios are for, and on what is held equal."""
        terms, text = self.posterior.codebook.design.terms, ""
        shown = Naming(self.posterior)
        if any(not (own.levels or shown.step(own)) for term in terms for own in term.factors):
            text += "A numeric predictor's ratio is for one unit, unless another step is given. "
        if any(term.parents for term in terms):
            text += (
                "A term in an interaction has its ratio where the others are zero or at their "
                "reference. "
            )
        if not self.is_adjusted:
            text += (
                "This fit has too few draws with every predictor, so these ratios are NOT adjusted "
                "for the predictors that selection left out. Fit again for adjusted ones. "
            )
        elif len(terms) > 1:
            text += "Every ratio is adjusted for all the other predictors. "
        if self.posterior.attachments.withheld.columns:
            text += "Ratios that would describe a small group are withheld. "
        return text
