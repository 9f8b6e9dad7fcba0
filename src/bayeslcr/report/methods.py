"""A methods paragraph, written from the settings that a fit really had."""

from bayeslcr.data.columns.piles import LIMIT_RULE
from bayeslcr.data.item_types import DEFAULT_TYPE, ITEM_TYPES, type_name
from bayeslcr.data.text import counted
from bayeslcr.families import FAMILIES
from bayeslcr.posterior.analysis.analysis import Analysis
from bayeslcr.posterior.analysis.shapes import has_shape
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.accuracy.statements import model_methods
from bayeslcr.report.covariance import covariance_methods
from bayeslcr.report.local_dependence import continuum_methods, dependence_methods
from bayeslcr.report.model_parts import at_first_wave, items_by_type, model_name, regression_terms
from bayeslcr.report.multilevel import statements as multilevel
from bayeslcr.report.naming import Naming
from bayeslcr.report.outcomes import outcome_methods
from bayeslcr.report.prior_methods import prior_methods
from bayeslcr.report.sample import input_rows, sample_methods
from bayeslcr.report.sampling_methods import run_methods, sampler_methods
from bayeslcr.report.steps import step_methods
from bayeslcr.report.trajectories.statements import choice_methods, curve_methods, form_methods
from bayeslcr.report.transitions.methods import transition_methods, transition_priors
from bayeslcr.report.transitions.tables import CHECK_NAMES
from bayeslcr.report.wording import series

_WHY = {
    "misfit": "the gains showed misfit",
    "unsettled": "its chains did not converge",
    "too large": "there were too many respondents to sample it",
    "unavailable": "it cannot be sampled for this model",
}


def methods(posterior: Analysis) -> str:
    return " ".join(paragraphs(posterior, Naming(posterior)))


def paragraphs(posterior: Analysis, shown: Naming) -> list[str]:
    """Return paragraphs on the model, the number of classes, priors, sampling and summaries."""
    parts = (
        _model(posterior, shown),
        _count(posterior) + choice_methods(posterior),
        prior_methods(posterior) + transition_priors(posterior),
        sampler_methods(posterior) + run_methods(posterior),
        _summaries(posterior) + _checks_and_outcomes(posterior, shown),
    )
    return [" ".join(sentences) for sentences in parts if sentences]


def _model(posterior: Posterior, shown: Naming) -> list[str]:
    source = posterior.provenance
    codebook = posterior.codebook
    specification = posterior.specification
    terms = regression_terms(posterior)
    classes = specification.chosen or specification.classes
    count = {
        "auto": "an unknown number of classes",
        "dp": "a Dirichlet process prior",
        1: "one class",
    }
    waves = codebook.waves
    kind = "regression" if terms and not codebook.is_longitudinal else "model"
    sentences = [
        f"We fitted a Bayesian {model_name(posterior)} {kind} with "
        f"{count.get(classes, f'{classes} classes')} to the answers of "
        f"{counted(source.respondents, 'respondent')} to {counted(len(codebook.items), 'item')}"
        f"{f' at {len(waves.names)} waves' * bool(waves)}, using bayeslcr "
        f"{source.versions['bayeslcr']}.",
        *(curve_methods(posterior, shown) if codebook.growth else _item_models(posterior)),
        *covariance_methods(posterior),
        *dependence_methods(posterior),
        *model_methods(posterior, shown),
        *transition_methods(posterior, shown),
        *multilevel.model_methods(posterior, shown),
    ]
    if known := codebook.known:
        sentences.append(
            f"Where {shown(str(known.column))} gave a respondent's class "
            f"({series(map(shown, known.names), 12)}), it was taken as certain. Whether it was "
            "given was taken to depend on nothing but the answers and any predictors."
        )
    if terms:
        how = "estimated together with the classes"
        if specification.two_steps:
            how = (
                "estimated in a second step: the classes came from the answers alone, and the "
                "coefficients were drawn given each draw of them (Bakk and Kuha 2018)"
            )
        sentences.append(
            f"Class membership{at_first_wave(posterior)} followed a multinomial logistic "
            f"regression on {series((shown(term.name) for term in terms), 20)}, {how}."
        )
        sentences += step_methods(posterior)
    elif codebook.design.terms and not codebook.dependence.direct:
        sentences.append("With one class, the predictors had nothing to predict.")
    sentences += sample_methods(posterior, shown)
    if not (codebook.samples_indicators or specification.selects_items):
        sentences.append("All items were kept in the model.")
    if excluded := source.rows - source.rows_used:
        sentences.append(f"We excluded {excluded:,} of {input_rows(posterior)}.")
    return sentences


def _item_models(posterior: Posterior) -> list[str]:
    by_type = items_by_type(posterior)
    rest = "independent within a class, and missing answers were taken to be missing at random."
    if not posterior.codebook.is_locally_independent:
        rest = rest.replace("a class,", "a class but for what follows,")
    if by_type.keys() == {DEFAULT_TYPE}:
        return [f"Items were {DEFAULT_TYPE} and {rest}"]
    sentences = [f"Items were {rest}"]
    for kind, names in by_type.items():
        if len(names) == 1:
            subject = f"The item {names[0]}"
        elif len(by_type) == 1:
            subject = "Each item"
        else:
            subject = f"Each of {len(names):,} items ({series(names, 12)})"
        sentences.append(f"{subject} had {FAMILIES[kind].description}.")
        if ITEM_TYPES[kind].has_limits:
            sentences.append(LIMIT_RULE)
    return sentences


def _count(posterior: Posterior) -> list[str]:
    """Describe any steps before this fit, and how its number of classes was reached."""
    sentences = posterior.attachments.methods()
    if posterior.choice is None or (route := posterior.choice.route).kind == "given":
        return sentences
    if route.account:
        return [*sentences, route.account]
    trait = ", counting the trait's" if posterior.codebook.dependence.trait else ""
    trait += ", counting the correlations'" * bool(posterior.codebook.correlated)
    if posterior.codebook.growth:
        return [
            *sentences,
            "We added classes to maximum-likelihood fits of the answers while each one's gain (the "
            "rise in log likelihood, less the parameters added) passed its standard error and "
            f"{100 * posterior.specification.min_gain:g}% of the earlier gains, counting the "
            "random effects', and kept up to two more if their gains passed two standard errors "
            f"and then ended. We took the {route.classes} that resulted as known.",
        ]
    sentences += [
        "We added classes to maximum-likelihood fits of the answers while each one's gain (the "
        "rise in log likelihood, less the parameters added and any part due to one pair of items) "
        f"passed its standard error and {100 * posterior.specification.min_gain:g}% of the earlier "
        f"gains{trait}, and kept up to two more if their gains passed two standard errors and then "
        "ended.",
        "Further gains that tail off, or are due to pairs, are a sign of misfit, under which the "
        "posterior number of classes grows with the sample (Cai, Campbell and Broderick 2021).",
    ]
    if route.kind == "exact":
        return [*sentences, "There was no such sign, so we sampled the number from its posterior."]
    if route.by_gains not in (None, route.classes):
        return [*sentences, f"They gave {route.by_gains}; the known classes left {route.classes}."]
    why = _WHY[route.reason or "unsettled"]
    kinds = [kind for kind in items_by_type(posterior) if not FAMILIES[kind].collapses]
    if route.reason == "unavailable" and kinds:
        why = f"the software cannot sample it with {series(map(type_name, kinds))} items"
    elif route.reason == "unavailable" and posterior.codebook.waves:
        why = "the software cannot sample it in a panel study"
    elif route.reason == "unavailable" and posterior.codebook.survey:
        why = "it makes no allowance for a survey's design"
    return [
        *sentences,
        f"We did not use that posterior, as {why}, and took the {route.classes} that the gains "
        "gave as known.",
    ]


def _checks_and_outcomes(posterior: Analysis, shown: Naming) -> list[str]:
    if posterior.respondents is None:
        return []
    codebook = posterior.codebook
    subjects = ["of item pairs"] if len(posterior.checks.pairs) else []
    if kinds := dict.fromkeys(type_name(it.type) for it in codebook.items if has_shape(it)):
        subjects.append(f"of each {' or '.join(kinds)} item's distribution within the classes")
    if len(posterior.checks.direct):
        subjects.append("of the predictors' direct effects on items")
    if posterior.checks.has_total:
        subjects.append("of the total score")
    sentences = [f"Fit was assessed by posterior predictive checks {series(subjects)}."]
    if codebook.waves:
        made = posterior.checks.waves.index.unique("check")
        subjects = [CHECK_NAMES[check][0].lower() + CHECK_NAMES[check][1:] for check in made]
        sentences.append(f"Those pooled the waves, and we also checked for {series(subjects)}.")
    sentences *= posterior.checks.has_any
    sentences += filter(None, [form_methods(posterior)])
    sentences += continuum_methods(posterior)
    return [*sentences, *filter(None, [outcome_methods(posterior, shown)])]


def _summaries(posterior: Posterior) -> list[str]:
    specification = posterior.specification
    count = len(posterior.classes)
    sentences = []
    if posterior.lacks_evidence:
        return ["We found too little evidence of classes to describe any."]
    if not specification.fixed:
        sentences.append(
            f"Results by class use the {counted(len(posterior.draws), 'draw')} with {count} "
            f"occupied {'classes' if count > 1 else 'class'}."
        )
    if count > len(posterior.given_names) + 1:
        ordered = "" if posterior.order else " and ordered by size"
        which = "The other classes" if posterior.codebook.known else "Classes"
        sentences.append(f"{which} were relabelled by Stephens' (2000) method{ordered}.")
    if count > 1 and posterior.codebook.waves:
        sentences.append(
            "The shares at each wave and the transitions were averaged over everyone's predictors, "
            "and a class's overall share was averaged over the waves."
            if posterior.codebook.terms
            else "A class's overall share was averaged over the waves."
        )
    if count > 1 and not posterior.draws.terms.all():
        sentences.append(_adjustment(posterior))
    kind = "design-based" if posterior.codebook.survey else "highest-density"
    sentences.append(f"Estimates are posterior means with 95% {kind} intervals.")
    if count > 1 and posterior.codebook.terms:
        sentences.append("Odds ratios are the exponentials of those for the log odds.")
    return sentences


def _adjustment(posterior: Posterior) -> str:
    if not len(posterior.adjusted):
        return "A coefficient is summarised over the draws that include it."
    if posterior.codebook.survey:
        return "Odds ratios and effects are from the model with every predictor."
    if posterior.adjustment is None:
        return f"Coefficients are from the {len(posterior.adjusted):,} draws that had every term."
    parameters = "the answer probabilities"
    if posterior.codebook.measured or posterior.codebook.growth:
        parameters = "the items' parameters"
    return (
        "Odds ratios and effects are adjusted for every predictor: for each of "
        f"{len(posterior.adjusted):,} draws of {parameters}, the coefficients were "
        "drawn again with all terms in the model (a cut posterior; Plummer 2015)."
    )
