"""What the stages of a pass over trajectories share: the table of items, and small helpers."""

from typing import NamedTuple

from bayeslcr.kernels.likelihood.sums import add_block
from bayeslcr.kernels.numerics.arrays import Vector
from bayeslcr.kernels.numerics.calls import interface
from bayeslcr.kernels.numerics.jit import inlined
from bayeslcr.kernels.numerics.lanes import (
    BLOCK_SIZE,
    add_to,
    element,
    fma,
    load_block,
    load_column,
    splat_block,
    store,
)
from bayeslcr.kernels.numerics.vectors import Lanes
from bayeslcr.kernels.state import Rows, Work

# The columns of ``CurveRows.items``. They are the fields of `ItemRows`, in ``model/curves``.
ANSWERS, CURVES, COEFFICIENTS, DISPERSION, STEPS, LOADINGS, CORRELATION = range(7)
# The channels of an item in ``CurveRows.responses``. A censored value counts as not observed, its
# value is its threshold, and its side is 1 at a floor and -1 at a ceiling.
OBSERVED, RESPONSE, SIDE, CHANNELS = range(4)  # The last is their number.
# What a row of parameters holds, in ``CurveRows.roles``.
NORMALISER, COEFFICIENT, BY_CLASS, SHARED = range(4)
# The information about a curve's coefficient that each of a class's members is taken to give, where
# modes are compared: see ``families/curves.py``.
WORKING_INFORMATION = 2.0


class Members(NamedTuple):
    """A block of people, taken as members of one class."""

    block: int
    k: int
    chunk: int
    classes: int
    section: int  # the first of those in ``Work.sums`` that hold the gradient in eta


@interface
def node_likelihoods(
    address: int, rows: Rows, work: Work, members: Members, index: int, out: Vector
) -> None:
    """Write the (G, 16) log likelihood of the ``index``-th item that is not normal, by node."""


@interface
def node_gradient(
    address: int, rows: Rows, work: Work, members: Members, index: int, weights: Vector
) -> None:
    """Add the gradient of that log likelihood, summed with (G, 16) weights, to the chunk's sums."""


@inlined
def get(array: Vector, position: int) -> Lanes:
    """Load one row of a flattened (position, 16) array."""
    return load_block(array, position * BLOCK_SIZE)


@inlined
def put(array: Vector, position: int, values: Lanes) -> None:
    store(array, position * BLOCK_SIZE, values)


@inlined
def increase(array: Vector, position: int, values: Lanes) -> None:
    add_to(array, position * BLOCK_SIZE, values)


@inlined
def parameter(work: Work, position: int, k: int) -> float:
    """Return eta at a position in class k, or 0 for the position -1 of one that the model lacks."""
    eta = work.curves.parameters
    return element(eta, position * eta.shape[1] + k) if position >= 0 else 0.0


@inlined
def add_gradient(work: Work, members: Members, position: int, terms: Lanes) -> None:
    """Add sixteen people's terms to the gradient in eta at a position, unless that is -1."""
    if position >= 0:
        section = members.section + position
        add_block(work.sums, members.chunk, members.classes, section, members.k, terms)


@inlined
def channel(rows: Rows, layer: int, index: int, which: int) -> Lanes:
    return load_column(rows.curves.responses, layer, index * CHANNELS + which)


@inlined
def curve(rows: Rows, work: Work, layer: int, first: int, k: int) -> Lanes:
    """Evaluate, at one visit of each person, the curve whose coefficients start at ``first``."""
    value = splat_block(parameter(work, first, k))
    for d in range(1, rows.curves.terms):
        coefficient = splat_block(parameter(work, first + d, k))
        value = fma(coefficient, load_column(rows.curves.basis, layer, d), value)
    return value


@inlined
def add_curve_gradient(
    rows: Rows, work: Work, members: Members, layer: int, first: int, derivative: Lanes
) -> None:
    """Carry the ``derivative`` in the value of `curve` to its coefficients."""
    for d in range(rows.curves.terms):
        add_gradient(
            work, members, first + d, derivative * load_column(rows.curves.basis, layer, d)
        )
