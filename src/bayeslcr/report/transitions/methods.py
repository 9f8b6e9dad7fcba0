"""The sentences of a methods section on the waves, the transitions and their priors."""

from bayeslcr.class_count.transition_choice import LEVEL
from bayeslcr.data.panel.completions import MOST_COMPLETIONS
from bayeslcr.data.panel.notes import panel_notes
from bayeslcr.model.priors import SCALES, TRANSITION_CONCENTRATION, TRANSITION_SD
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.model_parts import transition_terms
from bayeslcr.report.naming import Shown
from bayeslcr.report.prior_methods import with_default
from bayeslcr.report.sample import imputed
from bayeslcr.report.transitions.estimates import MoveRatios
from bayeslcr.report.transitions.statements import constancy_test, has_missed_waves
from bayeslcr.report.wording import percent, probability, series


def invariance(posterior: Posterior) -> str:
    """Say what was assumed of the items' meaning over time."""
    if posterior.codebook.has_direct_waves:
        return (
            "Items were assumed to keep their meaning over time, except where a direct effect of "
            "the wave was selected."
        )
    return "Items were assumed to keep their meaning over time (measurement invariance)."


def form_methods(posterior: Posterior) -> str:
    """Say whether the transitions were constant, and how that was decided."""
    waves = posterior.codebook.waves
    if waves.intervals < 2 or posterior.specification.most_classes < 2:
        return ""
    form = "differed by interval" if waves.by_wave else "were the same in every interval"
    subject = "transitions' intercepts" if waves.design.terms else "transition probabilities"
    if not (test := constancy_test(posterior)):
        return f"The {subject} {form}, by assumption."
    return (
        f"The {subject} {form}, as a test at the {percent(LEVEL)} level "
        f"{'rejected' if waves.by_wave else 'did not reject'} constant ones {test}."
    )


def missed_waves(posterior: Posterior) -> str:
    return (
        "People who missed a wave were retained, and their answers were taken to be missing at "
        "random, given the predictors and their answers at other waves."
    ) * has_missed_waves(posterior)


def transition_methods(posterior: Posterior, shown: Shown) -> list[str]:
    """Describe the Markov chain over the waves, and its predictors."""
    codebook, terms = posterior.codebook, transition_terms(posterior)
    if not codebook.waves:
        return []
    sentences = [invariance(posterior), missed_waves(posterior)]
    if posterior.specification.most_classes > 1:
        sentences.insert(
            0,
            "Each person's classes at the waves followed a first-order Markov chain (Collins and "
            "Lanza 2010).",
        )
    sentences.append(form_methods(posterior))
    if terms:
        sentences.append(
            "The moves from each class followed a multinomial logistic regression on "
            f"{series((shown(term.name) for term in terms), 20)}, with staying as the reference "
            "and with the same slopes in every interval."
        )
    elif codebook.waves.design.terms:
        sentences.append("With one class, there were no moves to predict.")
    sentences += panel_notes(codebook)
    lacking = [
        shown(it.name)
        for it in codebook.waves.design.variables
        if it.name in imputed(posterior).index
    ]
    if terms and lacking:
        neighbours = ", and on its own nearest values before and after if it changed over time"
        sentences.append(
            f"For the moves, missing values of {series(lacking, 20)} were taken to be missing at "
            f"random, and were summed out over at most {MOST_COMPLETIONS} completions for each "
            "person. These came from regressions of each such predictor on the others"
            f"{neighbours * bool(codebook.waves.changing)}, which were estimated first and then "
            "held fixed."
        )
    return list(filter(None, sentences))


def transition_priors(posterior: Posterior) -> list[str]:
    """Describe the priors of the transitions, and the selection of their predictors."""
    specification, terms = posterior.specification, transition_terms(posterior)
    if not posterior.codebook.waves or specification.most_classes < 2:
        return []
    at_means = ", at the predictors' means," * bool(terms)
    sentences = [
        f"The probabilities of moving from each class{at_means} "
        f"had a Dirichlet prior with concentration {TRANSITION_CONCENTRATION:g}."
    ]
    if not terms:
        return sentences
    given = specification.priors.coefficient_sd
    sentences.append(
        "The log odds ratio of a move against staying had a normal prior with mean 0 and standard "
        f"deviation {with_default(TRANSITION_SD if given is None else given, TRANSITION_SD)}, per "
        "standard deviation of a numeric predictor or per step between two values or categories."
    )
    if selected := {name: p for name, p in MoveRatios(posterior).prior.items() if p < 1}:
        priors = series((f"{probability(p)} for {name}" for name, p in selected.items()), 20)
        scales = f"{', '.join(f'{scale:g}' for scale in SCALES[:-1])} or {SCALES[-1]:g}"
        weighed = f", weighed under a prior standard deviation of {scales}" * (given is None)
        sentences.append(
            "The odds ratios of the moves are from the model with every term. Each term's "
            "probability of inclusion was found afterwards, from a normal approximation to the "
            f"likelihood of the slopes{weighed}. Its prior probability was {priors}."
        )
    return sentences
