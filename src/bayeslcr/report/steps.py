"""What the outputs say of whether the predictors helped to shape the classes."""

from dataclasses import replace

from bayeslcr.model.combinations import refusal
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.classes import has_classes
from bayeslcr.report.wording import percent
from bayeslcr.sampling.search.class_change import LEAST_MOVED, LEVEL


def step_finding(posterior: Posterior) -> str:
    """State whether the fit took one step or two, and why."""
    change, specification = posterior.class_change, posterior.specification
    if not (posterior.codebook.design.terms and has_classes(posterior)):
        return ""
    if specification.two_steps:
        how = "the classes come from the answers alone, and were then regressed on the predictors."
        if change is None:
            return how.capitalize()
        return (
            "Fitted in one step, the predictors would change the classes and move "
            f"{percent(change.moved)} of respondents. So {how}"
        )
    if change is None:
        return ""
    is_open = not refusal(posterior.codebook, replace(specification, chose_two_steps=True))
    if not change.is_material:
        was_chosen = is_open and specification.steps == "auto"
        so = ", so both were fitted in one step" * was_chosen
        return f"The predictors do not change the classes{so}."
    remedy = " To keep the answers' classes, fit with steps=2 (--steps 2)." if is_open else ""
    return (
        f"The predictors have changed the classes: {percent(change.moved)} of respondents are in "
        "another than the answers alone would give, and the likelihoods by number of classes are "
        f"not those of these classes.{remedy}"
    )


def step_methods(posterior: Posterior) -> list[str]:
    """Describe the test that compared the classes with and without the predictors."""
    if (change := posterior.class_change) is None:
        return []
    adjusted = "design-adjusted " if posterior.codebook.survey else ""
    if not change.is_material:
        verdict = "so the predictors were taken not to change the classes"
    elif posterior.specification.two_steps:
        verdict = "so the predictors would have changed the classes, and we took two steps"
    else:
        verdict = "so the predictors changed the classes"
    return [
        f"With {change.classes} classes, the profiles from a fit with the predictors raised the "
        f"{adjusted}deviance of the answers by {change.deviance:.1f} on {change.parameters:,} "
        f"degrees of freedom, and reassigned {percent(change.moved)} of respondents; our limits "
        f"were p < {LEVEL:g} together with {percent(LEAST_MOVED)}, {verdict}."
    ]
