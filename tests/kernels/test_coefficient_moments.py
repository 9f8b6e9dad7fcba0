"""With no answers the posterior is the prior, whose moments are known.

Partitions and inclusion are blunt measures of the coefficients: a leapfrog step that is not quite
reversible passes the enumeration tests, and fails these.
"""

from dataclasses import replace

import numpy as np
import pytest
from exactness import BOUND, TINY

from bayeslcr.api.study import Study
from bayeslcr.kernels import state as moves
from bayeslcr.sampling.chain import move_on
from bayeslcr.sampling.layout import lay_out
from bayeslcr.sampling.mixing import mean_error
from bayeslcr.sampling.problem import pose
from bayeslcr.sampling.threads import Controls
from bayeslcr.sampling.warmup import warm_up


@pytest.mark.parametrize(
    "move", [moves.MOVE_COEFFICIENTS, moves.MOVE_JOINTLY, moves.POLYA_GAMMA, moves.RENEW]
)
def test_moments_of_the_coefficients(move):
    study = Study.of(TINY.head(4), items="q1,q2", predictors="x", classes=3, select="none")
    problem = pose(study.dataset, study.specification)
    rows = problem.rows
    blank = lay_out(np.full_like(rows.answers, -1), [2, 2], rows.design, rows.weights)
    problem = replace(problem, rows=blank)
    chain = warm_up(problem, np.random.default_rng(0), 3, 1, Controls()).chain
    chain.tuning.every[:] = [own == move for own in moves.MOVES]
    chain.tuning.steps[:2] = 0.9  # Long steps, which lean on the acceptance test.
    draws = move_on(problem, chain, 60_000, 1, Controls()).draws

    intercepts, slopes = np.moveaxis(draws.coefficients @ np.linalg.inv(problem.to_user).T, 2, 0)
    moments = np.array([np.exp(intercepts), -intercepts, slopes, slopes**2]).mean(axis=2)
    wanted, errors = [1.0, np.euler_gamma, 0.0, 2.5**2 / 2], mean_error(moments[:, None])
    assert errors.max() < 0.05, "the chain mixes too slowly to test"
    worst = np.max(np.abs(moments.mean(axis=1) - wanted) / (BOUND * errors))
    assert worst < 1, f"an estimate is off by {worst:.1f} times its bound"
