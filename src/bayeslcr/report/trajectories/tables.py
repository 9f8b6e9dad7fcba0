"""The tables of a study of trajectories."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bayeslcr.data.covariance import COVARIANCES
from bayeslcr.data.growth import RANDOM_EFFECTS
from bayeslcr.data.item_types import OVERDISPERSED_TYPE
from bayeslcr.posterior.analysis import visits
from bayeslcr.posterior.analysis.trajectory_checks import growth_choice
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.trajectories import Series, default_times, series_of
from bayeslcr.report.blocks import Cell, Row, TableBlock
from bayeslcr.report.classes import class_names
from bayeslcr.report.distributions import by_row
from bayeslcr.report.naming import Naming
from bayeslcr.report.outputs import ReportStyle
from bayeslcr.report.tables import MOST_ROWS, class_table, estimate_cells, interval_note
from bayeslcr.report.trajectories.estimates import (
    at_time,
    curve_estimates,
    growth_estimates,
    has_curves,
    series_name,
    shown_series,
    time_text,
    time_unit,
)
from bayeslcr.report.trajectories.statements import effects_rule
from bayeslcr.report.wording import (
    BLANK,
    BOUNDS,
    decimals_for,
    interval,
    joined,
    left_out,
    number,
    percent,
)

_MOST_DESCRIBED = 4  # series in the table of visits


def _heading(series: Series, shown: Naming) -> str:
    name = series_name(series, shown)
    return name[0].upper() + name[1:]


def _omitted(view: Posterior) -> str:
    return left_out(len(shown_series(view)), len(series_of(view.codebook)), "curves")


def levels_and_slopes(view: Posterior, style: ReportStyle) -> Iterator[TableBlock]:
    if not has_curves(view):
        return
    shown, growth, rows = Naming(view, style.journal), view.codebook.growth, list[Row]()
    origin, (first, last) = at_time(view, growth.origin, shown), growth.span
    labels = {
        "level": f"Level at {origin}",
        "slope": f"Slope there, per {time_unit(view, shown)}",
        "change": f"Change from {time_text(growth, first)} to {time_text(growth, last)}",
    }
    for series in shown_series(view):
        rows.append([Cell(_heading(series, shown))])
        for measure, label in labels.items():
            cells = estimate_cells(
                growth_estimates(view, series, measure), signed=measure != "level"
            )
            rows.append([Cell(label, inset=True), *cells])
    note = joined(
        interval_note(view, "Posterior means"),
        "They are of the mean curve over a class's people, in the item's own units. A bold slope "
        "or change has an interval that excludes zero.",
    )
    caption = "Level and slope of " + ("each class" if len(view.classes) > 1 else "the curves")
    yield class_table(
        view, caption, "", rows, note, omitted=_omitted(view), shares=True, open_rows=16
    )


def values_by_time(view: Posterior, style: ReportStyle) -> Iterator[TableBlock]:
    if not has_curves(view):
        return
    shown, growth, rows = Naming(view, style.journal), view.codebook.growth, list[Row]()
    for series, estimates in curve_estimates(view).items():
        rows.append([Cell(_heading(series, shown))])
        for time, by_class in zip(default_times(growth), estimates, strict=True):
            cells = estimate_cells(by_class, decimals=decimals_for(estimates))
            rows.append([Cell(time_text(growth, time), inset=True), *cells])
    note, stub = interval_note(view, "Posterior means"), shown(str(growth.column))
    yield class_table(view, "The curves at chosen times", stub, rows, note, omitted=_omitted(view))


def coefficients(view: Posterior, style: ReportStyle) -> Iterator[TableBlock]:
    if not has_curves(view):
        return
    shown, estimates = Naming(view, style.journal), by_row(view.estimates("curve_coefficient"))
    rows = [
        [
            Cell(f"{shown(item)}{answer and f' = {shown.level(item, answer)}'}: {term}"),
            *estimate_cells(it),
        ]
        for (item, answer, term), it in list(estimates.items())[:MOST_ROWS]
    ]
    note = joined(
        interval_note(view, "Posterior means"),
        "They multiply powers of the time since "
        f"{at_time(view, view.codebook.growth.origin, shown)}"
        f"{', in years' * bool(view.codebook.growth.date_format)}, for a person with no random "
        "effects.",
        "A count is on the log scale, and an answer in log odds against the first, or if it is "
        "ordinal against the one before."
        * any(it.type not in ("normal", "censored") for it in view.codebook.items),
    )
    omitted = left_out(len(rows), len(estimates), "coefficients")
    yield class_table(
        view, "Coefficients of the curves", "Term", rows, note, omitted=omitted, folded=True
    )


def variation(view: Posterior, style: ReportStyle) -> Iterator[TableBlock]:
    """Tabulate the random effects' sds and correlations, and the residual sds."""
    if not has_curves(view):
        return
    shown, rows = Naming(view, style.journal), list[Row]()

    def add(label: str, estimate: np.ndarray) -> None:
        if not np.isnan(estimate).any():
            rows.append([label, Cell(*interval(*estimate))])

    def estimates(name: str) -> Iterator[tuple[tuple[str, ...], np.ndarray]]:
        table = view.estimates(name)
        return zip(table.index, table[BOUNDS].to_numpy(), strict=True)

    for (item, effect), estimate in estimates("random_sd"):
        add(f"{shown(item)}: SD of the random {effect}", estimate)
    types = {item.name: item.type for item in view.codebook.items}
    for (item,), by_class in by_row(view.estimates("residual_sd")).items():
        is_count = types[item] == OVERDISPERSED_TYPE
        label = f"{shown(item)}: {'overdispersion' if is_count else 'residual SD'}"
        if is_count or COVARIANCES[view.codebook.covariance].is_shared:
            add(label, np.fmax.reduce(by_class))
        else:
            for name, estimate in zip(class_names(view), by_class, strict=True):
                add(f"{label} in {name}", estimate)
    for (item, effect, other, second), estimate in estimates("random_correlation"):
        add(f"Correlation of {shown(item)} {effect} with {shown(other)} {second}", estimate)
    growth = view.codebook.growth
    note = joined(
        left_out(MOST_ROWS, len(rows), "rows"),
        interval_note(view, "Posterior means"),
        f"Intercepts are at {at_time(view, growth.origin, shown)}, and slopes are per "
        f"{time_unit(view, shown)}." * (growth.random == "slope"),
        "For counts and answers, an intercept is on the log scale or in log odds."
        * (growth.random != "none" and bool({*types.values()} - {"normal", "censored"})),
        "With overdispersion d, a count of mean m has the variance m + (dm)²."
        * (OVERDISPERSED_TYPE in types.values()),
    )
    if rows:
        caption = "Variation between people and visits" + " within a class" * (
            len(view.classes) > 1
        )
        yield TableBlock(caption, ["Parameter", "Estimate"], rows[:MOST_ROWS], note)


def candidates_frame(view: Posterior) -> pd.DataFrame:
    """Return ``Fit.random_choice``."""
    choice, columns = (
        growth_choice(view),
        ["random", "classes", "log_likelihood", "parameters", "bic"],
    )
    found = choice.candidates if choice else []
    table = pd.DataFrame([[getattr(it, name) for name in columns] for it in found], columns=columns)
    table["smallest_class"] = [round(it.shares[-1], 12) for it in found]
    table = table.set_index(columns[:2])
    return table.assign(
        reported=table.index.isin([(view.codebook.growth.random, len(view.classes))])
    )


def models(view: Posterior, _: ReportStyle) -> Iterator[TableBlock]:
    """Tabulate every model that the search compared."""
    if not (choice := growth_choice(view)):
        return
    rows: list[Row] = []
    for random, description in RANDOM_EFFECTS.items():
        fits = [it for it in choice.candidates if it.random == random]
        rows += [[Cell(description.capitalize())]] * bool(fits)
        for fit in fits:
            is_reported = (random, fit.classes) == (view.codebook.growth.random, len(view.classes))
            shares = ", ".join(percent(share).removesuffix("%") for share in fit.shares)
            texts = [str(fit.classes), number(fit.log_likelihood, 1), str(fit.parameters)]
            cells = [
                Cell(text, strong=is_reported) for text in (*texts, number(fit.bic, 1), shares)
            ]
            rows.append([replace(cells[0], inset=True), *cells[1:]])
    head = ["Classes", "Log-likelihood", "Parameters", "BIC", "Class shares, %"]
    note = joined(
        "These are maximum-likelihood fits to the answers alone. Bold marks the model that is "
        "reported.",
        effects_rule(view),
    )
    yield TableBlock(
        "Models by random effects and number of classes", head, rows, note, open_rows=16
    )


def by_visit(view: Posterior, style: ReportStyle) -> Iterator[TableBlock]:
    """Tabulate the people seen at each visit, with the distribution of its time and items."""
    if (
        not view.codebook.growth
        or view.respondents is None
        or not len(table := visits.visit_table(view))
    ):
        return
    shown, growth = Naming(view, style.journal), view.codebook.growth
    chosen = shown_series(view)[:_MOST_DESCRIBED]
    columns = [[Cell(f"{size:,.0f}") for size in table.iloc[:, 0]]]
    for at in range(1 + len(chosen)):
        moments = table.iloc[:, 1 + 2 * at : 3 + 2 * at].to_numpy()
        decimals = decimals_for([(sd, 0, sd) for sd in moments[:, 1]], 1)
        is_share = at and chosen[at - 1].answer
        columns.append(
            [
                Cell(BLANK)
                if np.isnan(mean)
                else Cell(percent(mean, 1))
                if is_share
                else Cell(
                    growth.shown(mean) if growth.date_format and not at else number(mean, decimals),
                    number(sd, decimals),
                )
                for mean, sd in moments
            ]
        )
    names = [shown(it.item.name) + (it.answer and f" = {it.answer}") for it in chosen]
    rows = [
        [str(visit), *cells]
        for visit, cells in zip(table.index, zip(*columns, strict=True), strict=True)
    ]
    note = joined(
        left_out(len(chosen), len(series_of(view.codebook)), "curves"),
        "Visits are numbered within each person. Entries are means, with SDs, or percentages.",
        "The SD of a date is in years." * bool(growth.date_format),
        "They are weighted, and counts are not." * bool(view.codebook.survey.weights),
        "Later visits are not shown." * (len(table) < view.dataset.attended.shape[1]),
    )
    yield TableBlock(
        "The visits", ["Visit", "People", shown(str(growth.column)), *names], rows, note
    )


def attrition(view: Posterior, style: ReportStyle) -> Iterator[TableBlock]:
    if (
        not view.codebook.growth
        or view.respondents is None
        or not (found := visits.attrition(view))
    ):
        return
    shown = Naming(view, style.journal)

    def label(key: Series | int) -> str:
        if isinstance(key, int):
            return shown.columns[key]
        return f"{shown(key.item.name)}{key.answer and f' = {key.answer}'} at the first visit"

    rows = [[label(key), number(value)] for key, value in list(found.items())[:MOST_ROWS]]
    note = joined(
        left_out(len(rows), len(found), "variables"),
        "Each is Pearson's correlation with a person's number of visits. Dropout that depends on "
        "earlier values of the items does not bias the estimates.",
    )
    yield TableBlock(
        "What goes with staying in the study", ["Variable", "Correlation"], rows, note, folded=True
    )
