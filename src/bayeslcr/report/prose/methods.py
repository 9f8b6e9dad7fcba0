"""A manuscript's Methods, of about 300 words. The supplement has the whole of `report.methods`."""

from bayeslcr.data.covariance import COVARIANCES, NORMAL_TYPE
from bayeslcr.data.item_types import type_name
from bayeslcr.data.panel.notes import panel_notes
from bayeslcr.data.text import counted
from bayeslcr.report.choice import criteria
from bayeslcr.report.classes import has_classes
from bayeslcr.report.evidence import FACTOR
from bayeslcr.report.model_parts import (
    at_first_wave,
    items_by_type,
    model_name,
    regression_terms,
    selects_items,
    transition_terms,
)
from bayeslcr.report.multilevel import statements as multilevel
from bayeslcr.report.outcomes import outcome_methods
from bayeslcr.report.prose.accuracy import accuracy_methods, study_methods
from bayeslcr.report.prose.number import classes_in_words
from bayeslcr.report.prose.paper import Paper, some
from bayeslcr.report.sample import imputed
from bayeslcr.report.trajectories import statements as growth
from bayeslcr.report.transitions.methods import form_methods, invariance, missed_waves
from bayeslcr.report.wording import in_words, joined, series

_CAPITALS = {"poisson": "Poisson"}


def short_methods(paper: Paper) -> list[str]:
    view = paper.view
    tables = view.attachments.tables
    scoring = [tables[name].methods for name in tables if name.startswith("cshq")]
    paragraphs = (
        joined(*study_methods(paper)),
        joined(*scoring, *_model(paper), *_number(paper)),
        joined(*accuracy_methods(paper)),
        joined(*_predictors(paper), outcome_methods(view, paper.shown)),
        joined(*_estimation(paper)),
    )
    return list(filter(None, paragraphs))


def _model(paper: Paper) -> list[str]:
    codebook, dependence = paper.view.codebook, paper.view.codebook.dependence
    kinds = items_by_type(paper.view).items()
    items = series(
        counted(len(names), f"{_CAPITALS.get(kind, type_name(kind))} item") for kind, names in kinds
    )
    if codebook.growth:
        return _trajectory_model(paper, items)
    common = " with one loading (Qu, Tan and Kutner 1996)" * dependence.has_common_loading
    stable = " that was stable over time (a random intercept; Muthén and Asparouhov 2022)"
    terms = {
        "correlations among the normal items": codebook.correlated,
        f"a continuous trait{common}{stable * bool(codebook.waves)}": dependence.trait,
        "associations in specified pairs": dependence.pairs,
        f"direct effects of {paper.shown(str(dependence.direct))}": dependence.direct,
        "a share of random answering": dependence.outliers,
    }
    apart = series(name for name, is_used in terms.items() if is_used)
    name = "latent class model to" if codebook.coded else "latent profile analysis of"
    if codebook.waves:
        name = "latent transition model (Collins and Lanza 2010) to"
        items += f" at {in_words(len(codebook.waves.names))} waves"
    sentences = [
        f"We fitted a Bayesian {name} {items}, assuming independence within "
        f"classes{apart and f' apart from {apart}'}."
    ]
    if NORMAL_TYPE in dict(kinds) and len(paper.view.classes) > 1:
        chosen = ", as chosen by BIC" * bool(paper.labels("structures"))
        description = COVARIANCES[codebook.covariance].description
        sentences.append(f"The normal items had {description}{chosen}.")
    if not (paper.view.missing["share"] == 0).all():
        sentences.append(
            "Incomplete responses were retained, assuming data were missing at random."
        )
    if codebook.waves:
        view = paper.view
        markov = "A person's class depended on the earlier ones only through the last."
        sentences += [markov * has_classes(view), invariance(view), missed_waves(view)]
        sentences.append(form_methods(view))
    sentences += multilevel.model_methods(paper.view, paper.shown)
    if known := codebook.known:
        column = paper.shown(str(known.column))
        sentences.append(f"Where {column} gave a respondent's class, it was taken as certain.")
    return sentences


def _trajectory_model(paper: Paper, items: str) -> list[str]:
    view = paper.view
    source = " (Muthén and Shedden 1999)" * (model_name(view) == "growth mixture")
    sentences = [
        f"We fitted a Bayesian {model_name(view)} model{source} to {items}, and report it by the "
        "GRoLTS checklist (van de Schoot et al. 2017).",
        growth.time_metric(view, paper.shown),
        growth.within_classes(view),
        growth.DROPOUT,
    ]
    if known := view.codebook.known:
        column = paper.shown(str(known.column))
        sentences.append(f"Where {column} gave a respondent's class, it was taken as certain.")
    return sentences


def _number(paper: Paper) -> list[str]:
    view, sentences = paper.view, []
    specification = view.specification
    if paper.labels("comparison") and (table := criteria(view)[0])["bic"].notna().any():
        test = ", and by the bootstrap likelihood-ratio test (McLachlan 1987)"
        design = ", all adjusted for the design (Lumley and Scott 2015)"
        sentences.append(
            "Maximum-likelihood fits with increasing numbers of classes, each from many starts, "
            "were compared by Akaike's information criterion (AIC; Akaike 1974), the Bayesian "
            "information criterion (BIC; Schwarz 1978) and its sample-size adjusted form (aBIC; "
            f"Sclove 1987){design * bool(view.codebook.survey)}{test * ('bootstrap_p' in table)}."
        )
    if specification.chosen and view.choice and not view.choice.route.account:
        sentences.append(
            "As a rule, a class was added if its gain in penalised log-likelihood exceeded its "
            f"standard error and {100 * specification.min_gain:g}% of the earlier gains."
        )
        if view.choice.covariances and view.choice.covariances.shapes:
            sentences.append(
                "The gains were of items transformed towards normality, as their shapes can pass "
                "for classes (Bauer and Curran 2003)."
            )
    elif not specification.fixed:
        prior = ", under a Dirichlet process prior" * (specification.classes == "dp")
        sentences.append(f"The number of classes was estimated with the other parameters{prior}.")
    else:
        sentences.append(f"The reported model had {classes_in_words(len(view.classes))}.")
    return [*sentences, growth.effects_rule(view)]


def _predictors(paper: Paper) -> list[str]:
    view, sentences = paper.view, []
    if terms := regression_terms(view):
        how = "jointly with the classes"
        if view.specification.two_steps:
            how = "in a second step (Bakk and Kuha 2018)"
        sentences.append(
            f"Class membership{at_first_wave(view)} was related to "
            f"{some((paper.shown(t.name) for t in terms), 8)} by multinomial logistic regression, "
            f"estimated {how}."
        )
    if moving := transition_terms(view):
        sentences.append(
            f"The moves from each class were related to "
            f"{some((paper.shown(t.name) for t in moving), 8)} by multinomial logistic regression, "
            "with staying as the reference."
        )
    terms += moving
    sentences.append(growth.changing_predictors(view, paper.shown, "were") * bool(terms))
    sentences += panel_notes(view.codebook)
    if terms and len(imputed(view)):
        sentences.append("Missing predictors were imputed within the model.")
    selected = ["item"] * selects_items(view)
    selected += ["predictor"] * bool(terms and view.specification.selects_predictors)
    if selected:
        sentences.append(
            f"Bayesian variable selection gave each {series(selected)} a posterior inclusion "
            f"probability; a Bayes factor of {FACTOR} either way counted as evidence."
        )
    return sentences


def _estimation(paper: Paper) -> list[str]:
    view, design = paper.view, paper.view.codebook.survey
    chains = view.specification.chains
    sentences = [
        f"We sampled the posterior by Markov chain Monte Carlo in bayeslcr "
        f"{view.provenance.versions['bayeslcr']}, with {in_words(chains)} chain{'s' * (chains > 1)}"
        ", and judged convergence by R-hat and effective sample size (Vehtari et al. 2021)."
    ]
    intervals = "credible intervals (CrI)"
    if design:
        parts = ["sampling weights (Savitsky and Toth 2016)"] * bool(design.weights)
        parts += ["stratification"] * bool(design.strata) + ["clustering"] * bool(design.clusters)
        intervals = f"confidence intervals (CI) that allow for {series(parts)}"
    sentences.append(f"We report posterior means with 95% {intervals}.")
    assessed = []
    if view.respondents is not None:
        assessed += ["classification by relative entropy"] * has_classes(view)
        if view.checks.has_any:
            assessed.append("fit by posterior predictive checks (Gelman, Meng and Stern 1996)")
    if view.continuum.finding:
        rival = "one population" if view.codebook.growth else "a continuum"
        assessed.append(f"whether {rival} would do as well")
    if assessed:
        sentences.append(f"We assessed {series(assessed)}.")
    return [
        *sentences,
        growth.form_methods(view),
        "The Supplement gives the priors and further details.",
    ]
