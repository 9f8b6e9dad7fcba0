"""The structures that the normal items' covariance within classes can have."""

from collections.abc import Sequence
from typing import NamedTuple

from bayeslcr.data.limits import MAX_CORRELATED, check_limit
from bayeslcr.errors import InputError


class Covariance(NamedTuple):
    """One structure (Celeux and Govaert 1995).

    Attributes
    ----------
    is_shared
        Whether all classes have the same variances and correlations.
    is_correlated
        Whether the items are correlated within a class.
    description
        The structure in words.
    mclust
        Its name in R's mclust.
    """

    is_shared: bool
    is_correlated: bool
    description: str
    mclust: str


# From the fewest parameters to the most.
COVARIANCES = {
    "equal": Covariance(True, False, "equal variances in all classes, and no covariances", "EEI"),
    "diagonal": Covariance(False, False, "variances by class, and no covariances", "VVI"),
    "shared": Covariance(True, True, "one covariance matrix for all classes", "EEE"),
    "full": Covariance(False, True, "a covariance matrix for each class", "VVV"),
}
UNCONSTRAINED_INDEPENDENCE = "diagonal"  # as for every other type of item
EQUAL_VARIANCES = "equal"
ONE_MATRIX = "shared"  # the simplest structure with correlations
NORMAL_TYPE = "normal"


def correlated_items(types: Sequence[str], covariance: str) -> list[int]:
    """Return the positions of the items that are correlated, given all the items' types."""
    normal = [at for at, kind in enumerate(types) if kind == NORMAL_TYPE]
    return normal if COVARIANCES[covariance].is_correlated and len(normal) > 1 else []


def check_covariance(types: Sequence[str], covariance: str) -> None:
    """Refuse a structure that was asked for, if these types of item leave it nothing to act on."""
    if NORMAL_TYPE not in types and covariance != UNCONSTRAINED_INDEPENDENCE:
        raise InputError(
            f"covariance= (--covariance) is of {NORMAL_TYPE} items, and there are none. Give "
            f"types={NORMAL_TYPE!r} (--types {NORMAL_TYPE}), or leave it out."
        )
    remedy = "Use fewer, or give covariance='diagonal' (--covariance diagonal)."
    check_limit(
        len(correlated_items(types, covariance)), MAX_CORRELATED, "correlated items", remedy
    )
