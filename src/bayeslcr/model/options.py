"""The options that say what to fit and how long to run. `Specification` checks them."""

# ruff: noqa: RUF009 (`option` makes a field, not a shared default)

from dataclasses import dataclass
from typing import Literal

from bayeslcr.data.options import declaring as forms
from bayeslcr.data.options.declaring import option
from bayeslcr.data.options.reading import ColumnNames

Select = Literal["both", "items", "predictors", "none"]
CovarianceName = Literal["auto", "equal", "diagonal", "shared", "full"]
TransitionsName = Literal["auto", "constant", "by_wave"]
RandomName = Literal["auto", "none", "intercept", "slope"]
SamplerName = Literal["auto", "polya-gamma"]


@dataclass(frozen=True, kw_only=True)
class Modelling:
    """What the model holds, and how its classes, items and predictors are chosen."""

    classes: int | str = option(
        "auto",
        'A number; "auto" to find it; or "dp" for a Dirichlet process, without predictors.',
        forms.WORD_OR_NUMBER,
    )
    min_gain: float = option(
        0.05,
        'With "auto", the least that a further class must add, as a share of what the earlier '
        "ones added. 0 samples the exact posterior of the number, whatever the data.",
    )
    covariance: CovarianceName = option(
        "auto",
        'Of the normal items within classes. They are independent with "equal" variances or with '
        'variances by class ("diagonal"), or correlated with one "shared" covariance matrix or a '
        '"full" one for each class. "auto" chooses by BIC.',
    )
    transitions: TransitionsName = option(
        "auto",
        'With waves, whether the chances of moving between classes are "constant" or differ '
        '"by_wave". "auto" lets them differ if a likelihood-ratio test says that they do.',
    )
    degree: int = option(2, "With times, the degree of each curve: from 1, a straight line, to 4.")
    random: RandomName = option(
        "auto",
        'With times, how people vary within a class: "none", by an "intercept" of their own, or in '
        'a normal item by a "slope" too. "auto" chooses that together with the number of classes.',
    )
    group_classes: int | str = option(
        "auto",
        'With groups, the number of classes of groups. "auto" chooses it by BIC.',
        forms.WORD_OR_NUMBER,
    )
    select: Select = option("both", "What may drop out of the model.")
    keep: ColumnNames | None = option(
        None, "Predictors that are never selected out, such as confounders.", forms.COLUMNS
    )
    steps: int | str = option(
        "auto",
        "With 2, the classes come from the answers alone, and are then regressed on the "
        'predictors. With 1 the predictors help to shape them. "auto" takes one step, unless the '
        "predictors would change the classes.",
        forms.WORD_OR_NUMBER,
    )


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """How the chains run."""

    chains: int = option(4, "The number of chains.")
    draws: int | None = option(
        None, "Draws to keep from each chain. By default it runs until converged."
    )
    warmup: int | None = option(None, "Sweeps before any are kept.")
    thin: int = option(1, "Keep one sweep in so many. A long run to convergence thins further.")
    max_sweeps: int | None = option(
        None,
        "Give up on converging after so many sweeps of each chain. By default it is about 20 s of "
        "work.",
    )
    sampler: SamplerName = option(
        "auto", "The step for coefficients: the fast default, or the paper's Gibbs step."
    )
    seed: int | None = option(
        1,
        "The same seed gives the same result on any number of threads.",
        forms.Form(command_type=int, python_hint="None picks one."),
    )
