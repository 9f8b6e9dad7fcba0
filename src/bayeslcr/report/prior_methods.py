"""The sentences of a methods section on the priors."""

from collections.abc import Mapping
from typing import Any

from bayeslcr.data.item_types import DEFAULT_TYPE
from bayeslcr.data.predictors.design import Term
from bayeslcr.families import FAMILIES
from bayeslcr.kernels.learned_prior import LEAST_CONCENTRATION, LEAST_PRECISION, MOST_PRECISION
from bayeslcr.model.item_prior import learned_items
from bayeslcr.model.priors import PAPER_SD, SCALES, Priors
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.accuracy.statements import prior_sentence
from bayeslcr.report.model_parts import (
    at_first_wave,
    items_by_type,
    kept_effects,
    regression_terms,
    selects_items,
)
from bayeslcr.report.multilevel.statements import group_priors
from bayeslcr.report.trajectories.statements import curve_priors
from bayeslcr.report.wording import probability, series


def _setting(value: Any) -> str:
    if isinstance(value, Mapping):
        return series(f"{_setting(setting)} for {name}" for name, setting in value.items())
    return ", ".join(f"{number:g}" for number in (value if isinstance(value, tuple) else [value]))


def with_default(value: Any, default: float) -> str:
    """Format a setting that may be given by name, for only some items or terms."""
    if not isinstance(value, Mapping):
        return _setting(value)
    return f"{default:g} (but {_setting(value)})" if value else f"{default:g}"


def mixes_scales(priors: Priors, terms: tuple[Term, ...]) -> bool:
    """Return whether any term's prior standard deviation was itself sampled."""
    given = priors.coefficient_sd
    if priors.kind == "paper" or isinstance(given, float):
        return False
    return any(term.name not in (given or {}) for term in terms)


def _coefficient_sd(priors: Priors, terms: tuple[Term, ...]) -> str:
    given = priors.coefficient_sd
    if priors.kind == "paper":
        return with_default(PAPER_SD if given is None else given, PAPER_SD)
    if not mixes_scales(priors, terms):
        return _setting(given)
    scales = ", ".join(f"{scale:g}" for scale in SCALES[:-1]) + f" or {SCALES[-1]:g}"
    exceptions = f", but {_setting(given)}" if given else ""
    return f"{scales} (equally likely, and one for each term{exceptions})"


def learns_prior(posterior: Posterior) -> bool:
    return bool(learned_items(posterior.codebook, posterior.specification.priors).any())


def _answer_priors(posterior: Posterior) -> str:
    """Describe the Dirichlet priors of the answer probabilities, without a full stop."""
    given, kinds = posterior.specification.priors.answer_concentration, items_by_type(posterior)
    if on_tests := prior_sentence(posterior):
        return on_tests
    if not learns_prior(posterior):
        concentration = with_default(given, 1) if given is not None else "1"
        return f"Answer probabilities had Dirichlet priors with concentration {concentration}"
    sharing = "the items shared"
    if posterior.specification.selects_items:
        sharing = "the included items shared (the excluded had their own)"
    text = (
        "The probabilities of a categorical item's K answers had a hierarchical prior: in each "
        f"class they were Dirichlet({LEAST_CONCENTRATION:g} + cKm), with a uniform centre m for "
        f"each item and a precision c, log-uniform from {LEAST_PRECISION:g} to {MOST_PRECISION:g}, "
        f"that {sharing}"
    )
    has_others = len(kinds[DEFAULT_TYPE]) < len(posterior.codebook.coded)
    return f"{text}; other answer probabilities had a uniform prior" if has_others else text


def _item_selection(posterior: Posterior) -> str:
    priors = posterior.specification.priors
    categorical = len(items_by_type(posterior).get(DEFAULT_TYPE, []))
    rate, sparse = f"{priors.item_rate:g}", priors.sparse_inclusion(categorical)
    if sparse < 0.5:
        which = "" if categorical == len(posterior.codebook.items) else " for the categorical items"
        rate += f" (or, at even odds, {sparse:.2g}{which})"
    excluded = "one distribution for everyone"
    if posterior.codebook.dependence:
        excluded = "the same class-specific parameters in every class"
    if kept := kept_effects(posterior):
        excluded += f", but kept its {kept}"
    return (
        f"Each item differed between classes with prior probability {rate}, and otherwise had "
        f"{excluded}."
    )


def prior_methods(posterior: Posterior) -> list[str]:
    specification = posterior.specification
    terms = regression_terms(posterior)
    priors = specification.priors
    paper = priors.kind == "paper" and bool(terms)
    sentences = [f"{_answer_priors(posterior)}."] if posterior.codebook.coded else []
    descriptions = [FAMILIES[kind].prior_description for kind in items_by_type(posterior)]
    if posterior.codebook.growth:
        sentences, descriptions = [], curve_priors(posterior)
    descriptions += group_priors(posterior)
    if specification.classes != "dp" and specification.most_classes > 1 and not paper:
        shares = f"class shares{at_first_wave(posterior)}"
        shares += ", at the predictors' means," * bool(terms)
        concentration = f"with concentration {priors.share_parameter:g}"
        sentences.append(f"The {shares} had a Dirichlet prior {concentration}.")
    sentences += filter(None, descriptions)
    if terms:
        normal = (
            f"a normal prior with mean {with_default(priors.coefficient_mean, 0)} and standard "
            f"deviation {_coefficient_sd(priors, terms)}"
        )
        sentences.append(
            f"Each coefficient against a baseline class, the intercept included, had {normal}, in "
            "the predictors' own units."
            if paper
            else f"The difference between two classes in a coefficient had {normal}, per standard "
            "deviation of a numeric predictor or per step between two values or categories."
        )
    if specification.classes == "auto" and not specification.chosen:
        sentences.append(
            f"The number of classes G had a prior proportional to 1/G! on 1 to "
            f"{priors.max_classes} (White, Wyse and Murphy 2016), and we report the number that "
            "were occupied."
        )
    if specification.classes == "dp":
        sentences.append(
            f"The concentration of the process was fixed at {priors.concentration:g}."
            if priors.concentration
            else "The concentration of the process had a gamma prior with shape "
            f"{priors.concentration_shape:g} and rate {priors.concentration_rate:g}."
        )
    if selects_items(posterior):
        sentences.append(_item_selection(posterior))
    if specification.selects_predictors and terms:
        sentences += _term_priors(posterior)
    return sentences


def _term_priors(posterior: Posterior) -> list[str]:
    rate = posterior.specification.priors.predictor_inclusion
    prior = posterior.predictor_inclusion_prior
    kept = prior.index[prior == 1]
    selected = prior[prior < 1]
    sentences = []
    if len(kept):
        verb = "were" if len(kept) > 1 else "was"
        sentences.append(f"{series(kept, 20)} {verb} always included.")
    term = "other predictor term" if len(kept) else "predictor term"
    if (selected != rate).any():
        listed = series((f"{probability(p)} for {name}" for name, p in selected.items()), 20)
        sentences.append(
            f"Each {term} had prior odds of inclusion of {rate / (1 - rate):g}, but an "
            "interaction could be in only with its main effects, which made the prior "
            f"probabilities {listed}."
        )
    elif len(selected):
        sentences.append(f"Each {term} was included with prior probability {rate:g}.")
    return sentences
