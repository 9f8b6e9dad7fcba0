"""A data set and a specification, turned into what a chain needs."""

from dataclasses import dataclass, replace

import numpy as np

from bayeslcr.data.dataset import Dataset
from bayeslcr.data.population.centred_totals import CentredTotals
from bayeslcr.errors import InputError
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.kernels.state import PriorArrays, Rows
from bayeslcr.model.basis import standardise
from bayeslcr.model.combinations import check_combination
from bayeslcr.model.model import Model, structure_of
from bayeslcr.model.specification import Specification
from bayeslcr.sampling.buffers import capacity_for
from bayeslcr.sampling.draws import Draws
from bayeslcr.sampling.incomplete_layout import by_completions, lay_out_incomplete
from bayeslcr.sampling.layout import lay_out, merge_units, with_queue
from bayeslcr.sampling.prior_arrays import prior_arrays

MANY_CLASSES = 15  # where half of the chains start when the count is unknown
MAX_COEFFICIENTS = 1000  # classes by design columns; each sweep factorises a matrix of this order
_DIGITS = 9  # of a standardised predictor


@dataclass(frozen=True)
class Problem:
    """Everything that a chain needs, and that is the same for all chains."""

    specification: Specification
    model: Model
    rows: Rows
    prior: PriorArrays
    to_user: Floats  # (P, P) from the prior's scale to coefficients in the user's units
    sources: Integers  # each row's place in the data set; the first, if several were merged
    positions: Integers  # each of the data set's rows' place among ``rows``, if K is fixed
    samples_indicators: bool  # whether a sweep can draw each respondent's class
    centred_totals: CentredTotals | None  # of a survey's design, for values by row
    is_of_tests: bool = False  # whether it is a study of diagnostic accuracy

    @property
    def jumps_items(self) -> bool:
        """Whether items are selected with the indicators summed out, among two classes or more."""
        specification = self.specification
        has_contrasts = specification.most_classes > 1
        return specification.selects_items and has_contrasts and not self.samples_indicators

    @property
    def has_predictors(self) -> bool:
        return self.rows.design.shape[1] > 1

    @property
    def collapsed(self) -> bool:
        """Whether the chains sum out the shares and the items' parameters."""
        return not (self.specification.fixed or self.has_predictors)

    @property
    def capacity(self) -> int:
        """The length of the class axis: the most classes, and one more if a new one can open."""
        return capacity_for(self.prior.max_classes + (not self.specification.fixed))

    def pack(self, draws: Draws, capacity: int) -> Floats:
        """Return (draw, C + P, capacity) natural parameters and standardised coefficients."""
        standardised = draws.coefficients @ np.linalg.inv(self.to_user).T
        return draws.changed(coefficients=standardised).packed(self.model, capacity)


def build_problem(
    dataset: Dataset, specification: Specification, like: Problem | None = None
) -> Problem:
    """Check that the model suits the data, and lay both out.

    ``like`` is another problem of the same data, whose rows are shared if they would be the same.
    """
    check_combination(dataset.codebook, specification)
    _check_size(dataset, specification)
    observed = dataset.at_thresholds()
    if like and _layout_options(like.specification) == _layout_options(specification):
        prior = prior_arrays(observed, specification, like.model, like.rows, like.to_user)
        return replace(like, specification=specification, prior=prior)
    codebook, completions = dataset.codebook, dataset.completions
    completed, to_user = scaled_design(dataset, specification)
    is_incomplete = completions.incomplete.any()
    matrix = completions.averaging() @ completed if is_incomplete else completed
    model = Model.of(dataset)
    observations = model.observe(dataset, model.emissions.rounded(dataset.values), matrix)
    counts, weights, centred_totals = dataset.counts, dataset.weights, dataset.centred_totals
    # The paper's step draws each respondent's missing predictors, and so needs a row for each.
    if specification.fixed and not (is_incomplete and specification.sampler == "polya-gamma"):
        kept, sets = merge_units(model, observations, completions)
        counts, weights = np.bincount(sets, counts), np.bincount(sets, weights).astype(float)
        centred_totals = centred_totals and centred_totals.merged(sets)
    else:
        sets = np.zeros(0, np.int64)
        kept = np.repeat(np.arange(len(counts)), counts)
        kept = kept[by_completions(completions, kept)]
        counts, weights = np.ones_like(kept), (weights / counts)[kept]
    incomplete = lay_out_incomplete(completions, completed, kept, dataset.weights)
    collapsed = not (specification.fixed or codebook.design.terms)
    rows = lay_out(
        model, observations[kept], counts, weights, incomplete, single_precision=not collapsed
    )
    if collapsed:
        rows = with_queue(rows)
    prior = prior_arrays(observed, specification, model, rows, to_user)
    return Problem(
        specification,
        model,
        rows,
        prior,
        to_user,
        kept,
        sets,
        codebook.samples_indicators,
        centred_totals,
        bool(codebook.tests),
    )


def _layout_options(specification: Specification) -> tuple[object, ...]:
    return specification.fixed, specification.sampler, specification.priors.kind


def scaled_design(dataset: Dataset, specification: Specification) -> tuple[Floats, Floats]:
    """Return the (completion, P) design matrix on the prior's scale, and ``Problem.to_user``.

    Rounding error is taken off, so that other units, or counts for copies, give the same draws.
    """
    design, completions = dataset.codebook.design, dataset.completions
    if specification.priors.kind == "paper":
        return design.matrix(completions.frame), np.eye(len(design.columns))
    weights = dataset.weights[completions.rows] * completions.probabilities
    matrix, to_user = standardise(design, completions.frame, weights)
    return matrix.round(_DIGITS, out=matrix), to_user


def _check_size(dataset: Dataset, specification: Specification) -> None:
    classes, priors = specification.chosen or specification.classes, specification.priors
    respondents, columns = int(dataset.counts.sum()), len(dataset.codebook.design.columns)
    if isinstance(classes, int) and respondents < classes:
        raise InputError(
            f"There are fewer respondents ({respondents}) than classes ({classes}). "
            "Ask for fewer classes."
        )
    limit = structure_of(dataset.codebook).most_classes
    if isinstance(classes, int) and classes > limit:
        raise InputError(f"This kind of fit can have at most {limit} classes. Ask for fewer.")
    if columns == 1:
        return
    most = classes if isinstance(classes, int) else min(priors.max_classes, MANY_CLASSES)
    if most * columns > MAX_COEFFICIENTS:
        raise InputError(
            f"{most} classes by {columns} design columns pass the limit of {MAX_COEFFICIENTS:,} "
            "coefficients. Use fewer predictors or classes (max_classes, if they are inferred)."
        )
