"""Types, or a continuum? The verdict, from the gains of the `CompetingModels`.

A gain is a rise in the maximum log likelihood of the answers, less the parameters added. It is
clear if it is over two standard errors. Every finding but "unclear" needs a clear gain:

1. If the profiles cross, or one trait has under `TRAIT_SHARE` of the classes' gain, the classes are
   not levels. They are types if they clearly gain on the trait.
2. Otherwise the answers are in one order. They are graded if the trait or further classes clearly
   gain on two classes. If not, two classes that clearly gain on the trait are types.
3. Graded answers are levels if the classes clearly gain on the trait, and else a continuum.

In steps 2 and 3, a gain under `SLIGHT_GAIN` of the simpler model's does not count where that
model's misfit could give it.

Measured items come here only if ``one_population.py`` and ``gaps.py`` have left the question open.
"""

from dataclasses import replace
from typing import Literal

import numpy as np

from bayeslcr.class_count.rule import CLEAR
from bayeslcr.data.dependence_matching import FEWEST_ORDERED
from bayeslcr.data.text import counted
from bayeslcr.posterior.analysis import trajectory_checks
from bayeslcr.posterior.analysis.competing_models import CompetingModels
from bayeslcr.posterior.analysis.crossing import differ_without_order
from bayeslcr.posterior.analysis.gaps import gaps
from bayeslcr.posterior.analysis.one_population import (
    GAPS,
    SOME_GAPS,
    against_one_population,
    doubt_of_types,
    is_applicable,
)
from bayeslcr.posterior.attachments import Continuum
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.sampling.search.maxima import Gain

TRAIT_SHARE = 0.85  # the share of the classes' gain from which one scale is most of what they say
SLIGHT_GAIN = (
    0.05  # of a simpler model's gain, which its misfit alone may add; the default min_gain
)
MANY_ITEMS = 10  # from which two clear classes, even with dependence in them, beat one trait

_MUCH_RESIDUAL = 0.1  # of the dependence between pairs of items
_AS_FITTED = 0.5  # the share of the dependence under which a fit's classes follow something else
_FIT_TRAIT = "To model a scale, fit with trait=True (--trait)."
_CANNOT_TELL = "The data can't tell types from a continuum"

Verdict = tuple[Literal["continuum", "ordered", "types", "unclear"], str]

_MIXED_SIGNS: Verdict = (
    "unclear",
    f"{_CANNOT_TELL}: there are signs of patterns that one scale would not give, but too little to "
    "call the classes different kinds. Do not read them as mere levels either.",
)


def continuum(posterior: Posterior) -> Continuum:
    """Give the verdict on a fit. One that was saved without its rows has its saved verdict."""
    if posterior.respondents is None:
        return posterior.attachments.continuum or Continuum(
            None, np.nan, "Without its rows, this fit cannot be compared with one scale."
        )
    if posterior.codebook.growth:
        return trajectory_checks.against_one_population(posterior)
    if is_applicable(posterior) and (found := against_one_population(posterior)):
        return found
    has_gap = gaps(posterior)
    if has_gap.all():
        return GAPS
    found = _against_one_trait(posterior)
    if has_gap.any():
        return SOME_GAPS if found.finding == "continuum" else found
    return (found.finding == "types" and doubt_of_types(posterior)) or found


def _against_one_trait(posterior: Posterior) -> Continuum:
    unordered = sum(not item.has_order for item in posterior.codebook.items)
    if len(posterior.codebook.items) - unordered < FEWEST_ORDERED:
        needs = f"{FEWEST_ORDERED} items."
        if unordered and len(posterior.codebook.items) >= FEWEST_ORDERED:
            needs = (
                f"{FEWEST_ORDERED} items whose answers have a known order. Declare it in answers= "
                "(--answers)."
            )
        opening = "The classes were not compared with one continuous scale, as that needs"
        return Continuum(None, np.nan, f"{opening} {needs}")
    models = CompetingModels.of(posterior)
    has_classes = len(models.profiles) > 1
    finding, verdict = _verdict(models)
    is_scale = finding in ("continuum", "ordered")
    if is_scale and has_classes and differ_without_order(posterior):
        finding = "unclear"
        verdict = (
            f"{_CANNOT_TELL}: the items with a known order go together as along one scale, but the "
            "classes differ on others too. Declare any order of those in answers= (--answers)."
        )
    elif is_scale and has_classes and posterior.codebook.waves:
        verdict += " A move between classes is then a rise or a fall along it."
    elif is_scale and not posterior.codebook.dependence.trait:
        verdict += f" {_FIT_TRAIT}"
    if unordered:
        verdict += f" That leaves out {counted(unordered, 'item')} with no known order."
    if has_classes and posterior.codebook.measured and _classes_follow_shapes(models):
        verdict += (
            " This is judged by ranks, and the classes as fitted miss most of the dependence "
            "between those. They may only follow the skew or spread of single items."
        )
    return Continuum(finding, _explained(models) if has_classes else np.nan, verdict)


def _is_clear(gain: Gain) -> bool:
    return gain.net > CLEAR * gain.error


def _explained(models: CompetingModels) -> float:
    """Return the trait's gain on independence, as a share of the classes' gain."""
    by_trait, by_classes = (models.gain(model).value for model in (models.trait, models.classes))
    return max(by_trait, 0.0) / by_classes if by_classes > 0 else np.nan


def _classes_follow_shapes(models: CompetingModels) -> bool:
    """Return whether the fit's classes miss most of a clear dependence between the items' ranks."""
    return _is_clear(models.gain(models.classes)) and models.share_as_fitted() < _AS_FITTED


def _verdict(models: CompetingModels) -> Verdict:
    trait, two, several = models.trait, models.two_classes, models.several_classes
    if not any(_is_clear(models.gain(model)) for model in (trait, two, several)):
        return "unclear", "There is no clear sign of types, or of a continuous scale either."

    if (falls_short := _trait_falls_short(models)) or models.cross_as_fitted():
        return _not_levels(models, falls_short)
    if models.cross_as_refitted():
        # Only with measured items do the refitted classes speak for the fit's own.
        return _not_levels(models, False) if models.posterior.codebook.measured else _MIXED_SIGNS

    if _are_graded(models):
        return _graded(models)
    if _is_clear(models.gain(two, over=trait)):
        return "types", (
            "The answers point to two distinct groups: two classes account for them clearly better "
            "than one continuous scale does, and there is little sign of grades between them."
        )
    return "unclear", (
        f"{_CANNOT_TELL}: two distinct groups and one continuous scale account for the answers "
        "nearly equally well. Decide from what is known of the subject."
    )


def _trait_falls_short(models: CompetingModels) -> bool:
    """Return whether the trait has under `TRAIT_SHARE` of the classes' gain.

    What the classes gain from isolated pairs of items does not count.
    """
    several = models.several_classes
    shortfall = models.gain(several).value - models.gain(models.trait).value / TRAIT_SHARE
    return shortfall > 0 and shortfall > models.gain_from_pairs(several)


def _are_graded(models: CompetingModels) -> bool:
    """Return whether the trait or further classes clearly gain on two classes.

    Slight dependence within two classes gives such a gain too, so it must also exceed `SLIGHT_GAIN`
    of theirs. The trait's gain need not if there are `MANY_ITEMS`.
    """
    two = models.two_classes
    least = SLIGHT_GAIN * models.gain(two).value
    has_many = len(models.plain.model.emissions.items) >= MANY_ITEMS
    by_trait, by_classes = (
        models.gain(model, over=two) for model in (models.trait, models.several_classes)
    )
    return (_is_clear(by_trait) and (has_many or by_trait.value > least)) or (
        _is_clear(by_classes) and by_classes.value > least
    )


def _not_levels(models: CompetingModels, falls_short: bool) -> Verdict:
    over_trait = models.gain(models.classes, over=models.trait)
    if not _is_clear(replace(over_trait, from_pairs=models.gain_from_pairs(models.classes))):
        return _MIXED_SIGNS
    opening = "The classes look like" if len(models.profiles) > 1 else "There may be"
    if falls_short:
        reason = (
            f"a single continuous trait accounts for only {_share_phrase(models)}, which shows "
            "only that one scale is not enough"
        )
    else:
        reason = (
            f"a single continuous trait accounts for {_share_phrase(models)}, but some profiles "
            "cross, with a class higher on some items and lower on others, so one scale is not "
            "enough"
        )
    if (residual := models.residual_dependence()) > _MUCH_RESIDUAL:
        reason += (
            f"; {min(residual, 1):.0%} of the dependence between pairs of items remains within the "
            "classes, so several scales may be the better account"
        )
    return "types", f"{opening} different kinds: {reason}."


def _graded(models: CompetingModels) -> Verdict:
    if len(models.profiles) == 1:
        return "continuum", (
            "There is no sign of types. The answers go together as along one continuous scale."
        )
    over_trait = models.gain(models.classes, over=models.trait)
    # With over two answers, the classes also gain wherever the trait's partial credit model errs.
    has_steps = any(len(item.answers) > 2 for item in models.plain.model.emissions.items)
    least = has_steps * SLIGHT_GAIN * models.gain(models.trait).value
    if _is_clear(over_trait) and over_trait.value > least:
        return "ordered", (
            "The classes are mostly steps along one scale: a single continuous trait accounts for "
            f"{_share_phrase(models)}. Read them as levels, and not as different kinds of people."
        )
    if -over_trait.value > CLEAR * over_trait.error:
        return "continuum", (
            "There is no sign of types: one continuous scale accounts for the answers better than "
            f"{_classes_phrase(models)} do. Read them as bands of that scale, with arbitrary "
            "bounds."
        )
    return "continuum", (
        "There is no sign of types: the answers are graded, and one continuous scale accounts for "
        f"them about as well as {_classes_phrase(models)} do. They may be no more than bands of "
        "that scale."
    )


def _classes_phrase(models: CompetingModels) -> str:
    count = len(models.profiles)
    if count == 1:
        return "three classes"
    with_trait = " and their trait" if models.posterior.codebook.dependence.trait else ""
    return f"the {count} classes{with_trait}"


def _share_phrase(models: CompetingModels) -> str:
    return f"{min(_explained(models), 0.994):.0%} of what {_classes_phrase(models)} do"
