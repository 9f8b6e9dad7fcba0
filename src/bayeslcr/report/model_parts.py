"""The parts of a fitted model that the paragraphs of its methods name."""

from bayeslcr.data.predictors.design import Term
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.naming import Shown
from bayeslcr.report.wording import series


def regression_terms(posterior: Posterior) -> tuple[Term, ...]:
    """Return the terms that predict membership. With one class there are none."""
    return posterior.codebook.design.terms if posterior.specification.most_classes > 1 else ()


def transition_terms(posterior: Posterior) -> tuple[Term, ...]:
    """Return the terms that predict the moves of a panel study. With one class there are none."""
    return posterior.codebook.waves.design.terms if posterior.specification.most_classes > 1 else ()


def model_name(posterior: Posterior) -> str:
    """Return "latent class", unless there are waves or times, or every item is measured."""
    if posterior.codebook.growth:
        if posterior.specification.most_classes == 1:
            return "latent growth curve"
        return (
            "latent class growth"
            if posterior.codebook.growth.random == "none"
            else "growth mixture"
        )
    if posterior.codebook.waves:
        return "latent transition"
    return "latent class" if posterior.codebook.coded else "latent profile"


def occasion_noun(posterior: Posterior) -> str:
    return "visit" if posterior.codebook.growth else "wave"


def at_first_wave(posterior: Posterior) -> str:
    """Return the words that follow a mention of the class that ``predictors`` predict."""
    return " at the first wave" * bool(posterior.codebook.waves)


def over_waves(posterior: Posterior) -> str:
    """Return the words that follow a mention of the class shares."""
    return ", averaged over the waves" * bool(posterior.codebook.waves)


def items_by_type(posterior: Posterior) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for item in posterior.codebook.items:
        names.setdefault(item.type, []).append(item.name)
    return names


def selects_items(posterior: Posterior) -> bool:
    """Return whether items were selected. With one class there is nothing to select."""
    return posterior.specification.selects_items and posterior.specification.most_classes > 1


def kept_effects(posterior: Posterior) -> str:
    """List the effects of local dependence that an excluded item keeps, if there are any."""
    dependence = posterior.codebook.dependence
    kinds = {
        "correlations": posterior.codebook.correlated,
        "loading": dependence.trait,
        "pair effects": dependence.pairs,
        "direct effects": dependence.direct,
    }
    return series(name for name, is_used in kinds.items() if is_used)


def inclusion_condition(posterior: Posterior, shown: Shown = str) -> str:
    """Say what an item's inclusion is conditional on, in a model with local dependence."""
    dependence = posterior.codebook.dependence
    conditions = ["the trait"] * dependence.trait + ["any paired item"] * bool(dependence.pairs)
    conditions += [shown(dependence.direct)] if dependence.direct else []
    if posterior.codebook.correlated and (posterior.item_inclusion < 0.75).any():
        return "An item with no difference can still help to classify, through its correlations."
    if not conditions:
        return ""
    text = f"The classes are compared on each item given {series(conditions)}"
    if dependence.pairs or dependence.direct:
        text += ", so an excluded item's overall profile can still differ by class"
    return f"{text}."
