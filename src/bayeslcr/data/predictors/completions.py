"""The ways in which each row's missing predictors could be filled in."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from bayeslcr.data.limits import MAX_COMPLETED_VALUES, check_limit
from bayeslcr.data.predictors.design import Design
from bayeslcr.data.predictors.distribution import Distribution, as_numbers
from bayeslcr.data.predictors.rank import finite_rows
from bayeslcr.errors import InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_MOST = 32  # completions of a row that lacks several predictors; past that they are a sample
_DROP = "missing_predictors='drop' (--missing-predictors drop)"


@dataclass(frozen=True, eq=False)
class Completions:
    """A complete row has one completion, and any other has one for each choice of missing bins.

    The chance of a completion is in proportion to its ``base`` times its shares in the learned
    tables. A row's completions are next to each other.
    """

    rows: Integers  # (completion,)
    frame: pd.DataFrame  # their predictors
    base: Floats  # (completion,)
    places: NDArray[np.int32]  # (completion, learned predictor) in ``Distribution.shares``
    bins: NDArray[np.int16]  # (row, predictor) in the distribution's order; -1 where missing
    distribution: Distribution

    @classmethod
    def of(cls, design: Design, distribution: Distribution, frame: pd.DataFrame) -> "Completions":
        if distribution.learned or (distribution and frame.isna().any(axis=None)):
            return _completed(design, distribution, frame)
        count = len(frame)
        places, bins = np.zeros((count, 0), np.int32), np.zeros((count, 0), np.int16)
        return cls(np.arange(count), frame, np.ones(count), places, bins, distribution)

    @cached_property
    def incomplete(self) -> NDArray[np.bool_]:
        """(row,) whether it lacks any predictor."""
        return np.any(self.bins < 0, axis=1)

    @cached_property
    def starts(self) -> Integers:
        """Each row's first completion, and then the number of them all."""
        return np.searchsorted(self.rows, np.arange(len(self.bins) + 1))

    def chances(self, shares: NDArray[np.floating] | None = None) -> Floats:
        """(completion,) given the row's other predictors, under these learned shares."""
        shares = self.distribution.shares if shares is None else shares
        odds = self.base * shares[self.places].prod(axis=1, dtype=float)
        return odds / np.bincount(self.rows, odds)[self.rows]

    def averaging(self, shares: NDArray[np.floating] | None = None) -> sparse.csr_array:
        """(row, completion) the matrix that averages over each row's completions."""
        entries = self.chances(shares), np.arange(len(self.rows)), self.starts
        return sparse.csr_array(entries, (len(self.bins), len(self.rows)))

    def given_answers(
        self, shares: NDArray[np.floating], by_class: Floats, membership: Floats
    ) -> sparse.csr_array:
        """As `averaging`, given the answers too, on which the gaps may depend.

        With c the chances, pi each completion's probabilities ``by_class`` and p its row's
        ``membership``, a completion's chance is c sum_g p_g pi_g / (the row's sum of c pi_g).
        """
        averaging = self.averaging(shares)
        ratios = membership / np.maximum(averaging @ by_class, 1e-300)
        averaging.data *= np.sum(by_class * ratios[self.rows], axis=1)
        return averaging

    def tallies(self, shares: NDArray[np.floating] | None = None) -> sparse.csr_array:
        """(row, learned share) the slope of the log probability of a row's known predictors.

        That is in the log of each share. For a complete row it is 1 at each of its own bins.
        """
        count, learned = self.places.shape
        entries = np.ones(count * learned), self.places.ravel(), learned * np.arange(count + 1)
        chosen = sparse.csr_array(entries, (count, len(self.distribution.shares)))
        return self.averaging(shares) @ chosen

    @cached_property
    def likeliest(self) -> pd.DataFrame:
        """The predictors of each row, with its likeliest completion."""
        if not self.incomplete.any():
            return self.frame
        order = np.lexsort([-self.chances(), self.rows])
        return self.frame.iloc[order[self.starts[:-1]]].reset_index(drop=True)

    def key(self) -> NDArray[np.int16]:
        """(row, predictor) what rows must share, besides their mean design, to be merged."""
        return self.bins * self.incomplete[:, None]


def _completed(design: Design, distribution: Distribution, frame: pd.DataFrame) -> Completions:
    conditionals = distribution.conditionals
    variables = [design.variables[each.variable] for each in conditionals]
    numbers = [as_numbers(frame[variable.name]) for variable in variables]
    known = np.column_stack(
        [each.bins(own) for each, own in zip(conditionals, numbers, strict=True)]
    )
    lacking = known < 0
    ways = np.where(lacking, [float(len(each.values)) for each in conditionals], 1.0).prod(axis=1)
    is_sampled = (ways > _MOST) & (lacking.sum(axis=1) > 1)
    sizes = np.where(is_sampled, _MOST, ways).astype(np.int64)
    check_limit(
        sizes[lacking.any(axis=1)].sum() * len(design.columns),
        MAX_COMPLETED_VALUES,
        "values in all the ways of filling in the missing predictors",
        f"Leave out the predictors that are most often missing, or give {_DROP}.",
    )

    rows = np.repeat(np.arange(len(frame)), sizes)
    number = np.arange(len(rows)) - np.repeat(sizes.cumsum() - sizes, sizes)  # within its row
    stride = np.ones(len(rows), np.int64)  # of the next missing predictor's bins, in that number
    drawn = np.zeros(len(rows), np.int64)  # the predictors that have been drawn for it so far
    points = _points(int(lacking.sum(axis=1).max())) if is_sampled.any() else np.zeros((0, 0))
    varies = np.zeros(len(rows), bool)  # whether its row's completions differ so far
    base, first = np.ones(len(rows)), 0
    earlier: list[Integers] = []
    places, columns = [], {}
    for at, (conditional, variable) in enumerate(zip(conditionals, variables, strict=True)):
        table, count = np.array(conditional.table), len(conditional.values)
        cells, bins = conditional.cells(earlier, len(rows)), known[rows, at]
        missing = bins < 0
        varies |= missing
        listed, sampled = missing & ~is_sampled[rows], missing & is_sampled[rows]
        bins[listed] = number[listed] // stride[listed] % count
        stride[listed] *= count
        below = table.cumsum(axis=1)[cells[sampled], :-1]
        bins[sampled] = (points[number[sampled], drawn[sampled]][:, None] >= below).sum(axis=1)
        drawn[sampled] += 1
        base[sampled] /= table[cells[sampled], bins[sampled]]

        if conditional.learned:
            places.append(first + cells * count + bins)
            first += conditional.size
        else:
            base *= np.where(varies, table[cells, bins], 1.0)
        earlier.append(bins)
        values = np.where(missing, np.array(conditional.values)[bins], numbers[at][rows])
        columns[variable.name] = (
            pd.Categorical.from_codes(bins, variable.levels) if variable.levels else values
        )

    completed = pd.DataFrame(columns)[list(frame.columns)]
    valid = finite_rows(design, completed)
    if len(hopeless := np.setdiff1d(np.arange(len(frame)), rows[valid])):
        names = frame.columns[frame.iloc[hopeless[0]].isna()]
        raise InputError(
            f"A row lacks {' and '.join(names)}, and no usual value would make all the predictors' "
            f"terms defined for it. Use a form that is always defined, or give {_DROP}."
        )
    return Completions(
        rows=rows[valid],
        frame=completed[valid].reset_index(drop=True),
        base=base[valid],
        places=np.array(places, np.int32).reshape(len(places), len(rows)).T[valid],
        bins=known.astype(np.int16),
        distribution=distribution,
    )


@cache
def _points(dimensions: int) -> Floats:
    """(completion, dimension) evenly spread points. Fewer dimensions have the first of them."""
    from scipy.stats import qmc

    return qmc.Sobol(dimensions, scramble=False).random(_MOST) + 0.5 / _MOST
