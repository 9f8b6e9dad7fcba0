"""Columns, categories and terms under their display names, and the steps that effects are for."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

from bayeslcr.data.predictors.design import Factor, Term
from bayeslcr.data.text import text_of
from bayeslcr.posterior.display import level_name
from bayeslcr.posterior.posterior import Posterior

TIMES = " \N{MULTIPLICATION SIGN} "


def amount(unit: float) -> str:
    """Such as ``10,000`` or ``0.001``."""
    return f"{unit:,.10g}"


@dataclass(frozen=True)
class Naming:
    """Calling it gives any name as it is shown.

    With ``from_file``, a column that has no label of the user's gets the file's, if no other
    column has the same.
    """

    posterior: Posterior
    from_file: bool = False

    @cached_property
    def _labels(self) -> dict[str, str]:
        labels = {column.name: column.label for column in self.posterior.codebook.columns}
        texts = list(labels.values())
        own = {name: text for name, text in labels.items() if text and texts.count(text) == 1}
        return (own if self.from_file else {}) | self.posterior.labels

    @cached_property
    def _terms(self) -> dict[str, str]:
        return {
            term.name: TIMES.join(self._labels.get(own.name, own.name) for own in term.factors)
            for term in self.posterior.codebook.design.terms
            if any(own.name in self._labels for own in term.factors)
        }

    def __call__(self, name: str) -> str:
        return self._labels.get(name) or self._terms.get(name, name)

    def level(self, column: str, level: str) -> str:
        return self._labels.get(level_name(column, level), level)

    def step(self, factor: Factor) -> str:
        """What a numeric factor's odds ratio is for, or nothing if that is one unit."""
        unit = self.posterior.units.get(factor.name, 1.0)
        values = self.posterior.attachments.two_valued.get(factor.name)
        if values and values[1] - values[0] == unit:
            return f"{text_of(values[1])} vs {text_of(values[0])}"
        return "" if unit == 1 else f"per {amount(unit)}"

    def parts(self, factor: Factor) -> list[str]:
        """For each of a factor's columns, its name with its category or its step."""
        name = self(factor.name)
        if factor.levels:
            return [f"{name}: {self.level(factor.name, level)}" for level in factor.contrasted]
        return [f"{name} ({step})" if (step := self.step(factor)) else name]

    def columns_of(self, term: Term) -> list[str]:
        return list(map(TIMES.join, product(*map(self.parts, term.factors))))

    @cached_property
    def columns(self) -> list[str]:
        """Those of the design, each with the step that its odds ratio is for."""
        design = self.posterior.codebook.design
        return [design.columns[0], *(text for own in design.terms for text in self.columns_of(own))]
