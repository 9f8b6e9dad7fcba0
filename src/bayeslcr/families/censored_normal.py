"""The censored normal distribution, which SciPy lacks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from bayeslcr.data.item_types import Limits
from bayeslcr.kernels.numerics.arrays import Floats


@dataclass(frozen=True)
class CensoredNormal:
    """The distribution of the recorded values, with some methods of a frozen SciPy one.

    Its density is with respect to length between the limits, and is a probability at each limit.
    """

    uncensored: Any
    limits: Limits

    def cdf(self, values: Floats) -> Floats:
        below = self.uncensored.cdf(np.clip(values, *self.limits.thresholds))
        return np.maximum(below * (values >= self.limits.floor), values >= self.limits.ceiling)

    def ppf(self, levels: Floats) -> Floats:
        return self._recorded(self.uncensored.ppf(levels))

    def rvs(self, size: int, random_state: Generator) -> Floats:
        return self._recorded(self.uncensored.rvs(size, random_state=random_state))

    def logpdf(self, values: Floats) -> Floats:
        (floor, ceiling), normal = self.limits.thresholds, self.uncensored
        logs = np.where(values <= floor, normal.logcdf(floor), normal.logpdf(values))
        return np.where(values >= ceiling, normal.logsf(ceiling), logs)

    def pdf(self, values: Floats) -> Floats:
        return np.exp(self.logpdf(values))

    def _recorded(self, values: Floats) -> Floats:
        (low, high), (floor, ceiling, _) = self.limits.thresholds, self.limits
        return np.where(values <= low, floor, np.where(values >= high, ceiling, values))
