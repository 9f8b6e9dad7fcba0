"""The findings, the cautions and the methods of a study of tests, in sentences."""

from collections.abc import Iterator

from bayeslcr.posterior.accuracy import PREVALENCE
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.accuracy.estimates import estimate, given_priors, has_accuracy
from bayeslcr.report.classes import has_classes
from bayeslcr.report.naming import Shown
from bayeslcr.report.wording import series, share_text

_PLAUSIBLE = 0.99  # the central interval of a prior, outside which its posterior conflicts with it


def headline(view: Posterior, _: Shown) -> str:
    """State the prevalence, or why a study of tests has no estimates to show."""
    if has_accuracy(view):
        mean, span = share_text(estimate(view, PREVALENCE), 1)
        return f"The prevalence of the condition is {mean} (95% interval {span})."
    if not view.codebook.tests:
        return ""
    if has_classes(view):
        return "The accuracy of the tests is not shown, as a class is too small to describe."
    return "The accuracy of the tests is not shown, as their results do not point to two classes."


def cautions(view: Posterior, shown: Shown) -> list[str]:
    """Say what the estimates rest on besides the data, and where they may be wrong."""
    return list(_cautions(view, shown)) if has_accuracy(view) else []


def _cautions(view: Posterior, shown: Shown) -> Iterator[str]:
    found = view.codebook.tests.identification
    if found.by_data < found.parameters:
        yield (
            f"The data alone determine only {found.by_data} of the model's {found.parameters} "
            "parameters, so the estimates rest on the priors, however large the sample."
        )
    if found.needs_populations:
        ratios = view.odds_ratios
        yield (
            "The estimates depend on the prevalence differing between populations, and on each "
            "test being equally accurate in all of them."
        )
        if not ((ratios["lower"] > 1) | (ratios["upper"] < 1)).any():
            yield "No difference in prevalence is clear, so the estimates owe much to the priors."
    names = [item.name for item in view.codebook.items]
    # Two tests, or three in one population, leave no degree of freedom for their dependence.
    if 1 < len(names) <= 3 - bool(view.codebook.design.terms) and not view.codebook.known:
        yield "With so few tests, no check can show that their errors are independent."
    youden = (view.estimates("sensitivity") + view.estimates("specificity"))["mean"].to_numpy() - 1
    if backwards := [shown(name) for name, index in zip(names, youden, strict=True) if index < 0]:
        yield (
            f"The result taken as positive for {series(backwards)} is commoner without the "
            "condition than with it. Check it in positive= (--positive)."
        )
    conflicts = []
    for prior in given_priors(view):
        lower, upper = prior.interval(_PLAUSIBLE)
        if not lower <= estimate(view, prior.measure, prior.test)["mean"] <= upper:
            conflicts.append(f"the {prior.measure} of {shown(prior.test)}")
    if conflicts:
        yield f"The data conflict with the prior on {series(conflicts)}."


def model_methods(view: Posterior, shown: Shown) -> list[str]:
    """Say how the classes and the results were read as a condition and its tests."""
    codebook, tests = view.codebook, view.codebook.tests
    if not tests:
        return []
    by_result: dict[str, list[str]] = {}
    for item, answer in zip(codebook.items, tests.positive, strict=True):
        by_result.setdefault(item.answers[answer], []).append(shown(item.name))
    results = series(
        (
            f"“{result}” for {'every test' if len(by_result) == 1 else series(names, 20)}"
            for result, names in by_result.items()
        ),
        len(by_result),
    )
    sentences = [
        f"The items were tests for one condition, and the positive result was {results}.",
        "The class with more positive results was taken to have the condition. A test's "
        "sensitivity was its probability of a positive result in that class, and its specificity "
        "that of a negative result in the other"
        f"{', both averaged over the trait' * codebook.dependence.trait}.",
    ]
    if codebook.design.terms:
        sentences.append(
            "The prevalence could differ with the predictors, but the accuracy could not (Hui and "
            "Walter 1980)."
        )
    return sentences


def prior_sentence(view: Posterior) -> str:
    """Describe the priors on the accuracy, without a full stop. It is empty if all are alike."""
    if not (priors := given_priors(view)):
        return ""
    listed = (f"{each.distribution} for the {each.measure} of {each.test}" for each in priors)
    others = " The other sensitivities and specificities had uniform priors."
    return (
        f"The priors on accuracy (Joseph, Gyorkos and Coupal 1995) were {series(listed, 100)}."
        f"{others * (len(priors) < 2 * len(view.codebook.items))} They were truncated to where the "
        "class with the condition had more positive results"
    )
