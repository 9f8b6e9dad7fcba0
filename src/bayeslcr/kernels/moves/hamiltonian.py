"""Hamiltonian Monte Carlo with the class indicators summed out (Neal 2011).

One move updates the membership coefficients alone, and the other updates them jointly with the
items' parameters. ``leapfrog.py`` has the metric. The end of a trajectory is accepted with
probability min(1, exp(H - H')), where H is minus the log posterior plus the kinetic energy.

A step of length h drifts for tan(h / 2), kicks for sin(h), and drifts again. For a standard normal
posterior that is an exact rotation through the angle h, so steps can be longer than in the plain
leapfrog. For a posterior with another frequency, the times are divided by it. Each drift and kick
is a shear, and their order reads the same backwards. The move is therefore exact whatever function
of the position drives the kicks, and only the final test needs double precision.
"""

import math

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.density import log_posterior, log_prior
from bayeslcr.kernels.items import fill_natural_parameters
from bayeslcr.kernels.likelihood.chunk import (
    FROZEN,
    KEEP,
    SINGLE_PRECISION,
    STATISTICS,
    VALUE,
)
from bayeslcr.kernels.likelihood.row_pass import freeze, pass_rows
from bayeslcr.kernels.membership import coefficient_precision, fill_precision
from bayeslcr.kernels.moves.leapfrog import Leapfrog, draw_momentum, drift, kick, kinetic_energy
from bayeslcr.kernels.moves.outcome import DRAWN, Outcome
from bayeslcr.kernels.moves.prior_scales import set_scale
from bayeslcr.kernels.moves.tied_items import (
    drift_tied,
    pooling_weights,
    tied_log_prior,
    write_tied_gradient,
)
from bayeslcr.kernels.numerics.jit import boolean, int64, kernel, routine
from bayeslcr.kernels.numerics.linear import copy
from bayeslcr.kernels.numerics.variates import accept
from bayeslcr.kernels.state import PriorArrays, Rows, State, Tuning, Work

_MOST_STEPS = 24
_LONGEST_STEP = 2.0
_COEFFICIENT_DURATION = 2.0  # the mean length of a trajectory of the coefficients alone
_COEFFICIENT_FREQUENCY = 0.7  # under 1, as the unknown indicators widen their posterior
_TARGET_ACCEPTANCE = 0.9  # at which warm-up aims
# The share of trajectories with short steps, in a multilevel study. Its curvature changes as groups
# change class, and a chain would stick wherever the usual steps are too long.
_CAUTIOUS = 0.2
_FEW_ROWS = 8000  # whose responsibilities stay in cache, and so are kept for the indicators' draw
LARGE_ROWS = 20_000
_DIVERGENCE = 1000.0  # the error in H from which a trajectory has diverged


@kernel
def _is_large(rows: Rows) -> bool:
    """Whether to compute L in single precision is quicker than to read it from memory."""
    return len(rows.single_design_blocks) > 0 and len(rows.counts) > LARGE_ROWS


@kernel
def _integrate(
    rows: Rows,
    prior: PriorArrays,
    tuning: Tuning,
    state: State,
    work: Work,
    leapfrog: Leapfrog,
    task: int,
    steps: int,
    angle: float,
    frequency: float,
) -> None:
    """Take so many steps, each through this angle, with gradients from passes of this task."""
    drift_time, kick_time = math.tan(angle / 2) / frequency, math.sin(angle) / frequency
    gradient, pooling = np.zeros(state.parameters.shape), pooling_weights(rows, state, tuning)
    moves_tied = len(pooling) > 0 and task & STATISTICS != 0
    for step in range(steps + 1):  # One step's last drift and the next one's first are made as one.
        time = 2 * drift_time if 0 < step < steps else drift_time
        drift(rows, state, tuning, time, leapfrog)
        if moves_tied:
            drift_tied(rows, state, pooling, leapfrog.velocity, time)
        if task & STATISTICS:
            fill_natural_parameters(rows, prior, state, work)
        if step < steps:
            log_posterior(rows, prior, state, work, task, gradient)
            if moves_tied:
                write_tied_gradient(rows, prior, state, work, pooling, gradient)
            kick(state, tuning, gradient, kick_time, leapfrog)


@kernel
def _trajectory(
    rng: Generator,
    rows: Rows,
    prior: PriorArrays,
    tuning: Tuning,
    state: State,
    work: Work,
    jointly: bool,
) -> Outcome:
    """Follow a trajectory of random length, accept or reject its end, and adapt the step size."""
    if jointly:
        sizes, step_size, duration = tuning.sizes, tuning.joint_step, tuning.joint_duration[0]
        frequency, source, task = tuning.joint_frequency[0], 0, STATISTICS | SINGLE_PRECISION
    elif len(tuning.coefficient_information) and _is_large(rows):
        sizes, step_size = tuning.sizes, tuning.coefficient_step
        duration, frequency, source, task = math.pi / 2, 1.0, 0, SINGLE_PRECISION
    else:
        freeze(rows, state, work)
        sizes, step_size = work.frozen_sizes, tuning.coefficient_step
        duration, frequency = _COEFFICIENT_DURATION, _COEFFICIENT_FREQUENCY
        source, task = FROZEN, FROZEN
    # The class sizes behind the metric do not depend on the parameters that move.
    precision = coefficient_precision(rows, prior, state, sizes)
    if not jointly and len(tuning.coefficient_information):
        fill_precision(prior, state, tuning.coefficient_information, precision)
        duration, frequency = math.pi / 2, 1.0
    # Half a period only reflects the position, so lengths are jittered, and long ones more so.
    duration *= 1.0 + min(duration / 8, 0.5) * (2 * rng.random() - 1)
    longest = step_size[0] * (0.8 + 0.4 * rng.random())
    is_cautious = jointly and rows.groups.classes > 0 and rng.random() < _CAUTIOUS
    if is_cautious:
        longest *= 0.4
    steps = min(_MOST_STEPS, 1 + int(duration / longest))
    angle = frequency * min(duration / steps, longest)

    leapfrog, saved = (
        draw_momentum(rng, tuning, precision, jointly),
        np.zeros(state.parameters.shape),
    )
    copy(state.parameters, saved)

    likelihood = work.log_likelihood[0]
    if math.isnan(likelihood):
        likelihood = pass_rows(work.row_pass, rows, state, work, source | VALUE)
    before = kinetic_energy(leapfrog) - likelihood - log_prior(rows, prior, state, work, task)
    before -= tied_log_prior(rows, prior, state, work)
    _integrate(rows, prior, tuning, state, work, leapfrog, task, steps, angle, frequency)
    keeping = KEEP if jointly and len(rows.counts) <= _FEW_ROWS else 0
    likelihood = pass_rows(work.row_pass, rows, state, work, source | VALUE | keeping)
    after = kinetic_energy(leapfrog) - likelihood - log_prior(rows, prior, state, work, task)
    after -= tied_log_prior(rows, prior, state, work)
    error = after - before  # in H

    acceptance = math.exp(min(-error, 0.0)) if math.isfinite(error) else 0.0
    adapted = step_size[0] * math.exp(tuning.adaptation[0] * (acceptance - _TARGET_ACCEPTANCE))
    if not is_cautious:
        step_size[0] = max(1e-3, min(adapted, _LONGEST_STEP))
    if math.isfinite(error) and accept(rng, -error):
        work.has_responsibilities[0] = keeping
        return Outcome(1, 1, False, likelihood)
    copy(saved, state.parameters)
    if jointly:
        fill_natural_parameters(rows, prior, state, work)
    return Outcome(1, 0, not abs(error) < _DIVERGENCE, math.nan)


@routine
def start_coefficients(
    rng: Generator, rows: Rows, prior: PriorArrays, tuning: Tuning, state: State, work: Work
) -> Outcome:
    """Include every term, and draw all the coefficients from a normal approximation.

    With g the gradient of the log posterior at the present beta, and H the prior's precision plus
    ``tuning.coefficient_information``, that is Normal(beta + inverse(H) g, inverse(H)). Like
    `add_absent_terms`, in whose place large data use it, this only starts a chain.
    """
    for term in range(len(prior.needs)):
        if prior.mixed[term] and not state.columns[prior.terms[term]]:
            set_scale(prior, state, term, prior.scale_choices[0])
    for column in range(len(state.columns)):
        state.columns[column] = True
    precision = coefficient_precision(rows, prior, state, tuning.sizes)
    fill_precision(prior, state, tuning.coefficient_information, precision)
    leapfrog = draw_momentum(rng, tuning, precision, boolean(False))
    gradient = np.zeros(state.parameters.shape)
    log_posterior(rows, prior, state, work, int64(SINGLE_PRECISION), gradient)
    kick(state, tuning, gradient, 1.0, leapfrog)
    drift(rows, state, tuning, 1.0, leapfrog)
    return DRAWN


@routine
def move_coefficients(
    rng: Generator, rows: Rows, prior: PriorArrays, tuning: Tuning, state: State, work: Work
) -> Outcome:
    """Move the coefficients, given the items' parameters."""
    return _trajectory(rng, rows, prior, tuning, state, work, boolean(False))


@routine
def move_jointly(
    rng: Generator, rows: Rows, prior: PriorArrays, tuning: Tuning, state: State, work: Work
) -> Outcome:
    """Move the coefficients, the included items' parameters and any tied ones together."""
    return _trajectory(rng, rows, prior, tuning, state, work, boolean(True))
