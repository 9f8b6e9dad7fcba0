"""Whether the results of tests can determine their accuracy: the local identification of a model.

The parameters are locally identified if the Jacobian of the log probabilities of all the results
that could be seen has full column rank (Goodman 1974). That rank is the same at almost every value
of the parameters, so it is taken at a random one. It is at most the data's degrees of freedom, but
can be less: two tests in three populations have nine, and determine no term for their dependence.

A parameter with an informative prior counts as known (Joseph, Gyorkos and Coupal 1995), and the
Jacobian in the others must then have full rank.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from bayeslcr.data.dataset import Dataset
from bayeslcr.data.diagnostic_tests import Identification
from bayeslcr.data.item_types import DEFAULT_TYPE
from bayeslcr.data.text import counted
from bayeslcr.errors import InputError
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.model.accuracy_prior import informed
from bayeslcr.model.combinations import check_combination
from bayeslcr.model.observations import Observations
from bayeslcr.model.specification import Specification
from bayeslcr.sampling.layout import lay_out
from bayeslcr.sampling.search.objective import Mode, Objective
from bayeslcr.sampling.search.search import objective_of
from bayeslcr.sampling.threads import Controls, run_all

_PATTERNS = 4096  # of results, drawn at random, among which the Jacobian's rows are found
_STEP = 1e-4  # of a central difference, whose error is then about 1e-9
_SINGULAR = 1e-7  # a singular value, relative to the largest, that is only such error


def identify(dataset: Dataset, specification: Specification) -> Identification:
    """Find the ranks for two classes of tests, and refuse a model that is not identified."""
    check_combination(dataset.codebook, specification)
    # With two answers, every type of item has the same likelihood as a categorical one.
    items = tuple(replace(item, type=DEFAULT_TYPE) for item in dataset.codebook.items)
    dataset = replace(dataset, codebook=replace(dataset.codebook, items=items))
    objective = objective_of(dataset, specification)
    is_informed = informed(dataset.codebook, specification.priors).ravel()
    known, rng = int(is_informed.sum()), np.random.default_rng(0)
    possible = _possible_rows(dataset, rng)

    def jacobians(observations: Observations) -> tuple[Floats, Floats]:
        """The Jacobian in all the parameters, and in those that have no informative prior."""
        (whole,) = run_all(_jacobian, [(objective, observations, rng)])
        return whole, np.delete(whole, np.flatnonzero(is_informed), axis=1)

    whole, free = jacobians(possible)
    found = Identification(whole.shape[1], _rank(whole), known + _rank(free))
    if found.with_priors < found.parameters:
        raise InputError(_refusal(dataset, found))
    if not (slopes := possible.design.shape[1] - 1):
        return found
    _, pooled = jacobians(replace(possible, design=possible.design * ([1] + [0] * slopes)))
    return found._replace(needs_populations=_rank(pooled) < pooled.shape[1] - slopes)


def _possible_rows(dataset: Dataset, rng: Generator) -> Observations:
    """Give random results to each kind of row: its set of tests, and its predictors.

    A row whose class is known keeps its results, as other results may never have been verified.
    """
    design = dataset.codebook.design.matrix(dataset.completions.likeliest)
    design[:, 1:] = (design[:, 1:] - design[:, 1:].mean(axis=0)) / design[:, 1:].std(axis=0)
    known = np.full(len(design), -1, np.int8) if dataset.known is None else dataset.known
    answers = np.where(known[:, None] < 0, np.minimum(dataset.answers, 0), dataset.answers)
    kinds = np.unique(np.column_stack([answers, design, known]), axis=0, return_index=True)[1]
    rows = np.repeat(kinds, math.ceil(_PATTERNS / len(kinds)))
    is_free = (answers[rows] >= 0) & (known[rows, None] < 0)
    results = np.where(is_free, rng.integers(2, size=is_free.shape), answers[rows]).astype(np.int8)
    verified = None if dataset.known is None else known[rows]
    return Observations(results, dataset.values[rows], design[rows], dataset.groups[rows], verified)


def _jacobian(
    objective: Objective, observations: Observations, rng: Generator, controls: Controls
) -> Floats:
    """Return the (row, parameter) derivatives of the rows' log likelihoods at a random point.

    The parameters are the log odds by test and class, any effects, and then the coefficients.
    """
    emissions, ones = objective.model.emissions, np.ones(len(observations))
    rows = lay_out(objective.model, observations, ones, ones, single_precision=False)
    tests, intercept = emissions.item_offsets[: len(emissions.items)] + 2, rows.item_offsets[-1]
    columns = observations.design.shape[1]
    point = np.zeros((intercept + columns, 2))
    point[tests] = rng.uniform(0.5, 1.5, (len(tests), 2)) * [-1, 1]
    point[emissions.first_effect : intercept] = rng.uniform(
        0.7, 1.7, (intercept - emissions.first_effect, 1)
    )
    point[intercept:, 1] = rng.uniform(0.5, 1.0, columns) / math.sqrt(columns)
    entries = [(c, k) for c in tests for k in (0, 1)]
    entries += [(c, 0) for c in range(emissions.first_effect, intercept)]
    entries += [(c, 1) for c in range(intercept, len(point))]

    with replace(objective, rows=rows).evaluator(2, controls) as evaluator:

        def moved(entry: tuple[int, int], step: float) -> Floats:
            state = Mode(point, np.ones(len(rows.families), bool)).state(rows)
            state.parameters[entry] += step
            return evaluator.likelihoods(state)

        differences = [moved(entry, _STEP) - moved(entry, -_STEP) for entry in entries]
    return np.transpose(differences) / (2 * _STEP)


def _rank(matrix: Floats) -> int:
    values = np.linalg.svd(matrix, compute_uv=False)
    return int(np.sum(values > _SINGULAR * values[0]))


def _refusal(dataset: Dataset, found: Identification) -> str:
    codebook, lacking = dataset.codebook, found.parameters - found.with_priors
    dependence, where = codebook.dependence, "" if codebook.design.terms else " in one population"
    cause = (
        f"The data cannot identify the accuracy of {counted(len(codebook.items), 'test')}{where}: "
        f"the model has {found.parameters} parameters, and the results can determine only "
        f"{found.by_data}"
    )
    if found.with_priors > found.by_data:
        cause += f", or {found.with_priors} with the priors that were given"
    remedies = [
        f"Give informative priors on at least {lacking}{' more' * codebook.tests.has_priors} of "
        "the sensitivities and specificities, in Priors(sensitivity=..., specificity=...) "
        "(--sensitivity, --specificity)"
    ]
    if dependence:
        remedies = [f"Leave out {' or '.join(f'{o}= (--{o})' for o in dependence.options)}"]
        if dependence.trait and not dependence.has_common_loading:
            remedies.append("try trait='common' (--trait common)")
    elif len(codebook.items) > 1 and not codebook.design.terms:
        remedies.append("name a column of populations in predictors= (--predictors)")
    return (
        f"{cause}. Very different accuracies would fit equally well, however large the sample. "
        f"{'; '.join(remedies)}; or add a test."
    )
