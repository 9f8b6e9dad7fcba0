"""Coefficients for every term, given the answer probabilities of a draw that left some out."""

from numpy.random import Generator

from bayeslcr.kernels.likelihood.rows import freeze, pass_rows
from bayeslcr.kernels.likelihood.slab import FROZEN, KEEP
from bayeslcr.kernels.moves.hamiltonian import hamiltonian_step
from bayeslcr.kernels.moves.membership import move_baseline
from bayeslcr.kernels.moves.prior_scales import draw_scales, jump_scales, set_scale
from bayeslcr.kernels.moves.term_selection import flip
from bayeslcr.kernels.numerics.atomics import read
from bayeslcr.kernels.numerics.jit import entry, int64
from bayeslcr.kernels.numerics.linear import copy
from bayeslcr.kernels.state import CLASSES, Flags, Floats, Prior, Rows, State, Tuning, Work


@entry
def complete(
    rng: Generator,
    rows: Rows,
    prior: Prior,
    tuning: Tuning,
    state: State,
    work: Work,
    draws: Floats,
    columns: Flags,
    steps: int,
) -> None:
    """Move each draw's coefficients towards p(coefficients | answer probabilities, every term).

    An absent term starts from the normal approximation that proposes it in selection. Then come so
    many ``steps`` that each leave that posterior as it is.

    Parameters
    ----------
    draws : (draws, C + P, capacity), each laid out as ``State.parameters``, and changed in place.
    columns : (draws, P) those that each includes.
    """
    asymmetric = prior.anchor > 0.0
    for column in range(len(state.columns)):
        asymmetric |= prior.mean[column] != 0.0
    for draw in range(len(draws)):
        if read(work.stop, 0):
            return
        copy(draws[draw], state.parameters)
        for column in range(len(state.columns)):
            state.columns[column] = columns[draw, column]
        sizes = freeze(rows, state, work)
        pass_rows(rows, state, work, int64(FROZEN | KEEP))
        for term in range(len(prior.needs)):
            if not state.columns[prior.terms[term]]:
                if prior.mixed[term]:  # A term that selection left out has a small effect if any.
                    set_scale(prior, state, term, prior.scale_choices[0])
                flip(rng, rows, prior, state, work, term)
        for step in range(steps):
            for _ in range(state.counters[CLASSES] if asymmetric else 0):
                move_baseline(rng, prior, state)
            draw_scales(rng, prior, state)
            if step % 2:
                jump_scales(rng, rows, prior, state, work)
            hamiltonian_step(rng, rows, prior, tuning, state, work, sizes, int64(0))
        copy(state.parameters, draws[draw])
