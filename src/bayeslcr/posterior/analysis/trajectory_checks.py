"""The checks of a trajectory model's form, and its comparison with one population.

The checks are read from the record of the search, so a fit that was saved without its rows has
them. None compares observed with fitted means, which dropout alone can pull apart.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayeslcr.class_count.growth_choice import GrowthCandidate, GrowthChoice, ResidualDependence
from bayeslcr.class_count.residual_dependence import residual_dependence
from bayeslcr.data.growth import DEGREES, MAX_DEGREE, RANDOM_EFFECTS
from bayeslcr.model.curves.design import scale_of
from bayeslcr.model.curves.parameters import CurveParameters
from bayeslcr.posterior.attachments import Continuum
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.trajectories import design_of

CLEAR_BIC = 10.0  # a difference in BIC that leaves little doubt
NEAR_BIC = 6.0  # one under which two models fit about as well
LEVEL_SHARE = 0.85  # of the variance between the classes' curves, from which they are parallel
VARIED = {"none": "", "intercept": " with varied levels", "slope": " with varied levels and slopes"}
_TIMES = 21


def growth_choice(posterior: Posterior) -> GrowthChoice | None:
    return posterior.choice.growth if posterior.choice else None


def form_table(posterior: Posterior) -> pd.DataFrame:
    """Return ``Checks.curves``. It is empty in any other kind of study."""
    tests = choice.tests if (choice := growth_choice(posterior)) else {}
    rows = [
        (it.statistic, it.degrees_of_freedom, it.p_value, it.is_flagged) for it in tests.values()
    ]
    columns = {"statistic": float, "df": int, "p_value": float, "flagged": bool}
    return pd.DataFrame(rows, pd.Index(list(tests), name="check"), list(columns)).astype(columns)


def form_findings(posterior: Posterior) -> dict[str, str]:
    """Say what each test found, with a remedy if it failed."""
    degree, flagged = posterior.codebook.growth.degree, form_table(posterior)["flagged"]
    shape, further = DEGREES[degree], DEGREES[degree + 1]
    findings = {
        "shape": f"The {shape} curves take a free value at every time, so their shape fits."
    }
    if "shape" in flagged:
        findings["shape"] = f"The {shape} curves will do: {further} ones fit little better."
    if flagged.get("shape"):
        remedy = f"Fit again with degree={degree + 1} (--degree {degree + 1})."
        if degree == MAX_DEGREE:
            remedy = "Fit again with the times transformed, as by a logarithm."
        findings["shape"] = (
            f"The {shape} curves miss part of the shape: {further} ones fit clearly better. "
            f"{remedy}"
        )
    if "variances" in flagged:
        findings["variances"] = "There is little sign that the classes' residual variances differ."
    if flagged.get("variances"):
        findings["variances"] = (
            "People vary about their own curves more in some classes than in others, which the "
            "model does not allow. Fit again with covariance='diagonal' (--covariance diagonal)."
        )
    return findings


def against_one_population(posterior: Posterior) -> Continuum:
    """Say whether one population with random effects would do in place of the classes."""
    choice, classes = growth_choice(posterior), len(posterior.classes)
    if not choice or not (own := choice.candidate(posterior.codebook.growth.random, classes)):
        return Continuum(None, np.nan, "The classes were not compared with one population.")
    if posterior.specification.classes == 1:
        return Continuum(None, np.nan, "One class was asked for, so it was not compared with more.")
    residuals = choice.residuals
    if not posterior.specification.chosen:
        residuals = residual_dependence(posterior.dataset, posterior.specification, None, classes)
    found = (_one_class if classes == 1 else _classes)(posterior, choice, own, residuals)
    if not residuals:
        return found
    text = (
        f"{found.verdict} The data have {residuals.words}, which can pass for classes. This "
        "comparison allows for them, but the estimates do not."
    )
    if residuals.between_items:
        text += " If the items measure one thing, fit their total instead."
    return replace(found, verdict=text, residuals=residuals.words)


def _classes(
    posterior: Posterior,
    choice: GrowthChoice,
    own: GrowthCandidate,
    residuals: ResidualDependence | None,
) -> Continuum:
    one, independent = choice.one_population, choice.candidates[0]
    gains = [it.log_likelihood - independent.log_likelihood for it in (one, own)]
    explained = gains[0] / gains[1] if gains[1] > 0 else np.nan
    population, lead = f"one population{VARIED[one.random]}", one.bic - own.bic
    if residuals:
        lead = min(lead, residuals.bics[0] - residuals.bics[own.classes - 1])
        if lead <= 0 < one.bic - own.bic and residuals.classes > 1:
            text = (
                f"The data can't tell types from {population}: the gains in fit favour classes, "
                "and BIC does not."
            )
            return Continuum("unclear", explained, text)
    if lead <= 0:
        text = (
            f"There is no sign of types: {population} would do, as its BIC is lower by "
            f"{-lead:,.1f}. The classes may be no more than bands of it, with arbitrary bounds."
        )
        return Continuum("continuum", explained, text)
    better = f"fit better than {population}, by {lead:,.1f} in BIC"
    if lead < CLEAR_BIC:
        text = (
            f"The data can't tell types from one population: the classes {better}, which is little."
        )
        return Continuum("unclear", explained, text)
    if residuals and not residuals.are_normalised:
        text = (
            f"The data can't tell types from one population: the classes {better}, but only with "
            "two answers taken as a normal score, which also makes classes."
        )
        return Continuum("unclear", explained, text)
    if level_share(posterior) >= LEVEL_SHARE:
        text = (
            f"The classes {better}, but their curves are nearly parallel. Read them as levels, and "
            "not as different kinds of change."
        )
        return Continuum("ordered", explained, text)
    text = (
        f"The classes look like different kinds: they {better}, and they differ in how they change."
    )
    return Continuum("types", explained, text)


def _one_class(
    posterior: Posterior,
    choice: GrowthChoice,
    own: GrowthCandidate,
    residuals: ResidualDependence | None,
) -> Continuum:
    text = f"There is no sign of types: one population{VARIED[own.random]} would do."
    if own.random != "none" and (cut := choice.numbers.get("none", 1)) > 1:
        text += f" A model with no random effects would cut it into {cut} classes."
    rival = min(
        (it for it in choice.candidates if it.classes > 1), key=lambda it: it.bic, default=None
    )
    shapes = (
        posterior.choice and posterior.choice.covariances and posterior.choice.covariances.shapes
    )
    is_explained = shapes or (residuals and residuals.classes == 1)
    if rival is None or rival.bic > own.bic + NEAR_BIC or is_explained:
        return Continuum("continuum", np.nan, text)
    how = "about as well"
    if rival.bic < own.bic - NEAR_BIC:
        how = (
            f"better, by {own.bic - rival.bic:,.1f}, although they add little to the random effects"
        )
    model = f"{rival.classes} classes with {RANDOM_EFFECTS[rival.random]}"
    return Continuum(
        "unclear",
        np.nan,
        f"{text.replace('no sign', 'no clear sign')} But by BIC, {model} fit {how}. To see them, "
        f"fit with classes={rival.classes} and random={rival.random!r} (--classes {rival.classes} "
        f"--random {rival.random}).",
    )


def level_share(posterior: Posterior) -> float:
    """Return the share of the classes' differences that lies in their levels along one scale.

    The differences are those of the linear predictors from their mean over the classes, with a
    measurement in its own sds. Their levels are their means over time. The share is the variance of
    the levels' first principal component, over the differences' total variance at a time.
    """
    design, draws = design_of(posterior.codebook), posterior.draws
    parameters = CurveParameters(design, draws.curves.mean(axis=0))
    times, shares = np.linspace(*design.growth.span, _TIMES), draws.shares.mean(axis=0)
    sds = iter(np.sqrt(np.nanmean(draws.sds**2, axis=(0, 1))))
    by_item = []
    for j, item in enumerate(design.items):
        sd = next(sds) if item.measured else 1.0
        curves = parameters.linear_predictors(j, times) / (
            sd if scale_of(item) == "measurement" else 1
        )
        by_item.append(curves.swapaxes(1, 2))
    curves = np.concatenate(by_item, axis=1)  # (class, curve, time)
    deviations = curves - np.tensordot(shares, curves, 1)
    levels = deviations.mean(axis=2)
    along_one_scale = np.linalg.eigvalsh((levels.T * shares) @ levels)[-1]
    return float(along_one_scale / np.sum(shares @ np.mean(deviations**2, axis=2)))
