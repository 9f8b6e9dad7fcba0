"""The findings and the methods of a study of trajectories, in plain words."""

from bayeslcr.data.covariance import COVARIANCES
from bayeslcr.data.growth import DEGREES
from bayeslcr.data.text import counted
from bayeslcr.model.curves.design import (
    CORRELATION_SD,
    DISPERSION_SCALE,
    PRIOR_SDS,
    SLOPE_SCALE,
    scale_of,
)
from bayeslcr.posterior.analysis.trajectory_checks import form_findings, form_table, growth_choice
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.trajectories import design_of
from bayeslcr.report.naming import Naming, Shown
from bayeslcr.report.trajectories.estimates import effects_in_words, time_text
from bayeslcr.report.wording import joined, number, series

_MODELLED = {
    "normal": "mean",
    "censored": "mean before censoring",
    "poisson": "log mean",
    "negative_binomial": "log mean",
    "ordinal": "adjacent-category log odds",
    "categorical": "log odds of each answer against the first",
}
DROPOUT = (
    "Everyone with any answer contributed all their visits, assuming that a missed visit depended "
    "only on what had been observed (missing at random)."
)


def visits_finding(view: Posterior, shown: Shown) -> str:
    """State the number of visits and their times, and the form of the model."""
    if not (growth := view.codebook.growth):
        return ""
    source, (first, last) = view.provenance, (time_text(growth, it) for it in growth.span)
    visits = source.occasions or 0
    return joined(
        f"They have {counted(visits, 'visit')}, or {number(visits / source.respondents, 1)} each, "
        f"with {shown(str(growth.column))} {'' if growth.schedule else 'mostly '}from {first} to "
        f"{last}. The curves are {DEGREES[growth.degree]}, with {effects_in_words(view)}"
        f"{', as the data favour' * chose_effects(view)}.",
        changing_predictors(view, shown, "are"),
    )


def chose_effects(view: Posterior) -> bool:
    return bool((choice := growth_choice(view)) and len(choice.numbers) > 1)


def effects_rule(view: Posterior) -> str:
    """Say how the random effects were chosen, if they were."""
    if not view.specification.chosen:
        return "The random effects were chosen by AIC." * chose_effects(view)
    return chose_effects(view) * (
        "Each kind of random effects had its own number of classes. BIC chose among those numbers, "
        "and AIC among the kinds that gave it."
    )


def changing_predictors(view: Posterior, shown: Shown, verb: str) -> str:
    names = series(map(shown, view.codebook.growth.changing))
    return names and f"Predictors that changed over time ({names}) {verb} taken at the first visit."


def failed_checks(view: Posterior, _: Shown) -> str:
    """State the checks of the model's form that failed, with their remedies."""
    flagged = form_table(view)["flagged"]
    return joined(*(form_findings(view)[name] for name in flagged.index[flagged]))


def time_metric(view: Posterior, shown: Shown) -> str:
    growth = view.codebook.growth
    column = shown(str(growth.column))
    metric = (
        f"the calendar date in {column}, counted in years"
        if growth.date_format
        else f"given by the variable {column}"
    )
    form = DEGREES[growth.degree]
    return f"Time was {metric}, at each person's own visits, and each curve was {form} in it."


def within_classes(view: Posterior) -> str:
    """Describe the variation between a class's people."""
    design, is_shared = design_of(view.codebook), COVARIANCES[view.codebook.covariance].is_shared
    has_classes, sentences = view.specification.most_classes > 1, []
    if design.effects_each:
        slopes = " (slopes only for the normal items)" * (
            design.effects_each > 1 and bool(design.others)
        )
        shared = ", whose covariances were the same in every class" * has_classes
        sentences.append(f"People had correlated normal {effects_in_words(view)}{slopes}{shared}.")
        if design.effects_each == 1 == len(design.items):
            sentences = [
                "People had normal random "
                f"intercepts{', with the same variance in every class' * has_classes}."
            ]
    else:
        sentences.append("There were no random effects (Nagin 2005).")
    if any(scale_of(item) == "measurement" for item in design.items):
        by_class = (
            ", and equal in all classes" if is_shared else ", and differed by class"
        ) * has_classes
        sentences.append(f"Residual variances were constant over time{by_class}.")
    return joined(*sentences)


def curve_methods(view: Posterior, shown: Naming) -> list[str]:
    """Describe the model in full, for the detailed methods."""
    design = design_of(view.codebook)
    by_type: dict[str, list[str]] = {}
    for item in design.items:
        by_type.setdefault(item.type, []).append(shown(item.name))
    sentences = [time_metric(view, shown)]
    sentences += [
        f"For {series(names, 12)} ({kind.replace('_', ' ')}), the curve gave the {_MODELLED[kind]}."
        for kind, names in by_type.items()
    ]
    sentences += [
        within_classes(view),
        "Visits were independent given the class and any random effects.",
    ]
    if design.effects_each and design.others:
        factor = " One common factor correlated them with the other items' effects." * (
            len(design.items) > 1
        )
        sentences.append(
            f"The intercepts of items that are not normal were summed over {design.growth.nodes} "
            f"evenly spaced nodes.{factor}"
        )
    return [*sentences, DROPOUT, *filter(None, [changing_predictors(view, shown, "were")])]


def choice_methods(view: Posterior) -> list[str]:
    """Describe how the random effects were chosen, and the tests of the model's form."""
    if not view.codebook.growth:
        return []
    sentences = [
        "Each maximum was sought by the BFGS method from 8 to 96 random starts, with up to two "
        "more rounds if fewer than three reached it, and from splits of the model with one class "
        "fewer. A run stopped after 900 iterations, or when three in a row gained almost nothing."
    ]
    if chose_effects(view):
        sentences.append(effects_rule(view))
    if view.specification.chosen:
        sentences.append(
            "If autoregressive or correlated residuals lowered BIC in a normal model of the items' "
            "scores, the number of classes was at most the one that the gains gave in that model."
        )
    return sentences


def form_methods(view: Posterior) -> str:
    tested = {"shape": "curves of one degree more", "variances": "residual variances by class"}
    names = series(tested[name] for name in form_table(view).index)
    return names and f"We tested the model against {names} by the likelihood ratio."


def curve_priors(view: Posterior) -> list[str]:
    design, sentences = design_of(view.codebook), list[str]()
    scales = {
        "measurement": "a standardised measurement",
        "count": "a count's log mean, about the log of its overall mean",
        "answer": "an answer's log odds",
    }
    for scale in dict.fromkeys(map(scale_of, design.items)):
        level, slope, higher, intercept = PRIOR_SDS[scale]
        random = f" The scale for its random intercept was {intercept:g}." * bool(
            design.effects_each
        )
        sentences.append(
            f"For {scales[scale]}, the coefficients of Legendre polynomials in standardised time "
            f"had normal priors with standard deviations {level:g} (level), {slope:g} (slope) and "
            f"{higher:g} (any others).{random}"
        )
    if design.effects_each:
        slopes = f", and {SLOPE_SCALE:g} for a slope" * (design.effects_each > 1)
        sentences.append(
            "The entries of the Cholesky factor of the random effects' covariance had normal "
            f"priors (half-normal on the diagonal) with those scales{slopes}."
        )
    if any(places.dispersion >= 0 for places in design.places):
        sentences.append(
            "A residual standard deviation, or a count's inverse root size, had a half-normal "
            f"prior with scale {DISPERSION_SCALE:g}."
        )
    if any(places.steps >= 0 for places in design.places):
        sentences.append(
            "An ordinal item's inner intercepts were normal, with its number of answers as their "
            "standard deviation."
        )
    if any(places.correlation >= 0 for places in design.places):
        sentences.append(
            "A correlation with the common factor was 0.97 tanh(r), with r normal with standard "
            f"deviation {CORRELATION_SD:g}."
        )
    return sentences
