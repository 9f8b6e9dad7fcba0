"""Types, or a continuum? The verdict for normal items that are correlated within classes.

Such a model with one class is already a continuum, of as many dimensions as the items need. So
classes are distinct only if they clearly gain on that one, with the items normalised so that skew,
floors and ties can't give the gain: see ``class_count/normalising.py``. Classes in one order could
still be the bands of a skewed trait, so they are left to the general test in ``continuum.py``.
"""

from itertools import combinations

import numpy as np

from bayeslcr.class_count.normalising import normalise
from bayeslcr.class_count.rule import CLEAR
from bayeslcr.posterior.analysis.crossing import CRITICAL_Z
from bayeslcr.posterior.attachments import Continuum
from bayeslcr.posterior.occasions import clustered_occasions
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.sampling.search.maxima import gain_between
from bayeslcr.sampling.search.search import answer_maxima, answers_only

_LEAST_DIFFERENCE = 0.35  # in an item's sds; about `LEAST_DIFFERENCE` on the scale of ridits
_ONE_POPULATION = "one population in which the items are correlated"


def is_applicable(posterior: Posterior) -> bool:
    """Whether all the items are correlated, or some are and the fit describes no classes."""
    codebook = posterior.codebook
    has_none = len(posterior.classes) == 1 or posterior.lacks_evidence
    return len(codebook.correlated) >= (1 if has_none else len(codebook.items))


def against_one_population(posterior: Posterior) -> Continuum | None:
    """Give the verdict, or None for classes that gain clearly and whose means are in one order."""
    choice = posterior.choice.covariances if posterior.choice else None
    was_chosen = choice is not None and posterior.specification.chosen is not None
    classes = 1 if posterior.lacks_evidence else len(posterior.classes)
    if classes == 1 and was_chosen and choice and choice.stop == "concentric":
        return Continuum(
            "continuum",
            np.nan,
            f"There is no sign of types, only of {_ONE_POPULATION}, with some respondents more "
            "extreme than others in every direction.",
        )
    if classes == 1 and was_chosen and choice and (choice.stop or choice.misfit):
        return Continuum(
            "unclear",
            np.nan,
            f"The data can't tell types from a continuum: they depart from {_ONE_POPULATION}, but "
            "too little, or not by classes that normal items can describe.",
        )
    if classes == 1 and posterior.specification.classes == 1:
        return Continuum(None, np.nan, "One class was asked for, so no types were looked for.")
    has_gained = was_chosen and not posterior.codebook.waves  # Over waves, any stability is a gain.
    if classes == 1 or not (has_gained or _gain_clearly(posterior)):
        return Continuum(
            "continuum",
            np.nan,
            f"There is no sign of types: {_ONE_POPULATION} accounts for the data about as well as "
            "classes do, given any skew, floor or ceiling of single items.",
        )
    above = _above(posterior)
    if (above & above.T).any():
        return Continuum(
            "types",
            np.nan,
            "The classes look like different kinds: they account for the data clearly better than "
            f"{_ONE_POPULATION}, and some profiles cross, with a class higher on some items and "
            "lower on others.",
        )
    if not all(above[k, h] or above[h, k] for k, h in combinations(range(classes), 2)):
        return Continuum(
            "unclear",
            np.nan,
            "The data can't tell types from a continuum: some classes differ in their spread or "
            "their correlations, and hardly in their means.",
        )
    return None


def _gain_clearly(posterior: Posterior) -> bool:
    """Whether the fit's classes gain over two standard errors on one class, once normalised."""
    dataset = normalise(answers_only(clustered_occasions(posterior.dataset))).dataset
    maxima = answer_maxima(dataset, posterior.specification, None, is_brief=True)
    gain = gain_between(maxima.objective, maxima[1], maxima[len(posterior.classes)])
    return gain.value > CLEAR * gain.error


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


def has_decided(posterior: Posterior, verdict: Continuum) -> bool:
    """Whether a fit's verdict is from this test. The general one says what a trait explains."""
    return bool(verdict.finding and is_applicable(posterior) and np.isnan(verdict.explained))
