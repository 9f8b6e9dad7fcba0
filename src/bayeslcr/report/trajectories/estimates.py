"""The names of a fit's curves, and their estimates as arrays."""

from collections.abc import Collection

import numpy as np

from bayeslcr.data.growth import RANDOM_EFFECTS, Growth
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior.analysis.visits import described_series
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.trajectories import Series, curves_at, default_times, series_of
from bayeslcr.report.classes import is_described, small_classes
from bayeslcr.report.distributions import by_row
from bayeslcr.report.naming import Naming, amount
from bayeslcr.report.wording import BOUNDS, decimals_for, number

MOST_SERIES = 12  # that a table or a plot shows
_DRAWS = 1000  # for curves at many times


def has_curves(view: Posterior) -> bool:
    """Return whether this is a study of trajectories with any curve to show.

    One population has its curves, although it is no evidence of classes.
    """
    is_whole = len(view.classes) == 1 and not small_classes(view).any()
    return bool(view.codebook.growth) and (is_described(view) or is_whole)


def effects_in_words(view: Posterior) -> str:
    return RANDOM_EFFECTS[view.codebook.growth.random]


def time_text(growth: Growth, time: float) -> str:
    return growth.shown(time) if growth.date_format else amount(float(growth.shown(time)))


def at_time(view: Posterior, time: float, shown: Naming) -> str:
    """Name a time after its column, as in "age 70"."""
    growth = view.codebook.growth
    return (
        f"{'' if growth.date_format else f'{shown(str(growth.column))} '}{time_text(growth, time)}"
    )


def time_unit(view: Posterior, shown: Naming) -> str:
    growth = view.codebook.growth
    return "year" if growth.date_format else f"unit of {shown(str(growth.column))}"


def series_name(series: Series, shown: Naming) -> str:
    """Name a series, as in "mean score" or "probability of smokes = yes"."""
    name = shown(series.item.name)
    if series.answer:
        return f"probability of {name} = {shown.level(series.item.name, series.answer)}"
    return f"mean {name}"


def shown_series(view: Posterior, items: Collection[str] = ()) -> list[Series]:
    """List the first series that are not withheld, of these items or else of all."""
    return [it for it in described_series(view) if not items or it.item.name in items][:MOST_SERIES]


def curve_estimates(
    view: Posterior, times: Floats | None = None, items: Collection[str] = ()
) -> dict[Series, Floats]:
    """Return each shown series' (time, class, [mean, lower, upper]), by default at a few times."""
    if times is None:
        table = view.estimates("trajectory")
    else:
        table = view.summarise(
            curves_at(view.codebook, times),
            view.draws.thinned(len(view.draws) if view.codebook.survey else _DRAWS),
        )
    every = series_of(view.codebook)
    estimates = table[BOUNDS].to_numpy().reshape(len(every), -1, len(view.classes), len(BOUNDS))
    return {series: estimates[every.index(series)] for series in shown_series(view, items)}


def growth_estimates(view: Posterior, series: Series, measure: str) -> Floats:
    """Return the (class, [mean, lower, upper]) level, slope or change of a series."""
    return by_row(view.estimates("growth"))[series.item.name, series.answer, measure]


def course(view: Posterior, k: int, shown: Naming, most: int = 3) -> list[str]:
    """Describe class ``k`` by the first, middle and last values of its first curves."""
    count, texts = len(default_times(view.codebook.growth)), []
    for series, estimates in list(curve_estimates(view).items())[:most]:
        decimals = decimals_for(estimates, 2 if series.answer else 1)
        values = estimates[sorted({0, count // 2, count - 1}), k, 0]
        if not np.isnan(values).any():
            name = shown(series.item.name) + (series.answer and f"={series.answer}")
            texts.append(f"{name} {' / '.join(number(value, decimals) for value in values)}")
    return texts


def course_times(view: Posterior, shown: Naming) -> str:
    """Say at which times a `course` is."""
    growth = view.codebook.growth
    times = default_times(growth)
    chosen = times[sorted({0, len(times) // 2, len(times) - 1})]
    return " / ".join(
        [at_time(view, chosen[0], shown), *(time_text(growth, it) for it in chosen[1:])]
    )
