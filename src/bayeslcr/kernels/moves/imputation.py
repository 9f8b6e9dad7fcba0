"""Missing predictors: the tables of their distribution, and a draw of each row's completion.

With the completions summed out, a row that lacks predictors has the likelihood

    sum(base M K l) / sum(base M),

over its completions. M is the product of the shares of the bins that it lacks, K that of the bins
that are known, and l the likelihood of its answers. The divisor is 1, unless its completions are
only a sample. A cell's shares are Dirichlet(a) given the complete rows alone. With t the slope of
the other rows' log likelihood in the logs of those shares, Dirichlet(a + t) is all but their
posterior, and so proposes them. No completion is drawn for this, so it holds for any weights.
"""

import math

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.chances import weigh_completions
from bayeslcr.kernels.likelihood.rows import freeze, pass_rows
from bayeslcr.kernels.likelihood.slab import COLUMNS, FROZEN
from bayeslcr.kernels.moves.outcome import DRAWN, Outcome, tried
from bayeslcr.kernels.numerics.arrays import Vector
from bayeslcr.kernels.numerics.jit import int64, kernel, routine
from bayeslcr.kernels.numerics.lanes import TILE
from bayeslcr.kernels.numerics.variates import accept, log_gamma
from bayeslcr.kernels.state import PriorArrays, Rows, State, Tuning, Work


@kernel
def _weigh_cell(rows: Rows, work: Work, shares: Vector, cell: int, shapes: Vector) -> float:
    """The log likelihood of the rows that a cell bears on. Writes the proposal's ``shapes``."""
    incomplete, first = rows.incomplete, rows.incomplete.bounds[cell]
    own, is_flat = incomplete.cell_predictors[cell], work.board[COLUMNS] == 1
    joints, priors = np.zeros(len(shapes)), np.zeros(len(shapes))
    for bin in range(len(shapes)):
        shapes[bin] = incomplete.shapes[first + bin]
    value = 0.0
    for member in range(incomplete.member_starts[cell], incomplete.member_starts[cell + 1]):
        row = incomplete.members[member]
        tile, above, below = row // TILE, 0.0, 0.0
        for layer in range(incomplete.layers[tile], incomplete.layers[tile + 1]):
            completion = layer * TILE + row % TILE
            lacked, known = incomplete.base[completion], 1.0
            if lacked == 0.0:
                break
            for predictor in range(incomplete.places.shape[1]):
                share = shares[incomplete.places[completion, predictor]]
                if incomplete.lacking[row, predictor]:
                    lacked *= share
                else:
                    known *= share
            joint = lacked * known * (1.0 if is_flat else work.completion_likelihoods[completion])
            above += joint
            below += lacked
            bin = incomplete.places[completion, own] - first
            if 0 <= bin < len(shapes):
                joints[bin] += joint
                priors[bin] += lacked if incomplete.lacking[row, own] else 0.0
        value += rows.weights[row] * math.log(above / below)
        for bin in range(len(shapes)):
            shapes[bin] += rows.weights[row] * (joints[bin] / above - priors[bin] / below)
            joints[bin] = priors[bin] = 0.0
    for bin in range(len(shapes)):
        shapes[bin] = max(shapes[bin], incomplete.shapes[first + bin] / 2)
    return value


@kernel
def _log_ratio(target: Vector, proposal: Vector, logs: Vector) -> float:
    """The log of Dirichlet(target), unnormalised, over Dirichlet(proposal), at these logs."""
    value, whole = 0.0, 0.0
    for bin in range(len(logs)):
        value += (target[bin] - proposal[bin]) * logs[bin] + math.lgamma(proposal[bin])
        whole += proposal[bin]
    return value - math.lgamma(whole)


@routine
def draw_predictor_shares(
    rng: Generator, rows: Rows, prior: PriorArrays, tuning: Tuning, state: State, work: Work
) -> Outcome:
    """Try each cell of one predictor, chosen at random."""
    incomplete, logs = rows.incomplete, state.predictor_shares
    freeze(rows, state, work)
    pass_rows(work.row_pass, rows, state, work, int64(FROZEN))
    shares = np.zeros(len(logs))
    for place in range(len(logs)):
        shares[place] = math.exp(logs[place])
    chosen, proposed, accepted = int(rng.random() * incomplete.places.shape[1]), 0, 0
    for cell in range(len(incomplete.cell_predictors)):
        if incomplete.cell_predictors[cell] != chosen:
            continue
        first, last = incomplete.bounds[cell], incomplete.bounds[cell + 1]
        there, back, drawn = np.zeros(last - first), np.zeros(last - first), np.zeros(last - first)
        log_ratio = -_weigh_cell(rows, work, shares, cell, there)
        mass = 0.0
        for bin in range(len(drawn)):
            drawn[bin] = log_gamma(rng, there[bin])
            mass += math.exp(drawn[bin])
        for bin in range(len(drawn)):
            drawn[bin] -= math.log(mass)
            shares[first + bin] = math.exp(drawn[bin])
        log_ratio += _weigh_cell(rows, work, shares, cell, back)
        log_ratio += _log_ratio(incomplete.shapes[first:last], there, drawn)
        log_ratio -= _log_ratio(incomplete.shapes[first:last], back, logs[first:last])
        is_accepted = math.isfinite(log_ratio) and accept(rng, log_ratio)
        proposed += 1
        accepted += is_accepted
        for bin in range(len(drawn)):
            if is_accepted:
                logs[first + bin] = drawn[bin]
            shares[first + bin] = math.exp(logs[first + bin])
    weigh_completions(rows, work, logs)
    return tried(proposed, accepted)


@kernel
def _class_probability(rows: Rows, state: State, completion: int, member: int) -> float:
    design, coefficients = rows.incomplete.design, state.parameters[len(state.table) :]
    odds = 0.0
    for group in range(state.classes[0]):
        gap = coefficients[0, group] - coefficients[0, member]
        for column in range(1, len(state.columns)):
            x = design[completion // TILE, column, completion % TILE]
            gap += x * (coefficients[column, group] - coefficients[column, member])
        odds += math.exp(min(gap, 700.0))
    return 1.0 / odds


@routine
def draw_completions(
    rng: Generator, rows: Rows, prior: PriorArrays, tuning: Tuning, state: State, work: Work
) -> Outcome:
    """Draw each respondent's completion given their class, for the moves that need their x.

    It is written into the design of ``rows``, which must be the chain's own copy.
    """
    incomplete, cells = rows.incomplete, len(state.table)
    for column in range(1, len(state.columns)):
        for group in range(state.classes[0]):
            state.statistics[cells + column, group] = 0.0
    for row in range(len(rows.counts)):
        tile, lane, mass, chosen = row // TILE, row % TILE, 0.0, -1
        for layer in range(incomplete.layers[tile], incomplete.layers[tile + 1]):
            odds = work.completion_chances[layer * TILE + lane]
            if odds > 0.0:
                odds *= _class_probability(
                    rows, state, layer * TILE + lane, int64(state.labels[row])
                )
                mass += odds
                if rng.random() * mass <= odds:
                    chosen = layer
        for column in range(1, len(state.columns)):
            if chosen >= 0:
                rows.design[row, column] = incomplete.design[chosen, column, lane]
                rows.tiles[tile, column, lane] = rows.design[row, column]
            state.statistics[cells + column, state.labels[row]] += rows.design[row, column]
    return DRAWN
