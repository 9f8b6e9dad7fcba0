"""Whether the number of classes is sampled, or is taken from the gains."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bayeslcr.class_count.covariance_choice import CovarianceChoice
from bayeslcr.class_count.rule import Ruling, rule
from bayeslcr.data.dataset import Dataset
from bayeslcr.errors import InputError
from bayeslcr.model.specification import Specification
from bayeslcr.sampling.memory import check_memory
from bayeslcr.sampling.problem import build_problem
from bayeslcr.sampling.search.search import Search

Reason = Literal["misfit", "unsettled", "too large", "unavailable"]

# Each pair is for a model without predictors, and one with them.
MOST_RESPONDENTS = (20_000, 5_000)  # for whom the number of classes is sampled
_UPDATES = (30e6, 7.5e6)  # a chain's sweeps in which to converge, times the respondents
_FEWEST_SWEEPS, _MOST_SWEEPS = 2_000, 100_000


@dataclass(frozen=True)
class Route:
    """How a number of classes was reached.

    It was ``"given"`` by the user, sampled from its ``"exact"`` posterior, or ``"chosen"`` by the
    gains. A fit that was saved in format 2 went by another rule, of which it has an ``account`` in
    words.
    """

    kind: Literal["given", "exact", "chosen"]
    classes: int
    reason: Reason | None = None  # why a chosen number is not from the exact posterior
    by_gains: int | None = None  # the number that the rule gave
    plausible: tuple[int, int] | None = None  # the fewest and the most that the gains allow
    account: str = ""


def by_gains(
    dataset: Dataset,
    specification: Specification,
    search: Search,
    covariances: CovarianceChoice | None = None,
) -> Route:
    """Return the number that the gains give, and whether its posterior is to be sampled too.

    If the data name some classes, the number is at least theirs. It goes on up to the gains' number
    only while each further class gains more than its standard error given the known rows.
    """
    if covariances and covariances.reason:
        ruling = Ruling(min(covariances.classes, search.most), False, covariances.plausible)
    else:
        ruling = rule(search.answers.gain, specification.min_gain, search.most)
        if covariances and (dataset.codebook.correlated or dataset.codebook.growth):
            ruling = replace(ruling, misfit=ruling.misfit and covariances.misfit)
    reason: Reason | None = None
    if ruling.misfit:
        reason = "misfit"
    elif dataset.counts.sum() > MOST_RESPONDENTS[bool(dataset.codebook.design.terms)]:
        reason = "too large"
    elif not can_infer(dataset, specification):
        reason = "unavailable"
    classes, plausible = ruling.classes, ruling.plausible
    if named := len(search.problem.model.structure.names):
        classes = named
        while classes < ruling.classes and (
            (gain := search.gain_in_model(classes + 1)).value > gain.error
        ):
            classes += 1
        fewest, most = plausible if classes == ruling.classes else (classes, classes)
        plausible = max(fewest, named), most
    return Route("chosen" if reason else "exact", classes, reason, ruling.classes, plausible)


def sweeps_to_settle(dataset: Dataset) -> int:
    """Return the sweeps in which the number's posterior must converge, or yield to the gains."""
    updates = _UPDATES[bool(dataset.codebook.design.terms)]
    return int(np.clip(updates / dataset.counts.sum(), _FEWEST_SWEEPS, _MOST_SWEEPS))


def can_infer(dataset: Dataset, specification: Specification) -> bool:
    """Whether the items, the prior, the predictors and the memory allow an unknown count."""
    try:
        check_memory(build_problem(dataset, replace(specification, min_gain=0)))
    except InputError:
        return False
    return True
