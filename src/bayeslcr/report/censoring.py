"""What the outputs say of censored items: their limits, and what their means and sds stand for."""

from collections.abc import Iterable

from bayeslcr.data.codebook import Item
from bayeslcr.data.item_types import NO_LIMITS
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.blocks import Cell, TableBlock
from bayeslcr.report.distributions import by_row
from bayeslcr.report.naming import Shown, amount
from bayeslcr.report.tables import MOST_ROWS, class_table, probability_cells
from bayeslcr.report.wording import left_out


def uncensored_note(items: Iterable[Item]) -> str:
    """Say what the means and sds stand for, if any of these items has a limit."""
    if all(item.limits == NO_LIMITS for item in items):
        return ""
    return (
        "A censored item's mean and standard deviation are those before censoring, so a mean can "
        "lie beyond its floor or ceiling."
    )


def limits_as_read(item: Item) -> str:
    """Name a censored item's limits, as in ``a floor at 0 and no ceiling``."""
    ends = item.limits.ends
    text = " and ".join(
        f"a {end} at {amount(ends[end])}" if end in ends else f"no {end}"
        for end in ("floor", "ceiling")
    )
    return text + f", in steps of {amount(item.step)}" * bool(item.step)


def limit_tables(posterior: Posterior, shown: Shown, shares: bool) -> list[TableBlock]:
    """Tabulate each class's share at each limit. With ``shares``, the head has the class sizes."""
    items = {item.name: item for item in posterior.codebook.measured}
    estimates = by_row(posterior.at_limits)
    rows = [
        [
            Cell(f"{shown(name)}: {end} of {amount(items[name].limits.ends[end])}"),
            *probability_cells(values),
        ]
        for (name, end), values in list(estimates.items())[:MOST_ROWS]
    ]
    caption = "Share of each class at a floor or ceiling, with 95% intervals"
    note, omitted = "The shares are the model's.", left_out(len(rows), len(estimates), "limits")
    table = class_table(posterior, caption, "Item", rows, note, omitted=omitted, shares=shares)
    return [table] if rows else []
