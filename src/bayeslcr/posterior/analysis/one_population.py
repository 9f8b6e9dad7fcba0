"""Types, or a continuum? The verdict for normal items, against one population.

One class of correlated items is already a continuum, of as many dimensions as the items need. So
classes are distinct only if they clearly gain on that one, with the items normalised so that skew,
floors and ties can't give the gain: see ``class_count/normalising.py``. Classes in one order could
still be the bands of a skewed trait. Unless gaps part them, they are left to the general test in
``continuum.py``.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np

from bayeslcr.class_count.covariance_search import BEYOND_CHANCE, gains_on_correlations
from bayeslcr.class_count.normalising import normalise
from bayeslcr.data.covariance import NORMAL_TYPE, ONE_MATRIX
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.limits import MAX_CORRELATED
from bayeslcr.data.local_dependence import LocalDependence
from bayeslcr.model.specification import Specification
from bayeslcr.posterior.analysis.crossing import CRITICAL_Z
from bayeslcr.posterior.attachments import Continuum
from bayeslcr.posterior.occasions import clustered_occasions
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.sampling.search.maxima import gain_between
from bayeslcr.sampling.search.search import answer_maxima, answers_only

_LEAST_DIFFERENCE = 0.35  # in an item's sds; about `LEAST_DIFFERENCE` on the scale of ridits
_ANY_SPECIFICATION = Specification(classes=1)  # The likelihood is the same under any.
_ONE_POPULATION = "one population in which the items are correlated"
_CANNOT_TELL = "The data can't tell types from a continuum"

HEAVY_TAILS = Continuum(
    "continuum",
    np.nan,
    f"There is no sign of types, only of {_ONE_POPULATION}, with some respondents more extreme "
    "than others in every direction.",
)
NO_GAIN = Continuum(
    "continuum",
    np.nan,
    f"There is no sign of types: {_ONE_POPULATION} accounts for the data about as well as classes "
    "do, given any skew, floor or ceiling of single items.",
)
DEPARTURE = Continuum(
    "unclear",
    np.nan,
    f"{_CANNOT_TELL}: they depart from {_ONE_POPULATION}, but too little, or not by classes that "
    "normal items can describe.",
)
ALIKE_IN_MEANS = Continuum(
    "unclear",
    np.nan,
    f"{_CANNOT_TELL}: some classes differ in their spread or their correlations, and hardly in "
    "their means.",
)
OTHER_ITEMS = Continuum(
    "unclear",
    np.nan,
    f"{_CANNOT_TELL}: the normal items alone look like {_ONE_POPULATION}, and this model cannot "
    "correlate the other items with them. The classes may only make up for that.",
)
TOO_MANY_ITEMS = Continuum(
    "unclear",
    np.nan,
    f"{_CANNOT_TELL}: one scale is not enough, but with over {MAX_CORRELATED} normal items the "
    f"classes cannot be compared with {_ONE_POPULATION}.",
)
SOME_GAPS = Continuum(
    "unclear",
    np.nan,
    f"{_CANNOT_TELL}: the measurements have a clear gap between some classes, but others may be "
    "bands of one scale.",
)
GAPS = Continuum(
    "types",
    np.nan,
    "The classes look like distinct groups: between every two of them the measurements have a "
    "clear gap, in which few respondents lie.",
)
CROSSING = Continuum(
    "types",
    np.nan,
    "The classes look like different kinds: they account for the data clearly better than "
    f"{_ONE_POPULATION}, and some profiles cross, with a class higher on some items and lower on "
    "others.",
)


def is_applicable(posterior: Posterior) -> bool:
    """Whether all the items could be correlated, or some are and the fit describes no classes."""
    codebook = posterior.codebook
    if len(posterior.classes) == 1 or posterior.lacks_evidence:
        return bool(codebook.correlated)
    normal = _normal_items(posterior)
    return 1 < normal == len(codebook.items) <= MAX_CORRELATED and not codebook.dependence


def _normal_items(posterior: Posterior) -> int:
    return sum(item.type == NORMAL_TYPE for item in posterior.codebook.items)


def against_one_population(posterior: Posterior) -> Continuum | None:
    """Give the verdict, or None for classes that gain clearly and whose means are in one order."""
    choice = posterior.choice.covariances if posterior.choice else None
    if posterior.specification.chosen is None:
        choice = None
    classes = 1 if posterior.lacks_evidence else len(posterior.classes)
    if classes == 1 and choice and (choice.stop or choice.misfit):
        return HEAVY_TAILS if choice.stop == "concentric" else DEPARTURE
    if classes == 1 and posterior.specification.classes == 1:
        return Continuum(None, np.nan, "One class was asked for, so no types were looked for.")
    was_compared = choice and choice.has_alternatives and posterior.codebook.correlated
    has_gained = was_compared and not posterior.codebook.waves  # Over waves, stability is a gain.
    if classes == 1 or not (has_gained or _gain_clearly(posterior)):
        return NO_GAIN
    above = _above(posterior)
    if (above & above.T).any():
        return CROSSING
    if not all(above[k, h] or above[h, k] for k, h in combinations(range(classes), 2)):
        return ALIKE_IN_MEANS
    return None


def doubt_of_types(posterior: Posterior) -> Continuum | None:
    """Give the verdict on classes that beat one trait, if one population is not ruled out.

    That concerns a fit in which the normal items are correlated, or are most of the items. No model
    correlates the other items with them, so the normal items must show classes by themselves.
    """
    codebook, normal = posterior.codebook, _normal_items(posterior)
    has_many = normal > 1 and (codebook.correlated or 2 * normal > len(codebook.items))
    if not has_many or codebook.dependence or is_applicable(posterior):
        return None
    if normal > MAX_CORRELATED:
        return TOO_MANY_ITEMS
    return None if _gain_clearly(posterior) else OTHER_ITEMS


def _gain_clearly(posterior: Posterior) -> bool:
    """Whether the normalised normal items' classes gain clearly on one correlated class.

    Any number up to the fit's will do, as the fit's may be more than those items need. The scores
    of tied values are drawn as if from one correlated population, which counts against independent
    classes. So with ties, correlated classes will do too, if they gain more than chance gives them.
    """
    normalised = normalise(_normal_items_alone(clustered_occasions(posterior.dataset)))
    dataset, counts = normalised.dataset, range(2, len(posterior.classes) + 1)
    one, classes = (
        answer_maxima(dataset.with_covariance(name), _ANY_SPECIFICATION, None, is_brief=True)
        for name in (ONE_MATRIX, dataset.codebook.covariance)
    )
    if any(gains_on_correlations(one.objective, one[1], classes[count]) for count in counts):
        return True
    gains = (gain_between(one.objective, one[1], one[count]) for count in counts)
    return normalised.has_ties and any(gain.value > BEYOND_CHANCE * gain.error for gain in gains)


def _normal_items_alone(dataset: Dataset) -> Dataset:
    dataset = answers_only(dataset)
    items = tuple(item for item in dataset.codebook.items if item.type == NORMAL_TYPE)
    is_normal = [item.type == NORMAL_TYPE for item in dataset.codebook.measured]
    return replace(
        dataset,
        codebook=replace(dataset.codebook, items=items, dependence=LocalDependence()),
        answers=dataset.answers[:, :0],
        values=np.ascontiguousarray(dataset.values[:, is_normal]),
    )


def _above(posterior: Posterior) -> np.ndarray:
    """Flag the (class, class) pairs in which the first has the clearly higher mean on some item.

    The items are oriented to rise along the first principal axis of the classes' means.
    """
    draws = posterior.draws
    shares, means = draws.shares.mean(axis=0), draws.means.mean(axis=0)
    centred = means - shares @ means
    scales = np.sqrt(shares @ (centred**2 + draws.sds.mean(axis=0) ** 2))
    axis = np.linalg.svd(np.sqrt(shares)[:, None] * centred / scales)[2][0]
    oriented = draws.means * np.where(axis < 0, -1, 1) / scales
    differences = oriented[:, :, None] - oriented[:, None]
    mean = differences.mean(axis=0)
    clear = mean >= _LEAST_DIFFERENCE
    variances = differences[:, clear].var(axis=0)
    variances *= posterior.design_variance.design_effects(differences[:, clear])
    clear[clear.copy()] = mean[clear] > CRITICAL_Z * np.sqrt(variances)
    return clear.any(axis=2)
