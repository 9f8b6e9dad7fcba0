"""From the data and the options that read it, to all that a study holds about its rows."""

from typing import Any

import numpy as np

from bayeslcr.data.dataset import Dataset, read_all
from bayeslcr.data.dependence_matching import with_requested_dependence
from bayeslcr.data.options.names import Names, Selection, entries
from bayeslcr.data.options.request import Request
from bayeslcr.data.outcomes import Outcomes
from bayeslcr.data.overlap import check_items_overlap
from bayeslcr.data.positive_results import with_tests
from bayeslcr.data.predictors.design import columns_of
from bayeslcr.data.predictors.formula import parse_terms
from bayeslcr.errors import InputError
from bayeslcr.posterior.analysis.outcome_sample import outcome_position
from bayeslcr.posterior.analysis.subscales import declare
from bayeslcr.posterior.attachments import Attachments
from bayeslcr.posterior.display import check_labels
from bayeslcr.posterior.provenance import Provenance


def read_study(
    data: Any, given: dict[str, Any], has_test_priors: bool = False
) -> tuple[Dataset, Provenance, Attachments]:
    """``given`` has the options of :func:`bayeslcr.fit` that choose and read columns."""
    reading = dict(given)
    subscales = reading.pop("subscales", {})
    request = Request.of(**reading)
    dataset, values, survival, covariates = read_all(data, request)
    names = [item.name for item in (*dataset.codebook.coded, *dataset.codebook.measured)]
    pooled = dataset.occasions
    answered = np.hstack([pooled.answers >= 0, ~np.isnan(pooled.values)])
    check_items_overlap(names, answered, pooled.counts)
    if subscales and dataset.codebook.growth:
        raise InputError(
            "subscales= (--subscales) cannot be used with time= (--time). For a subscale's "
            "trajectories, add up its items in a new column, and give that as the item."
        )
    if request.positive or has_test_priors:
        dataset = with_tests(dataset, request.positive, has_test_priors)
    dataset = with_requested_dependence(dataset, request)
    outcome_position(dataset.codebook.waves, request.outcome_wave)  # This refuses an unknown one.
    outcomes = Outcomes.of(dataset, values, survival, covariates, request.survival[2:])
    attachments = Attachments(
        **outcomes._asdict(),
        subscales=declare(dataset.codebook, subscales, reading.get("answers")),
    )
    check_labels(request.labels, dataset.codebook, attachments)
    return dataset, Provenance.of(dataset, data, given), attachments


def predictor_columns(names: Names, predictors: Selection, skip: Selection) -> list[str]:
    """The columns that the predictors read. Patterns pass over those in ``skip``."""
    skipped = {names.position(name) for name in entries(skip) if name in names}
    terms, _ = parse_terms(entries(predictors), names, skipped)
    return columns_of(terms)
