"""The accuracy of diagnostic tests, as quantities of a fit with two classes.

Sensitivity Se is the probability of a positive result in the diseased class, and specificity Sp is
that of a negative one in the other. Both are averaged over any trait, as ``Draws.profiles`` is. In
a population with the prevalence p, the predictive values are

    PPV = p Se / (p Se + (1 - p) (1 - Sp)),
    NPV = (1 - p) Sp / ((1 - p) Sp + p (1 - Se)).
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import softmax

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.text import text_of
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.posterior.disclosure import of_accuracy
from bayeslcr.posterior.population.design_variance import PROBABILITY
from bayeslcr.posterior.quantity import Dimension, Quantity
from bayeslcr.sampling.draws import Draws

ALL = "(all)"  # in place of a test or a population
PREVALENCE = "prevalence"
PREDICTIVE_VALUES = ("positive_predictive_value", "negative_predictive_value")

_STEP = 1e-6  # of a difference in the prevalence

# Takes the (..., 1, test) Se and Sp and the (..., population, 1) prevalence.
Formula = Callable[[Floats, Floats, Floats], Floats]

MEASURES: dict[str, Formula] = {
    PREVALENCE: lambda se, sp, p: p,
    "sensitivity": lambda se, sp, p: se,
    "specificity": lambda se, sp, p: sp,
    PREDICTIVE_VALUES[0]: lambda se, sp, p: p * se / (p * se + (1 - p) * (1 - sp)),
    PREDICTIVE_VALUES[1]: lambda se, sp, p: (1 - p) * sp / ((1 - p) * sp + p * (1 - se)),
}


def is_named_by_tests(codebook: Codebook, classes: int | str) -> bool:
    """Whether the classes are those of `CLASS_NAMES`. Known classes keep their own names."""
    return bool(codebook.tests) and classes == 2 and not codebook.known


def _positive_rates(codebook: Codebook, draws: Draws) -> Floats:
    """The (..., class, test) probabilities of a positive result."""
    columns = 2 * np.arange(len(codebook.items)) + codebook.tests.positive
    return draws.profiles[..., columns].astype(float)


def diseased_class(codebook: Codebook, draws: Draws) -> Integers:
    """Return the (...) position of the class that has more positive results in each draw.

    Known members hold the classes in place, so then it is the class that has more on average.
    """
    expected = _positive_rates(codebook, draws).sum(axis=-1)
    excess = expected[..., 1] - expected[..., 0]
    if codebook.known:
        excess = np.full_like(excess, excess.mean())
    return (excess >= 0).astype(np.int64)


def population_names(codebook: Codebook) -> list[str]:
    """Name each population by its values, as in ``site=north, sex=Female``."""
    names = [variable.name for variable in codebook.design.variables]
    return [
        ", ".join(f"{name}={text_of(value)}" for name, value in zip(names, values, strict=True))
        for values in codebook.tests.populations
    ]


def _design_rows(codebook: Codebook) -> Floats:
    """The (population, P) design matrix."""
    names = [variable.name for variable in codebook.design.variables]
    if not codebook.tests.populations:
        return np.zeros((0, len(codebook.design.columns)))
    return codebook.design.matrix(pd.DataFrame(list(codebook.tests.populations), columns=names))


def _entry_rows(codebook: Codebook, populations: int, tests: int) -> Floats:
    """The row of the design for each of a measure's entries, with zeros for all the respondents."""
    return np.insert(_design_rows(codebook), 0, 0.0, axis=0)[:populations].repeat(tests, axis=0)


def _parameters(codebook: Codebook, draws: Draws) -> tuple[Floats, Floats, Floats]:
    """Return the arguments of a `Formula`. The first population is that of all the respondents."""
    is_second = diseased_class(codebook, draws)[..., None, None] == 1
    rates = _positive_rates(codebook, draws)
    by_population = softmax(draws.coefficients @ _design_rows(codebook).T, axis=-2)
    overall = draws.shares / draws.shares.sum(axis=-1, keepdims=True)
    shares = np.concatenate([overall[..., None], by_population], axis=-1)
    first, second = rates[..., :1, :], rates[..., 1:, :]
    prevalence = np.where(is_second, shares[..., 1:, :], shares[..., :1, :]).mT
    return np.where(is_second, second, first), 1 - np.where(is_second, first, second), prevalence


def _values(codebook: Codebook, formula: Formula, draws: Draws) -> Floats:
    """The (..., population and test) values of one measure."""
    values = formula(*_parameters(codebook, draws))
    return values.reshape(*values.shape[:-2], values.shape[-2] * values.shape[-1])


def _row_influence(
    codebook: Codebook, formula: Formula, share_influence: Floats, draws: Draws
) -> Floats:
    """Carry the (total, class) influence of the rows on the shares to a measure's entries.

    Only the overall prevalence is an average over the rows. By the delta method, its influence is
    multiplied by the posterior mean of each entry's derivative in it.
    """
    se, sp, prevalence = _parameters(codebook, draws)
    step = np.zeros(prevalence.shape[1:])
    step[0] = _STEP
    change = formula(se, sp, prevalence + step) - formula(se, sp, prevalence)
    diseased = round(float(diseased_class(codebook, draws).mean()))
    return np.outer(share_influence[:, diseased], change.mean(axis=0) / _STEP)


def accuracy_quantities(
    codebook: Codebook, share_influence: Floats | None, draws: Draws | None
) -> Iterator[Quantity]:
    """Declare each measure, whose entries are labelled by test and population.

    Sensitivity and specificity are the same in every population, and the prevalence for every test.
    ``draws`` are pooled, and are needed only to use ``share_influence``.
    """
    populations = [ALL, *population_names(codebook)]
    for measure, formula in MEASURES.items():
        tests = [ALL] if measure == PREVALENCE else [item.name for item in codebook.items]
        count = len(populations) if measure in (PREVALENCE, *PREDICTIVE_VALUES) else 1
        labels = [(test, population) for population in populations[:count] for test in tests]
        influence = None
        if share_influence is not None and draws is not None:
            influence = _row_influence(codebook, formula, share_influence, draws)
        yield Quantity(
            measure,
            partial(_values, codebook, formula),
            (Dimension(f"{measure}_of", ["item", "population"], labels),),
            of_accuracy(partial(_entry_rows, codebook, count, len(tests))),
            PROBABILITY,
            monitored=False,  # It follows from the profiles, the shares and the coefficients.
            row_influence=influence,
        )
