"""Coefficients that rest on a small group: a rare category, or a rare cell of an interaction."""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy.linalg import null_space

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.predictors.design import Design, Factor, build_design
from bayeslcr.data.predictors.expression import columns_in
from bayeslcr.kernels.numerics.arrays import Flags, Floats, Integers
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.small_groups import code_sizes, few_differ, rare, tally

P = TypeVar("P", bound=Posterior)

_ROUNDING = 1e-8  # in an entry of a unit vector
_SINGULAR = 1e-10  # a singular value, relative to the largest, that is only rounding error


@dataclass(frozen=True, eq=False)
class Predictors:
    """The predictors of one regression: that of the classes, or that of the transitions.

    Attributes
    ----------
    frame
        Their values. For the transitions, each respondent has a row for each interval.
    filled
        The same, with a likely value in place of each missing one.
    counts : (row used,)
        How many respondents each stands for.
    informative : (row of the frame,)
        Whether a row bears on the coefficients. An interval after someone's last wave does not.
    """

    design: Design
    frame: pd.DataFrame
    filled: pd.DataFrame
    counts: Integers
    informative: Flags

    @classmethod
    def of_classes(cls, dataset: Dataset) -> "Predictors":
        design, counts = dataset.codebook.design, dataset.counts
        filled = dataset.completions.likeliest
        return cls(design, dataset.predictors, filled, counts, np.ones(len(counts), bool))

    @classmethod
    def of_transitions(cls, dataset: Dataset) -> "Predictors":
        waves, frame = dataset.codebook.waves, dataset.transition_predictors
        followed = np.zeros(0, bool)
        if waves:
            followed = np.logical_or.accumulate(dataset.attended[:, :0:-1], axis=1)[:, ::-1].ravel()
        usual = {name: tally(column, dataset.counts).idxmax() for name, column in frame.items()}
        return cls(waves.design, frame, frame.fillna(usual), dataset.counts, followed)

    @property
    def rare_levels(self) -> dict[str, list[str]]:
        """For each categorical predictor, the categories that too few respondents have."""
        names = [variable.name for variable in self.design.variables if variable.levels]
        found = {name: rare(tally(self.frame[name], self.counts)) for name in names}
        return {name: levels for name, levels in found.items() if levels}

    def with_common_references(self) -> Design:
        """Return the design in which the largest category replaces a rare reference category."""
        levels = self.rare_levels

        def rebased(factor: Factor) -> Factor:
            if factor.reference not in levels.get(factor.name, ()):
                return factor
            return replace(factor, reference=tally(self.frame[factor.name], self.counts).idxmax())

        terms = [list(map(rebased, term.factors)) for term in self.design.terms]
        return build_design(terms, self.design.variables)

    def unsupported_directions(self, small: Flags) -> Floats:
        """Find the changes to the coefficients that alter only the odds of the ``small`` rows.

        The result (direction, column) is a basis of the null space of the other rows' design
        matrix.
        """
        matrix = self.design.matrix(self.filled)[self.informative & ~small]
        if not len(matrix):
            return np.eye(matrix.shape[1])
        scales = _scales(matrix)
        basis = null_space(np.linalg.qr(matrix / scales, mode="r"), rcond=_SINGULAR).T
        return np.where(np.abs(basis) > _ROUNDING, basis, 0.0) / scales


def with_common_references(posterior: P) -> P:
    """Reparametrise both regressions, so that neither has a rare reference category."""
    return _rebased_transitions(_rebased_membership(posterior))


def _change_of_basis(old: Design, new: Design, frame: pd.DataFrame) -> Floats:
    """Return the T for which the old design matrix is the new one times T.

    The new coefficients are then T times the old.
    """
    after, before = new.matrix(frame), old.matrix(frame)
    scales = _scales(after)
    solution: Floats = np.linalg.lstsq(after / scales, before)[0] / scales[:, None]
    return solution.round()  # 0, 1 or -1


def _rebased_membership(posterior: P) -> P:
    dataset = posterior.dataset
    old, new = posterior.codebook.design, Predictors.of_classes(dataset).with_common_references()
    if new == old:
        return posterior
    completions = dataset.completions
    change, run = _change_of_basis(old, new, completions.frame), posterior.run
    run = replace(run, draws=replace(run.draws, coefficients=run.draws.coefficients @ change.T))
    if run.adjusted:
        weights = dataset.weights @ completions.averaging()
        centres = np.average(new.matrix(completions.frame), axis=0, weights=weights)
        coefficients = run.adjusted.coefficients @ change.T
        adjusted = replace(run.adjusted, coefficients=coefficients, centres=centres)
        run = replace(run, adjusted=adjusted)
    return replace(posterior, run=run).with_codebook(replace(posterior.codebook, design=new))


def _rebased_transitions(posterior: P) -> P:
    """Whatever the slopes give up goes to each of the intervals' intercepts."""
    waves, predictors = posterior.codebook.waves, Predictors.of_transitions(posterior.dataset)
    if (new := predictors.with_common_references()) == waves.design:
        return posterior
    change, first = _change_of_basis(waves.design, new, predictors.filled), waves.matrices
    whole, draws = np.eye(len(waves.columns)), posterior.run.draws
    whole[:first, first:], whole[first:, first:] = change[0, 1:], change[1:, 1:]
    draws = draws.changed(transition_coefficients=draws.transition_coefficients @ whole.T)
    codebook = replace(posterior.codebook, waves=replace(waves, design=new))
    return replace(posterior, run=replace(posterior.run, draws=draws)).with_codebook(codebook)


@dataclass(frozen=True, eq=False)
class PredictorGroups:
    """The groups of respondents that the terms tell apart: categories, and their interactions.

    Attributes
    ----------
    small : (row of the frame,)
        Whether a row is in a group of too few, in any term.
    variables
        The numeric predictors that enter only through terms on which few respondents differ.
    two_valued
        The lower and the higher value of each numeric term that has two, neither of them rare.
    """

    small: Flags
    variables: list[str]
    two_valued: dict[str, list[float]]

    @classmethod
    def of(cls, predictors: Predictors) -> "PredictorGroups":
        design, frame, counts = predictors.design, predictors.filled, predictors.counts
        factors = {factor for term in design.terms for factor in term.factors}
        known = {it: it.known(predictors.frame) & predictors.informative for it in factors}
        groups: dict[Factor, Integers] = {}
        two_valued = {}
        informed = set()
        for factor in factors:
            if factor.levels:
                groups[factor] = frame[factor.name].cat.codes.to_numpy()
                continue
            values = factor.values(frame)[:, 0]
            seen = np.where(known[factor], values, np.nan)
            sizes, is_of_few = tally(seen, counts), few_differ(seen, counts)
            if len(sizes) == 2 or is_of_few:
                groups[factor] = (values != sizes.idxmax()).astype(np.int64)
            if not is_of_few:
                informed.update(columns_in(factor.expression))
            if len(sizes) == 2 and not rare(sizes):
                two_valued[factor.name] = sorted(sizes.index.tolist())
        small = np.zeros(len(frame), bool)
        for term in design.terms:
            if codes := [groups[factor] for factor in term.factors if factor in groups]:
                cells = np.ravel_multi_index(codes, [int(column.max()) + 1 for column in codes])
                is_seen = np.all([known[factor] for factor in term.factors], axis=0)
                by_row = np.where(is_seen, cells, -1).reshape(len(counts), -1)
                small |= code_sizes(by_row, counts, cells.max() + 1)[cells] < SMALLEST_GROUP
        numeric = [variable.name for variable in design.variables if not variable.levels]
        variables = [name for name in numeric if name not in informed]
        return cls(small, variables, dict(sorted(two_valued.items())))


def without_ranges(posterior: P, names: list[str]) -> P:
    """Drop these predictors' plausible ranges, which a few respondents have set."""

    def without(design: Design) -> Design:
        variables = tuple(
            replace(variable, plausible=None) if variable.name in names else variable
            for variable in design.variables
        )
        return replace(design, variables=variables)

    codebook = posterior.codebook
    waves = replace(codebook.waves, design=without(codebook.waves.design))
    return posterior.with_codebook(replace(codebook, design=without(codebook.design), waves=waves))


def _scales(matrix: Floats) -> Floats:
    """Return a power of ten near the largest absolute value in each column."""
    sizes = np.abs(matrix).max(axis=0)
    return np.power(10.0, np.round(np.log10(np.where(sizes > 0, sizes, 1.0))))
