"""What the checks of pairs and of the total found, each with the option that deals with it."""

import pandas as pd

from bayeslcr.data.covariance import NORMAL_TYPE
from bayeslcr.data.dependence_matching import FEWEST_ORDERED
from bayeslcr.data.options.dependence_options import spelled_pairs
from bayeslcr.data.text import counted
from bayeslcr.posterior.posterior import Posterior

TRAIT = "trait=True (--trait)"
_FEW_PAIRS = 3


def explained_by(posterior: Posterior) -> str:
    """Return the words that end "more related than ..."."""
    if not posterior.codebook.is_locally_independent:
        return "the model explains"
    if len(posterior.classes) == 1 or posterior.lacks_evidence:
        return "chance explains"
    return "the classes explain"


def pair_finding(pairs: pd.DataFrame, posterior: Posterior) -> str:
    flagged, explained = pairs.index[pairs["flagged"]], explained_by(posterior)
    if not len(pairs):
        return "There is no pair of items to check."
    if not len(flagged):
        return f"No pair of items is clearly more related than {explained}."
    worst = "; ".join(f"{item} and {other}" for item, other in flagged[:_FEW_PAIRS])
    if len(flagged) > _FEW_PAIRS:
        worst = f"most of all {worst}"
    return (
        f"{len(flagged):,} of {counted(len(pairs), 'item pair')} "
        f"{'is' if len(flagged) == 1 else 'are'} more closely related than {explained} "
        f"({worst}). Such dependence can add classes and overstate certainty. "
        f"{pair_remedy(pairs, posterior)}"
    )


def pair_remedy(pairs: pd.DataFrame, posterior: Posterior) -> str:
    """Suggest options for the flagged pairs, and more classes if their number was given."""
    codebook, specification = posterior.codebook, posterior.specification
    flagged = list(pairs.index[pairs["flagged"]])
    names = [item.name for item in codebook.items]
    measured = {item.name for item in codebook.measured}
    modelled = [(names[first], names[second]) for first, second in codebook.dependence.pairs]
    worst = [pair for pair in flagged[:_FEW_PAIRS] if not measured.intersection(pair)]
    normal = {item.name for item in codebook.items if item.type == NORMAL_TYPE}
    remedies = []
    if any(map(normal.issuperset, flagged)) and not codebook.dependence:
        remedies.append("give covariance='shared' (--covariance shared)")
    if (len(flagged) > _FEW_PAIRS or not worst) and could_add_trait(posterior):
        remedies.append(f"add {TRAIT}")
    if worst and not codebook.correlated:
        remedies.append(f"model the worst with {spelled_pairs(modelled + worst)}")
    if specification.fixed and not specification.chosen:
        remedies.append("try more classes")
    return f"To allow for it, {', or '.join(remedies or ['merge or drop items that overlap'])}."


def total_finding(flagged: bool, posterior: Posterior) -> str:
    if not flagged:
        return "The total score shows no clear departure from what the model expects."
    return (
        "The model does not reproduce the distribution of the total score. "
        f"{total_remedy(posterior)}"
    )


def total_remedy(posterior: Posterior) -> str:
    if could_add_trait(posterior):
        return f"If severity varies within the classes, {TRAIT} allows for that."
    codebook = posterior.codebook
    if not (codebook.dependence.outliers or codebook.measured or codebook.waves):
        return "Try more classes (classes=), or outliers=True (--outliers) for random answers."
    return "Try more classes, with classes= (--classes)."


def could_add_trait(posterior: Posterior) -> bool:
    codebook = posterior.codebook
    ordered = sum(item.has_order for item in codebook.items)
    return not (codebook.dependence.trait or codebook.correlated) and ordered >= FEWEST_ORDERED
