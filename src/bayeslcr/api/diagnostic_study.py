"""The defaults and the checks of a study of diagnostic accuracy."""

from dataclasses import replace

from bayeslcr.data.dataset import Dataset
from bayeslcr.errors import InputError
from bayeslcr.model.specification import Specification
from bayeslcr.sampling.search.identification import identify


def settled_for_tests(
    dataset: Dataset, specification: Specification
) -> tuple[Dataset, Specification]:
    """Apply the defaults that suit diagnostic tests, if the model is one for them.

    The prevalence, and any accuracy without a prior, is uniform. The learned prior would draw a
    test's two classes towards one centre, and so lower its accuracy wherever the data are weak. A
    common loading on items with two answers is a model for tests, even if they are not declared so.
    """
    codebook, priors = dataset.codebook, specification.priors
    is_binary = all(len(item.answers) == 2 for item in codebook.items)
    is_for_tests = codebook.tests or (is_binary and codebook.dependence.has_common_loading)
    if is_for_tests and priors.answer_concentration is None:
        specification = replace(specification, priors=replace(priors, answer_concentration=1.0))
    return _as_study(dataset, specification) if codebook.tests else (dataset, specification)


def _as_study(dataset: Dataset, specification: Specification) -> tuple[Dataset, Specification]:
    """Settle on two classes, one step and no selection, and refuse an unidentified model."""
    priors, named = specification.priors, len(dataset.codebook.known.names)
    if specification.classes not in ("auto", 2) or named > 2:
        found = f"known= (--known) names {named}" if named > 2 else "classes= (--classes) differs"
        raise InputError(
            "A study of the accuracy of tests has two classes, with and without the condition, but "
            f"{found}. Change that, or leave out positive= (--positive) and any priors on tests."
        )
    if priors.on_tests and priors.answer_concentration != 1:
        raise InputError(
            "With priors on tests, every other sensitivity and specificity has a uniform prior. "
            "Leave out answer_concentration= (--answer-concentration), and give each its own."
        )
    specification = replace(
        specification,
        classes=2,
        select="none" if specification.select == Specification.select else specification.select,
        steps=1 if specification.steps == "auto" else specification.steps,
    )
    tests = replace(dataset.codebook.tests, identification=identify(dataset, specification))
    return replace(dataset, codebook=replace(dataset.codebook, tests=tests)), specification
