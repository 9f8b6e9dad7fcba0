"""The bootstrap likelihood-ratio test of one class more (McLachlan 1987).

Data are simulated from the maximum with K - 1 classes, with the observed predictors and pattern of
missing answers, which in a panel study includes the waves that each person missed. With B such
replicates, of which E gain at least as much from a further class as the observed data do,

    p = (E + 1) / (B + 1).

A replicate can't afford the whole search. If its maxima were found less well than the observed
data's, p would be too small. So the observed data's gain is found again, by the same short search.
"""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from bayeslcr.data.dataset import Dataset
from bayeslcr.families.correlations import as_matrices
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.model.answer_sampler import CorrelatedBlock, draw_answers, draw_category, draw_paths
from bayeslcr.model.curves.emissions import CurveEmissions
from bayeslcr.model.curves.parameters import CurveParameters
from bayeslcr.model.dependence.expanded_mixture import ExpandedMixture
from bayeslcr.model.emissions import Emissions
from bayeslcr.model.model import structure_of
from bayeslcr.model.specification import Specification
from bayeslcr.model.transition_logits import transition_matrices
from bayeslcr.sampling.problem import scaled_design
from bayeslcr.sampling.search import starts
from bayeslcr.sampling.search.multistart import maximise_from
from bayeslcr.sampling.search.objective import Mode
from bayeslcr.sampling.search.search import Search, objective_of
from bayeslcr.sampling.threads import Controls, run_all

_RANDOM_STARTS = 12  # with the further class, beside a split of each class
_NULL_STARTS = 3  # without it, beside the mode that the data came from
_TASKS = 8
_STREAM = 6


def bootstrap_p(
    dataset: Dataset,
    specification: Specification,
    search: Search,
    classes: int,
    replicates: int,
    executor: Executor | None,
) -> float:
    """Return the p-value for so many ``classes`` against one fewer."""
    null = search.model[classes - 1].local_modes[0]
    model = replace(specification, classes=1, chosen=None)
    parts = (range(first, replicates + 1, _TASKS) for first in range(min(_TASKS, replicates + 1)))
    tasks = [(dataset, model, search.problem.model.emissions, null, part) for part in parts]
    observed, *simulated = np.concatenate(run_all(log_likelihood_ratios, tasks, executor))
    return float((np.sum(np.array(simulated) >= observed - 1e-6) + 1) / (replicates + 1))


def log_likelihood_ratios(
    dataset: Dataset,
    specification: Specification,
    emissions: Emissions,
    null: Mode,
    numbers: range,
    controls: Controls,
) -> list[float]:
    """Return the log likelihood ratio in each numbered replicate. Number 0 is the data."""
    simulated = simulator(dataset, specification, emissions, null)
    ratios = []
    for number in numbers:
        rng = np.random.default_rng([specification.seed, _STREAM, null.classes, number])
        objective = objective_of(simulated(rng) if number else dataset, specification).likelihood()
        rows = objective.rows
        given = starts.nearby(rows, [null])
        if null.classes > 1:
            given += starts.at_random(rng, rows, null.classes, _NULL_STARTS)
        fewer = maximise_from(objective, given, True, controls)[0]
        given = starts.splits(rng, rows, [fewer])
        given += starts.at_random(rng, rows, null.classes + 1, _RANDOM_STARTS)
        more = maximise_from(objective, given, True, controls)[0]
        ratios.append(max(more.score - fewer.score, 0.0))
    return ratios


def simulator(
    dataset: Dataset, specification: Specification, emissions: Emissions, mode: Mode
) -> Callable[[Generator], Dataset]:
    """Return a function that draws a dataset from a mode, with one row for each respondent.

    The predictors are kept, and an answer is missing wherever the respondent's own was.
    """
    rows = np.repeat(np.arange(len(dataset.counts)), dataset.counts)
    natural, of_structure = np.split(mode.natural_parameters.T, emissions.item_offsets[-1:], axis=1)
    design, draw_transitions = emissions.effect_design, _transitions(dataset, of_structure, rows)
    coefficients = mode.parameters[len(mode.natural_parameters) :]
    log_odds = scaled_design(dataset, specification)[0] @ coefficients
    class_probabilities = (dataset.completions.averaging() @ softmax(log_odds, axis=1))[rows]
    if isinstance(emissions, CurveEmissions):
        curves = CurveParameters(emissions.design, emissions.curves(natural))
        return partial(_trajectories, dataset.by_respondent(), curves, class_probabilities)
    node_weights = np.broadcast_to(np.exp(design.nodes[1]), (len(rows), design.nodes.shape[1]))
    mixture, effects = ExpandedMixture(design, mode.classes), emissions.effects(natural[0])
    base = emissions.base(natural)
    blocks = mixture.blocks(base, effects)
    if emissions.correlated:
        means, sds = (array[:, emissions.correlated_columns] for array in (base.means, base.sds))
        matrices = as_matrices(emissions.item_correlations(natural))
        blocks.append(CorrelatedBlock(emissions.correlated, means, sds, correlations=matrices))
    outlier_share, groups = design.outlier_share(effects), dataset.groups[rows].ravel()
    by_respondent = dataset.by_respondent()

    def simulated(rng: Generator) -> Dataset:
        nodes = draw_category(rng, node_weights)
        paths = draw_paths(rng, class_probabilities, draw_transitions(rng))
        is_outlier = np.zeros(paths.size, bool)
        if outlier_share:
            is_outlier = rng.random(paths.size) < outlier_share
        components = mixture.index(paths.ravel(), groups, nodes.repeat(paths.shape[1]), is_outlier)
        drawn = np.column_stack(draw_answers(rng, blocks, components))
        return _with_responses(by_respondent, drawn.reshape(*by_respondent.answers.shape[:-1], -1))

    return simulated


def _trajectories(
    dataset: Dataset, curves: CurveParameters, class_probabilities: Floats, rng: Generator
) -> Dataset:
    """Draw each person's class and random effects, and then their answers at their own times."""
    assert dataset.times is not None
    responses = curves.simulate(rng, draw_category(rng, class_probabilities), dataset.times)
    return _with_responses(dataset, np.nan_to_num(np.stack(responses, axis=-1)))


def _with_responses(dataset: Dataset, drawn: Floats) -> Dataset:
    """Replace the answers and values that are not missing by these (..., item) responses."""
    is_measured = np.array([item.measured for item in dataset.codebook.items])
    answers = drawn.compress(~is_measured, axis=-1).astype(dataset.answers.dtype)
    values = drawn.compress(is_measured, axis=-1).astype(float)
    answers[dataset.answers < 0], values[np.isnan(dataset.values)] = -1, np.nan
    return replace(dataset, answers=answers, values=values)


def _transitions(
    dataset: Dataset, natural: Floats, rows: Integers
) -> Callable[[Generator], Floats]:
    """Return a function that draws the ``rows``' (row, interval, from, to) probabilities.

    They are random only in the completion of any missing predictors. ``natural`` is the structure's
    (class, parameter) part of a mode. A study of one time has no intervals.
    """
    waves = dataset.codebook.waves
    if not waves:
        return lambda rng: np.zeros((len(rows), 0, 0, 0))
    coefficients = structure_of(dataset.codebook).standardised(dataset).describe(natural[None])[0]
    completions = dataset.transition_completions
    matrices = transition_matrices(waves, coefficients, completions.frame)
    sizes = completions.is_present.sum(axis=1)
    firsts, probabilities = (sizes.cumsum() - sizes)[rows], completions.probabilities[rows]
    return lambda rng: matrices[firsts + draw_category(rng, probabilities)]
