"""The waves of a panel study, as a codebook records them."""

import re
from dataclasses import dataclass, field, replace

from bayeslcr.data.growth import TIME
from bayeslcr.data.predictors.design import Design, Factor, build_design
from bayeslcr.data.predictors.distribution import Distribution

WAVE = "wave"  # the column that stacking a wide file makes
PLACEHOLDER = f"{{{WAVE}}}"
PLACEHOLDERS = re.compile(rf"\{{({WAVE}|{TIME})\}}")  # Its group is the option that it stands for.


@dataclass(frozen=True)
class Waves:
    """The occasions on which the same people answered. It is false in a study of one time.

    Attributes
    ----------
    names
        The waves in their order. An *interval* leads from one to the next.
    column
        The name of the column of waves in a long file, or "wave" for a wide one.
    design
        The predictors of the transitions. An interval has their values at the wave where it ends.
    by_wave
        Whether each interval has its own intercepts, and so its own transition matrix.
    distribution
        That of the `imputation_design`'s predictors, over all the people's intervals: see
        ``panel/completions.py``.
    changing
        The predictors of either kind that changed over time for someone. The others are fixed.
    """

    names: tuple[str, ...] = ()
    column: str | None = None
    design: Design = field(default_factory=Design)
    by_wave: bool = False
    distribution: Distribution = field(default_factory=Distribution)
    changing: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.names)

    @property
    def intervals(self) -> int:
        return max(len(self.names) - 1, 0)

    @property
    def imputation_design(self) -> Design:
        """The design, with each changing predictor's nearest values before and after as terms."""
        neighbours = [
            replace(variable, name=f"{variable.name} ({side})")
            for side in ("before", "after")
            for variable in self.design.variables
            if variable.name in self.changing and self.intervals > 1
        ]
        added = build_design([[Factor(each.name, each.name)] for each in neighbours], neighbours)
        return Design((*self.design.terms, *added.terms), (*self.design.variables, *neighbours))

    @property
    def matrices(self) -> int:
        """The number of matrices of intercepts that the transitions have."""
        return self.intervals if self.by_wave else min(self.intervals, 1)

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the transitions' coefficients: the intercepts, and then the slopes."""
        intercept, *slopes = self.design.columns
        by_wave = [f"{intercept}[{name}]" for name in self.names[1:]]
        return (*(by_wave if self.by_wave else [intercept] * self.matrices), *slopes)
