"""The classes of groups as data frames, and as the tables of a report."""

from collections.abc import Iterator
from dataclasses import fields

import numpy as np
import pandas as pd

from bayeslcr.class_count.group_choice import GroupCandidate
from bayeslcr.posterior.estimates import COLUMNS
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.blocks import Cell, Row, TableBlock
from bayeslcr.report.classes import has_classes, has_shares, shown_classes
from bayeslcr.report.outputs import ReportStyle
from bayeslcr.report.tables import class_table, interval_note
from bayeslcr.report.wording import BLANK, joined, number, share_text

ALL = "all"


def has_group_classes(view: Posterior) -> bool:
    return view.codebook.multilevel.classes > 1 and has_classes(view) and has_shares(view)


def shares_frame(view: Posterior) -> pd.DataFrame:
    """Return ``Fit.group_shares``."""
    if view.codebook.multilevel.classes == 1:
        return pd.concat({1: view.shares}, names=["group_class"])
    return view.estimates("group_share")


def class_shares_frame(view: Posterior) -> pd.DataFrame:
    """Return ``Fit.group_class_shares``."""
    if view.codebook.multilevel.classes == 1:
        return pd.DataFrame([[1.0, 0.0, 1.0, 1.0]], pd.Index([1], name="group_class"), COLUMNS)
    return view.estimates("group_class_share")


def variation_frame(view: Posterior) -> pd.DataFrame:
    """Return ``Fit.group_variation``."""
    index = pd.Index([*view.classes, ALL], name="class")
    if view.codebook.multilevel.classes == 1:
        return pd.DataFrame(0.0, index, COLUMNS)
    parts = (view.estimates(name) for name in ("group_variation", "total_group_variation"))
    return pd.DataFrame(np.vstack([part.to_numpy() for part in parts]), index, COLUMNS)


def candidates_frame(view: Posterior) -> pd.DataFrame:
    """Return ``Fit.group_choice``."""
    rows = list(map(vars, view.choice.groups)) if view.choice else []
    table = pd.DataFrame(rows, columns=[field.name for field in fields(GroupCandidate)])
    table["reported"] = table["group_classes"] == view.codebook.multilevel.classes
    return table.set_index("group_classes")


def frames(view: Posterior) -> dict[str, pd.DataFrame]:
    """Return those tables by their names on a fit, or none if it has no groups."""
    if not view.codebook.multilevel:
        return {}
    made = {
        "group_shares": shares_frame(view),
        "group_class_shares": class_shares_frame(view),
        "group_variation": variation_frame(view),
        "group_choice": candidates_frame(view),
    }
    return {name: table for name, table in made.items() if len(table)}


def _cell(estimate: pd.Series) -> Cell:
    return Cell(BLANK) if np.isnan(estimate["mean"]) else Cell(*share_text(estimate))


def composition(view: Posterior, _: ReportStyle) -> Iterator[TableBlock]:
    """Tabulate each class of groups' size and members, and the variation between them."""
    if not has_group_classes(view):
        return
    shares, sizes, variation = shares_frame(view), class_shares_frame(view), variation_frame(view)
    classes = view.classes[: shown_classes(view)]
    rows: list[Row] = [
        [f"Group class {h}", *(_cell(shares.loc[h, k]) for k in classes), _cell(size)]
        for h, size in sizes.iterrows()
    ]
    rows.append(["Variance between them", *(_cell(variation.loc[k]) for k in classes), ""])
    overall = _cell(variation.loc[ALL])
    note = joined(
        interval_note(view, "Posterior means"),
        "A row has the shares of the classes among the members of such groups. The variance is "
        "that of membership of a class, and its share between the group classes is an intraclass "
        "correlation.",
        f"Over all the classes it is {overall.text} ({overall.detail})." * (overall.text != BLANK),
    )
    caption = "The members' classes in each class of groups"
    yield class_table(view, caption, "", rows, note, after=["Share of groups"], open_rows=14)


def models(view: Posterior, _: ReportStyle) -> Iterator[TableBlock]:
    """Tabulate the numbers of classes of groups that were compared."""
    if len(table := candidates_frame(view)) < 2:
        return
    rows = [
        [
            Cell(text, strong=fit.reported)
            for text in (
                str(count),
                number(fit.log_likelihood, 1),
                str(fit.parameters),
                number(fit.bic, 1),
            )
        ]
        for count, fit in zip(table.index, table.itertuples(), strict=True)
    ]
    note = (
        f"These are maximum-likelihood fits with {table['classes'].iloc[0]} classes of members, "
        "and any predictors. The sample size of BIC is the number of groups. Bold marks the model "
        "that is reported."
    )
    head = ["Group classes", "Log-likelihood", "Parameters", "BIC"]
    yield TableBlock("The number of classes of groups", head, rows, note)
