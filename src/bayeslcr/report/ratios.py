"""The odds ratios and marginal effects, in readable units, for every table and plot of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from bayeslcr.data.options.names import Selection
from bayeslcr.data.predictors.design import Design
from bayeslcr.errors import InputError
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior.analysis.analysis import Analysis
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.blocks import Cell, TableBlock
from bayeslcr.report.classes import (
    classes_left_out,
    compared_classes,
    has_contrasts,
    reference_name,
)
from bayeslcr.report.model_parts import at_first_wave
from bayeslcr.report.naming import Naming, amount
from bayeslcr.report.outputs import PAGE_STYLE, ReportStyle
from bayeslcr.report.selection import chosen_columns, column_priors, variables_in
from bayeslcr.report.tables import (
    MOST_ROWS,
    class_cells,
    estimate_cells,
    estimates_table,
    interval_note,
)
from bayeslcr.report.wording import (
    BOUNDS,
    decimals_for,
    inclusion_text,
    joined,
    odds_ratio,
    probability,
)

_LIMITS = ["odds_ratio", "lower", "upper"]


@dataclass(frozen=True)
class OddsRatios:
    """The odds ratios of some design columns, against the reference class."""

    posterior: Posterior
    shown: Naming
    columns: list[int]  # indices into the design matrix
    values: Floats  # (column, compared class, [ratio, lower, upper])
    inclusion: Floats  # (column,)
    omitted: str  # a sentence on the columns that are left out

    @classmethod
    def of(
        cls, posterior: Posterior, most: int, terms: Selection = None, from_file: bool = False
    ) -> "OddsRatios":
        """Take the ``terms``, or else the ``most`` columns that are likeliest to matter.

        The ratios are adjusted for every predictor if there are draws for that, and are otherwise
        those of the draws that include the term.
        """
        columns, omitted = chosen_columns(posterior, terms, most)
        columns = [column for column in columns if column]  # The intercept has no odds ratio.
        classes = posterior.classes[compared_classes(posterior)]
        if not (columns and len(classes)):
            raise InputError(
                "There are no odds ratios to plot: that needs predictors and two classes."
            )
        table = posterior.odds_ratios
        if not len(posterior.adjusted):
            table = posterior.in_units(posterior.selected_coefficients)
        names = posterior.codebook.design.columns
        rows = table.loc[[(label, names[column]) for column in columns for label in classes]]
        values = rows[_LIMITS].to_numpy().reshape(len(columns), len(classes), 3)
        inclusion = rows["inclusion"].to_numpy()[:: len(classes)]
        return cls(posterior, Naming(posterior, from_file), columns, values, inclusion, omitted)

    @property
    def title(self) -> str:
        when = at_first_wave(self.posterior)
        return f"Odds ratios{when} against {reference_name(self.posterior)}"

    @property
    def labels(self) -> list[str]:
        return [self.shown.columns[column] for column in self.columns]

    @property
    def cells(self) -> list[list[Cell]]:
        """The ratios by column and class. A column's share decimals, unless any is far from 1."""
        rows = []
        for values in self.values:
            is_extreme = np.any((values[:, 0] < 0.1) | (values[:, 0] > 10))
            usual = None if is_extreme else decimals_for(values)
            texts = (odds_ratio(ratio, lower, upper, usual) for ratio, lower, upper in values)
            rows.append([Cell(text.estimate, text.span, strong=text.clear) for text in texts])
        return rows

    @property
    def references(self) -> str:
        """A sentence on the reference categories of these columns, if they have any."""
        design = self.posterior.codebook.design
        return reference_categories(self.shown, design, [design.columns[at] for at in self.columns])

    @property
    def adjustment(self) -> str:
        """Sentences on the units that the ratios are for, and on what they are adjusted for."""
        design = self.posterior.codebook.design
        terms, text = design.terms, unit_notes(self.shown, design)
        if not len(self.posterior.adjusted):
            text += (
                "This fit has too few draws with every predictor, so these ratios are NOT adjusted "
                "for the predictors that selection left out. Fit again for adjusted ones. "
            )
        elif len(terms) > 1:
            text += "Every ratio is adjusted for all the other predictors. "
        if self.posterior.attachments.withheld.columns:
            text += "Ratios that would describe a small group are withheld. "
        return text


def reference_categories(shown: Naming, design: Design, columns: list[str]) -> str:
    """Name the reference categories of these columns in a sentence, if they have any."""
    levels = {
        shown(factor.name): shown.level(factor.name, str(factor.reference))
        for term in design.terms
        for factor in term.factors
        if factor.levels and set(columns).intersection(term.columns)
    }
    listed = "; ".join(f"{name} “{level}”" for name, level in levels.items())
    return f"The reference categories are: {listed}. " if levels else ""


def unit_notes(shown: Naming, design: Design) -> str:
    """Say what change in a predictor an odds ratio is for, where its label does not."""
    factors, text = [factor for term in design.terms for factor in term.factors], ""
    if any(not (factor.levels or shown.step(factor)) for factor in factors):
        text += "A numeric predictor's ratio is for one unit, unless another step is given. "
    if any(term.parents for term in design.terms):
        text += (
            "A term in an interaction has its ratio where the others are zero or at their "
            "reference. "
        )
    return text


def has_odds_ratios(posterior: Posterior) -> bool:
    return has_contrasts(posterior) and bool(posterior.codebook.design.terms)


def odds_ratios(posterior: Posterior, style: ReportStyle = PAGE_STYLE) -> TableBlock:
    """Tabulate the odds ratios, with the inclusion probabilities if predictors were selected."""
    most = len(posterior.codebook.design.columns) if style.journal else MOST_ROWS
    ratios, names = OddsRatios.of(posterior, most, from_file=style.journal), class_cells(posterior)
    texts = map(inclusion_text, ratios.inclusion, column_priors(posterior)[ratios.columns])
    body = list(zip(map(Cell, ratios.labels), ratios.cells, map(Cell, texts), strict=True))
    head = (Cell("Predictor"), [names[k] for k in compared_classes(posterior)], Cell("Inclusion"))
    selects = posterior.specification.selects_predictors
    rows = [
        [label, *cells, *[inclusion] * selects]
        if style.journal
        else [label, *[inclusion] * selects, *cells]
        for label, cells, inclusion in [head, *(_nested(ratios, body) if style.journal else body)]
    ]
    note = joined(
        ratios.omitted,
        classes_left_out(posterior),
        interval_note(posterior, "Odds ratios") if style.journal else "",
        "Bold marks an interval that excludes 1.",
        "" if style.journal else ratios.references,
        ratios.adjustment,
    )
    if selects:
        note += (
            " Inclusion is the posterior probability that a predictor matters at all. It weighs "
            "every contrast between classes together, so it can be low although one interval "
            "excludes 1, or high although none does."
        )
    caption = ratios.title if style.journal else f"{ratios.title}, with 95% intervals"
    return TableBlock(caption, rows[0], rows[1:], note, open_rows=20)


_RatioRow = tuple[Cell, list[Cell], Cell]  # a label, each class's ratio, and the inclusion


def _nested(ratios: OddsRatios, body: list[_RatioRow]) -> Iterator[_RatioRow]:
    """Give each term's inclusion once, and set categories under their predictor and reference."""
    design, shown, blank = ratios.posterior.codebook.design, ratios.shown, Cell("")
    for term, span in zip(design.terms, design.slices, strict=True):
        first, *rest = rows = body[span.start - 1 : span.stop - 1]
        factor, count = term.factors[0], len(first[1])
        if len(term.factors) > 1 or not factor.levels:
            yield first
            yield from ((label, cells, blank) for label, cells, _ in rest)
            continue
        yield Cell(shown(factor.name)), [blank] * count, first[2]
        by_level = [[Cell("1 (reference)")] * count, *(cells for _, cells, _ in rows)]
        for level, cells in zip([factor.reference, *factor.contrasted], by_level, strict=True):
            yield Cell(shown.level(factor.name, str(level)), inset=True), cells, blank


def marginal_effects(analysis: Analysis) -> TableBlock:
    """Tabulate the average marginal effects, with each slope for its predictor's readable unit."""
    effects, shown = analysis.marginal_effects, Naming(analysis)
    selects, prior = analysis.specification.selects_predictors, analysis.predictor_inclusion_prior
    terms = [term for term in analysis.codebook.design.terms if prior[term.name] == 1]
    kept = {name for term in terms for name in variables_in(term)}
    keys, units = [], []
    for (name, level, label), inclusion in zip(effects.index, effects["inclusion"], strict=True):
        units.append(analysis.units.get(name, 1.0) if level == "per unit" else 1.0)
        change = " vs ".join(shown.level(name, part) for part in level.split(" vs "))
        if units[-1] != 1:
            change = f"per {amount(units[-1])}"
        if selects:
            change += "; always kept" if name in kept else f"; inclusion {probability(inclusion)}"
        keys.append((name, change, label))
    index = pd.MultiIndex.from_tuples(keys, names=effects.index.names)
    points = 100 * effects[BOUNDS].mul(units, axis=0).set_axis(index)
    note = (
        f"The change in the probability of each class{at_first_wave(analysis)}, averaged over the "
        "respondents."
    )
    note += " Bold marks an interval that excludes zero."
    if len(analysis.codebook.design.variables) > 1:
        note += " Each is from the model with every predictor."
    if selects:
        note += " Inclusion is the probability that it matters at all."
    caption = "Average marginal effects in percentage points, with 95% intervals"
    cells = partial(estimate_cells, least=1, signed=True)
    return estimates_table(analysis, caption, "Predictor", points, note, cells)
