"""Renaming the rows of the convergence table for a reworded codebook.

A name such as ``profile[smokes, daily, 2]`` repeats the data's wording. A table is therefore shared
under the names that the reworded codebook gives, and never by editing the text of its names.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, product

import pandas as pd

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.predictors.design import Term
from bayeslcr.model.specification import Specification
from bayeslcr.posterior.catalogue import FitContext, declare
from bayeslcr.posterior.convergence.rule import adjusted_coefficient

_WITHOUT_WORDING = re.compile(r"\w+(\[(withheld )?\d+\])?")  # such as log_likelihood and share[2]


def renamed(
    table: pd.DataFrame, old: Codebook, new: Codebook, specification: Specification, classes: int
) -> pd.DataFrame:
    """Give the table the names of a codebook that differs from the old one only in wording.

    A name that the old codebook does not account for could hold any wording, so only its stem is
    kept. ``classes`` is the most that a draw has. If no name changes, the same table is returned.
    """
    names = (_every_name(codebook, specification, classes) for codebook in (old, new))
    known = dict(zip(*names, strict=True))
    numbers = count(1)

    def shown(name: str) -> str:
        if _WITHOUT_WORDING.fullmatch(name):
            return known.get(name, name)
        return known.get(name) or f"{name.partition('[')[0]}[withheld {next(numbers)}]"

    index = pd.Index(list(map(shown, table.index)), name=table.index.name)
    return table if index.equals(table.index) else table.set_axis(index)


def _every_name(codebook: Codebook, specification: Specification, classes: int) -> Iterator[str]:
    """Yield each name that the table can have, whichever the predictors' reference categories."""
    design, of_moves = (
        replace(each, terms=tuple(map(_with_every_level, each.terms)))
        for each in (codebook.design, codebook.waves.design)
    )
    waves = replace(codebook.waves, design=of_moves)
    quantities = declare(FitContext(replace(codebook, design=design, waves=waves), specification))
    for quantity in (*quantities.values(), adjusted_coefficient(quantities)):
        if quantity.monitored:
            yield from quantity.entry_names(classes)


def _with_every_level(term: Term) -> Term:
    levels = (replace(factor, reference=None).columns for factor in term.factors)
    return replace(term, columns=tuple(map(":".join, product(*levels))))
