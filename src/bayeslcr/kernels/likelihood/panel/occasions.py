"""The first and last stages of a pass, for one block of occasions and each kind of emission.

``block.likelihoods`` and ``block.probabilities`` are the offset of the wave's (node, padded class,
16) array in the chunk's rows of ``PanelWork.emissions`` and ``PanelWork.posterior``.
"""

import numpy as np

from bayeslcr.kernels.likelihood.chunk import LOGS
from bayeslcr.kernels.likelihood.copula import add_log_copula, add_products
from bayeslcr.kernels.likelihood.dependence_emission import component_likelihoods
from bayeslcr.kernels.likelihood.dependence_statistics import add_row_weights
from bayeslcr.kernels.likelihood.emission import exponentiate, item_likelihoods
from bayeslcr.kernels.likelihood.statistics import add_statistics
from bayeslcr.kernels.likelihood.structure import Mixture, RowBlock, row_weight
from bayeslcr.kernels.numerics.calls import interface
from bayeslcr.kernels.numerics.jit import boolean, routine
from bayeslcr.kernels.numerics.lanes import BLOCK_SIZE, add_to, element, padded
from bayeslcr.kernels.state import Rows, Work


@interface
def emit(address: int, rows: Rows, work: Work, mixture: Mixture, block: RowBlock) -> None:
    """Write the occasions' scaled e, and add the logs of the scales to their people's."""


@interface
def tally(address: int, rows: Rows, work: Work, mixture: Mixture, block: RowBlock) -> None:
    """Add the occasions' expected sufficient statistics to their chunk's sums."""


@routine
def emit_independent(rows: Rows, work: Work, mixture: Mixture, block: RowBlock) -> None:
    out, logs = work.panel.emissions[mixture.chunk], work.work_queue[LOGS] != 0
    item_likelihoods(rows, work, block.number, mixture.classes, logs, out, block.likelihoods)
    if logs:
        log_scale = exponentiate(mixture.classes, out, block.likelihoods)
        add_to(work.log_scales, block.unit * BLOCK_SIZE, log_scale)


@routine
def tally_independent(rows: Rows, work: Work, mixture: Mixture, block: RowBlock) -> None:
    add_statistics(rows, work, mixture, block, work.panel.posterior[mixture.chunk])


@routine
def emit_correlated(rows: Rows, work: Work, mixture: Mixture, block: RowBlock) -> None:
    out, at = work.panel.emissions[mixture.chunk], block.likelihoods
    item_likelihoods(rows, work, block.number, mixture.classes, boolean(True), out, at)
    add_log_copula(rows, work, mixture, block, out)
    add_to(work.log_scales, block.unit * BLOCK_SIZE, exponentiate(mixture.classes, out, at))


@routine
def tally_correlated(rows: Rows, work: Work, mixture: Mixture, block: RowBlock) -> None:
    """The copula keeps one block's standardised values, so this wave's are computed again."""
    posterior = work.panel.posterior[mixture.chunk]
    add_log_copula(rows, work, mixture, block, work.panel.emissions[mixture.chunk])
    add_statistics(rows, work, mixture, block, posterior)
    add_products(rows, work, mixture, block, posterior)


@routine
def emit_dependent(rows: Rows, work: Work, mixture: Mixture, block: RowBlock) -> None:
    """Each of a person's W occasions has the W-th root of the node's weight."""
    out, joint = work.panel.emissions[mixture.chunk], work.dependence.components[mixture.chunk, 0]
    classes, nodes = mixture.classes, rows.dependence.nodes.shape[1]
    for lane in range(BLOCK_SIZE):
        occasion = block.number * BLOCK_SIZE + lane
        log_scale = component_likelihoods(rows, work, occasion, classes, 0.0, joint)[0]
        work.log_scales[block.unit * BLOCK_SIZE + lane] += log_scale
        for k in range(classes):
            for node in range(nodes):
                at = block.likelihoods + (node * padded(classes) + k) * BLOCK_SIZE + lane
                out[np.uint64(at)] = element(joint, k * nodes + node)


@routine
def tally_dependent(rows: Rows, work: Work, mixture: Mixture, block: RowBlock) -> None:
    posterior = work.panel.posterior[mixture.chunk]
    weights = work.dependence.components[mixture.chunk, 1]
    classes, nodes = mixture.classes, rows.dependence.nodes.shape[1]
    for lane in range(BLOCK_SIZE):
        weight = row_weight(rows, block.unit, lane)
        for k in range(classes):
            for node in range(nodes):
                at = block.probabilities + (node * padded(classes) + k) * BLOCK_SIZE + lane
                weights[np.uint64(k * nodes + node)] = weight * element(posterior, at)
        add_row_weights(rows, work, mixture, block.number * BLOCK_SIZE + lane, weights)
