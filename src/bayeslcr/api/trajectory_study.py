"""The defaults of a study of trajectories, and the options that only such a study takes."""

from dataclasses import replace

from bayeslcr.class_count.growth_search import possible_effects
from bayeslcr.data.dataset import Dataset
from bayeslcr.errors import InputError
from bayeslcr.model.specification import Specification


def settled_for_trajectories(
    dataset: Dataset, specification: Specification
) -> tuple[Dataset, Specification]:
    """Give the curves their degree and any random effects that were asked for.

    The degree is lowered to the most that the times can identify. No item is ever selected out.
    """
    growth, priors, random = dataset.codebook.growth, specification.priors, specification.random
    if not growth:
        if (specification.degree, random) != (Specification.degree, Specification.random):
            raise InputError(
                "degree= and random= (--degree, --random) are for trajectories. Name the column "
                "of times with time= (--time), and the people with id= (--id)."
            )
        return dataset, specification
    if random not in ("auto", *possible_effects(dataset.codebook)):
        raise InputError(
            "Random slopes need a normal item, and at least three different times. Give "
            "random='intercept' (--random intercept), or types='normal' for a measurement."
        )
    if specification.select == "items":
        raise InputError("Every item keeps its curves. Leave out select= (--select).")
    if priors.answer_concentration is not None and priors.kind != "paper":
        raise InputError(
            "A curve's prior is on its log odds, and not on answer probabilities. Leave out "
            "answer_concentration= (--answer-concentration)."
        )
    if specification.select == "both":
        specification = replace(specification, select="predictors")
    degree = min(specification.degree, growth.distinct_times - 1)
    form = {"degree": degree} | ({} if random == "auto" else {"random": random})
    return dataset.with_growth(**form), specification
