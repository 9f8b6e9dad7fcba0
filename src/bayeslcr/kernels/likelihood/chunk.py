"""The task of a pass, and the three stages run on one chunk of rows with independent items."""

from bayeslcr.kernels.likelihood.emission import exponentiate, item_likelihoods
from bayeslcr.kernels.likelihood.statistics import add_statistics
from bayeslcr.kernels.likelihood.structure import Mixture, RowBlock, mix_classes, prior_odds
from bayeslcr.kernels.likelihood.sums import FIRST_COLUMN_SECTION, clear_chunk
from bayeslcr.kernels.numerics.calls import interface
from bayeslcr.kernels.numerics.jit import inlined, routine
from bayeslcr.kernels.numerics.lanes import BLOCK_SIZE, LANES, padded, store
from bayeslcr.kernels.state import Rows, Work

_BATCH = 8  # blocks that go through each stage together, so that none waits for its own results

# A task is a sum of these flags. They say what a pass does besides finding the class sizes.
VALUE = 1  # Compute the log likelihood.
STATISTICS = 2  # Compute the expected sufficient statistics, and the gradient in eta.
KEEP = 4  # Leave every row's pi and r in ``Work.prior_probabilities`` and ``responsibilities``.
FREEZE = 8  # Store L in ``Work.frozen``, and take the classes to be equally likely.
FROZEN = 16  # Read L from there, as the items' parameters have not changed.
PREDICTOR_GRADIENT = 32  # Compute the gradient in the predictors' coefficients.
SINGLE_PRECISION = 64  # Single precision will do. It goes with no KEEP or FREEZE.
SMOOTH = 128  # In a panel study, leave each wave's class probabilities in ``PanelWork.smoothed``.
UNOBSERVED = 256  # In a panel study, find ``PanelWork.flows`` as if nobody had answered.

# The fields of ``Work.work_queue``, through which threads share a pass:
# - TICKET is the next chunk to take, and DONE is the number finished.
# - TASK, CLASSES and COLUMNS are the task, K and the number of included columns.
# - LOGS says whether L is found from logs, and so is scaled: see ``emission.py``.
TICKET, DONE, TASK, CLASSES, COLUMNS, LOGS = QUEUE_FIELDS = range(6)


@interface
def pass_chunk(address: int, rows: Rows, work: Work, chunk: int) -> None:
    """Compute one chunk's sums over its rows. The address is ``work.chunk_pass``."""


@inlined
def chunk_range(work: Work, chunk: int, blocks: int) -> tuple[int, int]:
    """The first block of a chunk, and that of the next."""
    return blocks * chunk // len(work.sums), blocks * (chunk + 1) // len(work.sums)


@inlined
def start_chunk(work: Work, chunk: int, features: int) -> Mixture:
    """Clear a chunk's row of ``work.sums``, and read what the task asks of the mixture."""
    queue = work.work_queue
    task, classes, columns = queue[TASK], queue[CLASSES], queue[COLUMNS]
    clear_chunk(work.sums, chunk, (FIRST_COLUMN_SECTION + columns + features) * classes * LANES)
    return Mixture(
        chunk=chunk,
        classes=classes,
        columns=columns,
        is_scaled=queue[LOGS] != 0,
        wants_value=task & VALUE != 0,
        wants_responsibilities=task & ~FROZEN != VALUE,
        wants_gradient=task & PREDICTOR_GRADIENT != 0,
    )


@inlined
def locate_block(task: int, classes: int, block: int, reusable: int) -> RowBlock:
    """Say where a block's L, pi and r are stored.

    Those that the task keeps go in the block's own place. The others go in the place of the block
    ``reusable``, which stays in cache.
    """
    stride = padded(classes) * BLOCK_SIZE
    probabilities = (block if task & KEEP else reusable) * stride
    likelihoods = block * stride if task & (FREEZE | FROZEN) else probabilities
    return RowBlock(block, likelihoods, probabilities, block)


@routine
def independent_chunk(rows: Rows, work: Work, chunk: int) -> None:
    """The routine behind `pass_chunk` for a model without local dependence."""
    task = work.work_queue[TASK]
    mixture = start_chunk(work, chunk, rows.features.shape[1])
    classes, logs = mixture.classes, mixture.is_scaled
    likelihoods = work.frozen if task & (FREEZE | FROZEN) else work.responsibilities
    if task & STATISTICS:
        clear_chunk(work.node_sums, chunk, len(rows.nodes) * padded(classes))

    begin, end = chunk_range(work, chunk, len(rows.design_blocks))
    for first in range(begin, end, _BATCH):
        last = min(first + _BATCH, end)
        shift = begin - first  # Every batch reuses the places of the chunk's first.
        if not task & FROZEN:
            for number in range(first, last):
                at = locate_block(task, classes, number, number + shift).likelihoods
                item_likelihoods(rows, work, number, classes, logs, likelihoods, at)
                if logs:
                    store(
                        work.log_scales, number * BLOCK_SIZE, exponentiate(classes, likelihoods, at)
                    )
        for number in range(first, last):
            block = locate_block(task, classes, number, number + shift)
            prior_odds(rows, work, mixture, block, likelihoods)
        for number in range(first, last):
            block = locate_block(task, classes, number, number + shift)
            mix_classes(rows, work, mixture, block, likelihoods)
        if task & STATISTICS:
            for number in range(first, last):
                block = locate_block(task, classes, number, number + shift)
                add_statistics(rows, work, mixture, block, work.responsibilities)
