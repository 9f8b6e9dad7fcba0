"""The priors on the accuracy of tests, as priors on their results in each of the two classes.

With the classes in the order of `CLASS_NAMES`, test j is negative in the first with probability
Sp_j ~ Beta(a, b), and positive in the second with probability Se_j ~ Beta(a', b'). These are
independent, but for a truncation to sum_j (Se_j + Sp_j - 1) > 0, which says that the diseased have
more positive results.
"""

import numpy as np

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.options.names import Names
from bayeslcr.data.text import quoted
from bayeslcr.errors import InputError
from bayeslcr.kernels.numerics.arrays import Flags, Floats
from bayeslcr.model.beta_prior import BetaSetting, is_informative, shapes
from bayeslcr.model.priors import Priors

MEASURE_BY_CLASS = ("specificity", "sensitivity")


def settings_by_position(codebook: Codebook, priors: Priors) -> dict[tuple[int, int], BetaSetting]:
    """Return the priors that were given, by the positions of the test and of the class."""
    names = Names([item.name for item in codebook.items])
    set_aside = Names([item.name for item in codebook.set_aside])
    settings = {}
    for (test, measure), setting in priors.on_tests.items():
        opening = f"A prior on {measure} names {quoted(test)}, which"
        if test in set_aside:
            reason = codebook.set_aside[set_aside.position(test)].reason
            raise InputError(f"{opening} was set aside, as {reason}. Leave that test out.")
        if test not in names:
            raise InputError(f"{opening} is not among the tests. {names.suggestion(test)}")
        position = names.position(test), MEASURE_BY_CLASS.index(measure)
        if position in settings:
            raise InputError(f"{opening} already has one. Keep one of them.")
        settings[position] = setting
    return settings


def priors_by_class(codebook: Codebook, priors: Priors) -> Floats:
    """Return the (test, class, answer) Beta parameters. They are 1 where no prior was given."""
    alpha = np.ones((len(codebook.items), 2, 2))
    for (j, k), setting in settings_by_position(codebook, priors).items():
        correct = codebook.tests.positive[j] if k else 1 - codebook.tests.positive[j]
        alpha[j, k, [correct, 1 - correct]] = shapes(setting)
    return alpha


def informed(codebook: Codebook, priors: Priors) -> Flags:
    """Flag the (test, class) probabilities that have an informative prior."""
    flags = np.zeros((len(codebook.items), 2), bool)
    for position, setting in settings_by_position(codebook, priors).items():
        flags[position] = is_informative(setting)
    return flags
