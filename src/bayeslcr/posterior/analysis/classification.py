"""How sharply the classes tell respondents apart."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeslcr.class_count.criteria import relative_entropy
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.posterior.posterior import Posterior

_WORK = 2_000_000  # rows times draws


@dataclass(frozen=True, eq=False)
class Classification:
    """The quality of assigning each respondent to their most probable class.

    In a panel study, a person is assigned at each wave that they attended, from all their answers.

    Attributes
    ----------
    entropy
        Relative entropy: 1 if every respondent's class is certain, and 0 if all classes are
        equally likely for everyone. It is NaN for one class. This is its posterior mean, which
        estimates what maximum-likelihood software prints.
    membership_entropy
        The same measure of the membership table, which includes the parameters' uncertainty.
    mean_probability
        Among those assigned to a class, the mean probability of being in it.
    misclassification
        For members of each true class (rows), the probability of each assignment (columns).
    """

    entropy: float
    membership_entropy: float
    mean_probability: pd.Series
    misclassification: pd.DataFrame


def mean_entropy(posterior: Posterior) -> float:
    """Return the posterior mean of the relative entropy, which is computed in each draw."""
    classifier = replace(Classifier.of(posterior.dataset), every_wave=True)
    weights = classifier.weights
    draws = posterior.draws.thinned(int(np.clip(_WORK // len(weights), 20, 1000)))
    blocks = (block for block, _ in classifier.blocks(draws))
    return float(
        np.mean([relative_entropy(drawn.T, weights) for block in blocks for drawn in block])
    )


def classification(posterior: Posterior) -> Classification:
    """Assess modal assignment, from the table of sum_i w_i p_ik [i is assigned to c] by k and c."""
    probabilities, weights = posterior.probabilities, posterior.dataset.weights
    if posterior.codebook.waves:
        probabilities, weights = (
            posterior.occasion_probabilities,
            posterior.dataset.occasions.weights,
        )
    classes = posterior.classes
    assigned = probabilities.argmax(axis=1)
    joint = np.array(
        [np.bincount(assigned, weights * in_class, len(classes)) for in_class in probabilities.T]
    )
    table = pd.DataFrame(joint, classes, classes.rename("assigned"))
    return Classification(
        mean_entropy(posterior),
        relative_entropy(probabilities, weights),
        (np.diag(joint) / table.sum()).set_axis(classes).rename("mean_probability"),
        table.div(table.sum(axis=1), axis=0),
    )
