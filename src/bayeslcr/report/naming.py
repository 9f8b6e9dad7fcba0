"""Display names for columns, categories and terms, and the units that effects are for."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from bayeslcr.data.predictors.design import Design, Factor, Term
from bayeslcr.data.text import text_of
from bayeslcr.posterior.display import level_name
from bayeslcr.posterior.posterior import Posterior

Shown = Callable[[str], str]  # gives a name as it is to be printed

TIMES = " \N{MULTIPLICATION SIGN} "


def amount(value: float) -> str:
    """Format a number without needless digits, as in ``10,000`` or ``0.001``."""
    return f"{value:z,.10g}".replace("-", "\N{MINUS SIGN}")


@dataclass(frozen=True)
class Naming:
    """Maps the name of a column or a term to its display name, when called.

    With ``from_file``, a column that the user did not label takes its label from the data file,
    unless another column has the same one.
    """

    posterior: Posterior
    from_file: bool = False

    @cached_property
    def _labels(self) -> dict[str, str]:
        labels = {column.name: column.label for column in self.posterior.codebook.columns}
        texts = list(labels.values())
        unique = {name: text for name, text in labels.items() if text and texts.count(text) == 1}
        return (unique if self.from_file else {}) | self.posterior.labels

    @cached_property
    def _terms(self) -> dict[str, str]:
        return {
            term.name: TIMES.join(
                self._labels.get(factor.name, factor.name) for factor in term.factors
            )
            for term in self.posterior.codebook.terms
            if any(factor.name in self._labels for factor in term.factors)
        }

    def __call__(self, name: str) -> str:
        return self._labels.get(name) or self._terms.get(name, name)

    def level(self, column: str, level: str) -> str:
        return self._labels.get(level_name(column, level), level)

    def step(self, factor: Factor) -> str:
        """Describe the change in a numeric factor that its odds ratio is for, unless it is one."""
        unit = self.posterior.units.get(factor.name, 1.0)
        values = self.posterior.attachments.two_valued.get(factor.name)
        if values and values[1] - values[0] == unit:
            return f"{text_of(values[1])} vs {text_of(values[0])}"
        return "" if unit == 1 else f"per {amount(unit)}"

    def _of_factor(self, factor: Factor) -> list[str]:
        """Label each of a factor's columns with its name and its category or step."""
        name = self(factor.name)
        if factor.levels:
            return [f"{name}: {self.level(factor.name, level)}" for level in factor.contrasted]
        return [f"{name} ({step})" if (step := self.step(factor)) else name]

    def _of_term(self, term: Term) -> list[str]:
        return list(map(TIMES.join, product(*map(self._of_factor, term.factors))))

    @cached_property
    def columns(self) -> list[str]:
        """The labels of the design matrix's columns, the intercept first."""
        return self.columns_of(self.posterior.codebook.design)

    def columns_of(self, design: Design) -> list[str]:
        return [design.columns[0], *(text for term in design.terms for text in self._of_term(term))]


def item_labels(posterior: Posterior) -> dict[str, str]:
    """Map each item's name to the user's label, or to its name and any question in the file."""
    return {
        item.name: posterior.labels.get(item.name) or _labelled(item.name, item.label or item.name)
        for item in posterior.codebook.items
    }


def _labelled(name: str, label: str) -> str:
    return label if re.match(rf"{re.escape(name)}(\W|$)", label) else f"{name}: {label}"
