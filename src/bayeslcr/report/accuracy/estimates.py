"""The estimates and the priors of a study of tests, as the outputs read them."""

from typing import NamedTuple

import pandas as pd
from scipy.special import betaincinv

from bayeslcr.data.text import text_of
from bayeslcr.model.accuracy_prior import MEASURE_BY_CLASS, settings_by_position
from bayeslcr.model.beta_prior import BetaSetting, shapes
from bayeslcr.posterior.accuracy import ALL, PREDICTIVE_VALUES, PREVALENCE, population_names
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.classes import has_classes
from bayeslcr.report.naming import Naming

HEADINGS = dict(
    zip(
        ("sensitivity", "specificity", *PREDICTIVE_VALUES),
        ("Sensitivity", "Specificity", "PPV", "NPV"),
        strict=True,
    )
)


def estimate(view: Posterior, measure: str, test: str = ALL, population: str = ALL) -> pd.Series:
    return view.estimates(measure).loc[(test, population)]


def has_accuracy(view: Posterior) -> bool:
    """Whether it is a study of tests that found two classes, and may describe both."""
    is_found = bool(view.codebook.tests) and has_classes(view)
    return is_found and bool(estimate(view, PREVALENCE).notna().all())


def population_labels(view: Posterior, shown: Naming) -> dict[str, str]:
    """Map each population's name in the tables of estimates to the one that is printed."""
    columns = [variable.name for variable in view.codebook.design.variables]
    labels = (
        ", ".join(
            f"{shown(column)}: {shown.level(column, text_of(value))}"
            for column, value in zip(columns, values, strict=True)
        )
        for values in view.codebook.tests.populations
    )
    return dict(zip(population_names(view.codebook), labels, strict=True))


class GivenPrior(NamedTuple):
    """A prior that the user put on one measure of one test."""

    test: str
    measure: str
    setting: BetaSetting

    @property
    def distribution(self) -> str:
        a, b = (f"{shape:,.2f}".rstrip("0").rstrip(".") for shape in shapes(self.setting))
        return f"Beta({a}, {b})"

    @property
    def mean(self) -> float:
        a, b = shapes(self.setting)
        return a / (a + b)

    def interval(self, level: float) -> tuple[float, float]:
        """Return the central interval with this probability."""
        lower, upper = betaincinv(*shapes(self.setting), [(1 - level) / 2, (1 + level) / 2])
        return lower, upper


def given_priors(view: Posterior) -> list[GivenPrior]:
    """List the priors on tests in the items' order, with sensitivity before specificity."""
    settings = settings_by_position(view.codebook, view.specification.priors)
    return [
        GivenPrior(view.codebook.items[j].name, MEASURE_BY_CLASS[k], settings[j, k])
        for j, k in sorted(settings, key=lambda position: (position[0], -position[1]))
    ]
