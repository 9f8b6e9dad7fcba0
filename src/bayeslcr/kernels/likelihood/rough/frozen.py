"""The items' part of a rough pass while only coefficients move, from ``Work.frozen``."""

from bayeslcr.kernels.likelihood.slab import COLUMNS
from bayeslcr.kernels.numerics.jit import inlined
from bayeslcr.kernels.numerics.lanes import TILE, element, fma, load_tile, padded, splat_tile, store
from bayeslcr.kernels.numerics.singles import STRIP, load_strip, narrowed, single_strip
from bayeslcr.kernels.numerics.vectors import Lanes
from bayeslcr.kernels.state import Work

_LEAST = 1e-15  # added to each L, so that no product is too small for single precision
_NO_MASS = 1e-37  # for the rows past the last, which have no weight


@inlined
def look_up(work: Work, tile: int, classes: int, at: int) -> None:
    """Write a tile's L in the classes' strips, from ``at`` on, as parts of their sum."""
    source, whole = tile * padded(classes) * TILE, splat_tile(0.0)
    for group in range(classes):
        whole += load_tile(work.frozen, source + group * TILE)
    scale = splat_tile(1.0) / whole
    for group in range(classes):
        part = fma(scale, load_tile(work.frozen, source + group * TILE), splat_tile(_LEAST))
        store(work.rough.lines, at + group * STRIP, narrowed(part))


@inlined
def weigh(work: Work, classes: int, at: int, expected: int) -> Lanes:
    """Multiply those L by the odds, and return their sum. Any pi start at ``expected``."""
    lines, mass = work.rough.lines, single_strip(_NO_MASS)
    for group in range(classes):
        odds = single_strip(element(work.log_odds, group))
        if work.board[COLUMNS] > 1:
            odds = load_strip(lines, expected + group * STRIP)
        joint = odds * load_strip(lines, at + group * STRIP)
        store(lines, at + group * STRIP, joint)
        mass += joint
    return mass
