"""The number of classes of groups, which is chosen by BIC once the members' number is known.

Its n is the number of groups (Lukociene, Varriale and Vermunt 2010). The fits have the predictors,
since one of those may account for the differences between groups.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayeslcr.data.dataset import Dataset
from bayeslcr.data.multilevel import MAX_GROUP_CLASSES
from bayeslcr.model.specification import Specification
from bayeslcr.sampling.search.maxima import Maxima
from bayeslcr.sampling.search.search import Search, objective_of


@dataclass(frozen=True)
class GroupCandidate:
    """The maximum likelihood fit with so many classes of groups, and of members."""

    group_classes: int
    classes: int
    log_likelihood: float
    parameters: int
    bic: float


def has_group_choice(dataset: Dataset, specification: Specification) -> bool:
    return bool(dataset.codebook.multilevel) and specification.group_classes == "auto"


def group_candidates(
    dataset: Dataset, specification: Specification, single_level: Search, classes: int
) -> list[GroupCandidate]:
    """Add classes of groups until BIC rises, given the search of the model with one.

    Unequal weights inflate the log likelihood's differences, so it is divided by Kish's effect.
    """
    groups, effect = dataset.codebook.multilevel.count, dataset.codebook.survey.weighting_effect
    one_class = replace(specification, classes=1, chosen=None)
    candidates, maxima = list[GroupCandidate](), single_level.model
    for number in range(1, 1 + (min(MAX_GROUP_CLASSES, groups) if classes > 1 else 1)):
        if number > 1:
            objective = objective_of(dataset.with_group_classes(number), one_class)
            maxima = Maxima(objective, single_level.executor, single_level.answers)
        fit = maxima[classes].log_likelihood, maxima[classes].parameters
        bic = float(fit[1] * np.log(groups) - 2 * fit[0] / effect)
        candidates.append(GroupCandidate(number, classes, *fit, bic))
        if number > 1 and bic >= candidates[-2].bic:
            break
    return candidates
