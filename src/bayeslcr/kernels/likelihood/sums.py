"""The layout of ``Work.sums``, in which each chunk accumulates its sums over rows.

A chunk's row has the shape (section, K, 4): four partial sums for each class, which are added
together only when they are read. The sections are, in order:

- the log likelihood, in the place of the first class;
- the prior class sizes, sum_i w_i pi_ik;
- for each included column p, the gradient in its coefficients, sum_i w_i x_ip (r_ik - pi_ik);
- for each feature c of a measured item, its sufficient statistic, sum_i w_i r_ik s_ic;
- any that correlated normal items need: see ``copula.py``.
"""

from bayeslcr.kernels.numerics.arrays import Matrix
from bayeslcr.kernels.numerics.jit import inlined, int64, kernel
from bayeslcr.kernels.numerics.lanes import LANES, add_to, fold, load, splat, store, total
from bayeslcr.kernels.numerics.vectors import Lanes

# As NumPy integers, these are no literals, for each of which a callee would be compiled anew.
LIKELIHOOD_SECTION, SIZE_SECTION, FIRST_COLUMN_SECTION = map(int64, range(3))


@inlined
def sum_offset(sums: Matrix, chunk: int, classes: int, section: int, k: int) -> int:
    """The flat offset of one class's four partial sums."""
    return chunk * sums.shape[1] + (section * classes + k) * LANES


@inlined
def add_block(sums: Matrix, chunk: int, classes: int, section: int, k: int, terms: Lanes) -> None:
    """Add the ``terms`` of a block's sixteen rows to one class's sum."""
    add_to(sums, sum_offset(sums, chunk, classes, section, k), fold(terms))


@kernel
def clear_chunk(sums: Matrix, chunk: int, length: int) -> None:
    """Set the first ``length`` entries of a chunk's row to zero."""
    for offset in range(0, length, LANES):
        store(sums, chunk * sums.shape[1] + offset, splat(0.0))


@kernel
def add_up_chunks(sums: Matrix, length: int) -> None:
    """Add the first ``length`` entries of each later chunk's row to the first's, in order."""
    for chunk in range(1, len(sums)):
        for offset in range(0, length, LANES):
            add_to(sums, offset, load(sums, chunk * sums.shape[1] + offset))


@inlined
def read_sum(sums: Matrix, classes: int, section: int, k: int) -> float:
    """One class's sum over all the rows, after `add_up_chunks`."""
    return total(load(sums, (section * classes + k) * LANES))
