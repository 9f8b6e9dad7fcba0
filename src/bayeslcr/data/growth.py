"""The time scale and the form of a study of trajectories, as a codebook records them."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.polynomial import legendre
from numpy.typing import ArrayLike, NDArray

TIME = "time"  # the column that stacking a wide file makes
RANDOM_EFFECTS = {  # from the fewest parameters to the most
    "none": "no random effects",
    "intercept": "random intercepts",
    "slope": "random intercepts and slopes",
}
DEGREES = {1: "linear", 2: "quadratic", 3: "cubic", 4: "quartic", 5: "quintic"}
MAX_DEGREE = 4  # One more can be tested against it.
FEWEST_NODES, MOST_NODES = 31, 301
_EPOCH, _DAYS_A_YEAR = pd.Timestamp("1970-01-01", tz="UTC"), 365.25


@dataclass(frozen=True)
class Growth:
    """How the items' distributions change with time. It is false in any other kind of study.

    Attributes
    ----------
    column
        The name of the column of times in a long file, or "time" for a wide one.
    centre, scale
        The mean and the sd of the visits' times. Curves are polynomials in (time - centre) / scale.
    span
        The times between which curves are shown. Several people were seen at or beyond each end.
    schedule
        The times of the visits, if they are few and several people share each. Otherwise empty.
    distinct_times
        The number of different times.
    date_format
        The format of the column, if it holds dates. Those are counted in years: see `in_years`.
    missing
        The column's missing codes.
    changing
        The predictors that changed over time for someone. They are taken at the first visit.
    degree, random
        The degree of the polynomials, and a key of `RANDOM_EFFECTS`.
    nodes
        The number of quadrature nodes for the random intercept of an item that is not normal.
    residual_range
        If it is positive, a normal item's residuals t apart have the correlation exp(-t / range).
        Only the choice of the number of classes uses that.
    """

    column: str | None = None
    centre: float = 0.0
    scale: float = 1.0
    span: tuple[float, float] = (0.0, 0.0)
    schedule: tuple[float, ...] = ()
    distinct_times: int = 0
    date_format: str = ""
    missing: tuple[str, ...] = ()
    changing: tuple[str, ...] = ()
    degree: int = 2
    random: str = "none"
    nodes: int = FEWEST_NODES
    residual_range: float = 0.0

    def __bool__(self) -> bool:
        return self.column is not None

    @property
    def origin(self) -> float:
        """The mean time as a round number, at which levels and slopes are reported."""
        if self.schedule:
            return min(self.schedule, key=lambda time: round(abs(time - self.centre), 9))
        return self.rounded(self.centre)

    def rounded(self, time: float) -> float:
        """Round a time to between a hundredth and a tenth of three sds."""
        return round(time, 1 - math.floor(math.log10(3 * self.scale)))

    def standardised(self, times: ArrayLike) -> NDArray[np.float64]:
        return (np.asarray(times, float) - self.centre) / self.scale

    def shown(self, time: float) -> str:
        """Write a time as the file would have it."""
        if self.date_format:
            return as_date(time).strftime("%Y-%m-%d")
        return np.format_float_positional(time, 6, fractional=False, trim="-")


def time_basis(standardised: NDArray[np.float64], degree: int) -> NDArray[np.float64]:
    """Return the (..., degree + 1) polynomials phi_d(z) = sqrt(2 d + 1) P_d(z / sqrt(3)).

    P_d is Legendre's, so they are orthonormal if z is uniform with variance 1. The first two are 1
    and z.
    """
    norms = np.sqrt(2 * np.arange(degree + 1) + 1)
    return np.asarray(legendre.legvander(standardised / math.sqrt(3), degree) * norms, float)


def in_years(dates: pd.DatetimeIndex) -> NDArray[np.float64]:
    """Convert dates in UTC to years of 365.25 days, such that 1 January 1970 is 1970."""
    return 1970 + np.asarray((dates - _EPOCH) / pd.Timedelta(days=_DAYS_A_YEAR), float)


def as_date(years: float) -> pd.Timestamp:
    """Invert `in_years`, to the second."""
    return (_EPOCH + pd.Timedelta(days=(years - 1970) * _DAYS_A_YEAR)).round("s")
