"""Bringing the contents of an older saved file up to the present format."""

from typing import Any

import numpy as np

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.covariance import NORMAL_TYPE, UNCONSTRAINED_INDEPENDENCE
from bayeslcr.storage.netcdf import Arrays

_WHY_NOT_EXACT = {
    "misfit": "the gains showed misfit",
    "unsettled": "it did not settle",
    "diluted": "many uninformative items drew it towards one class",
    "too large": "it would have taken too long",
    "unavailable": "it could not be sampled for this model",
}


def migrate(values: dict[str, Any], arrays: Arrays) -> None:
    """Upgrade the values and arrays that :func:`bayeslcr.storage.netcdf.read` gave, in place."""
    if values["format_version"] < 3:
        values["class_change"] = None
        values["specification"].setdefault("steps", 1)
    if values["format_version"] == 1:
        _from_version_1(values, arrays)
    if values["format_version"] == 2:
        _imputation_from_version_2(values["codebook"]["distribution"], arrays)
    if values["format_version"] < 3:
        _rename_natural_parameters(arrays)
        *draws, classes = arrays["draws/shares"].shape
        arrays["draws/correlations"] = arrays["draws/curves"] = np.zeros((*draws, classes, 0))
        arrays["draws/group_intercepts"] = arrays["draws/group_shares"] = arrays["draws/curves"]
        arrays["draws/group_class_shares"] = arrays["draws/group_members"] = np.zeros((*draws, 0))
        arrays["draws/flows"] = np.zeros((*draws, 0, classes, classes))
        arrays["draws/transition_coefficients"] = np.zeros((*draws, classes, classes, 0))
        arrays["draws/transition_terms"] = np.zeros((*draws, 0), bool)
        if any(item.get("type") == NORMAL_TYPE for item in values["codebook"]["items"]):
            values["specification"]["covariance"] = UNCONSTRAINED_INDEPENDENCE
    if values["format_version"] == 2 and values["choice"]:
        _route_from_version_2(values["choice"]["route"], values["specification"])
        for step in values["choice"]["steps"]:
            step["smallest_class"] = float(np.sum(step["flow"], axis=0).min())


def _rename_natural_parameters(arrays: Arrays) -> None:
    """Each chain's natural parameters were called its table. Its tuning is found afresh."""
    for path in [path for path in arrays if path.startswith("resume_") and path.endswith("/table")]:
        arrays[path.removesuffix("table") + "natural_parameters"] = arrays.pop(path)


def _imputation_from_version_2(distribution: dict[str, Any], arrays: Arrays) -> None:
    """Express format 2's imputation model as a multinomial regression.

    It has a table of each predictor's bins within the leaves of a tree. The logs of that table are
    the coefficients of a regression on the leaves' indicators.
    """
    for conditional in distribution["conditionals"]:
        bins = len(conditional["values"])
        conditional["coefficients"] = np.log(conditional.pop("table")).tolist()
        conditional.update(
            scores=np.eye(bins).tolist(), slope_precisions=[0.01] * bins, centres=[], scales=[]
        )
    for name in [name for name in arrays if name.endswith("/predictor_shares")]:
        arrays[name.replace("predictor_shares", "imputation")] = arrays.pop(name)


def _route_from_version_2(route: dict[str, Any], specification: dict[str, Any]) -> None:
    """Put into words the steps of the other rule by which format 2 chose its number of classes."""
    stable, raised, sparse = (route.pop(name) for name in ("stable", "raised", "sparse"))
    sentences = []
    if route["kind"] == "exact":
        sentences.append(
            "The number of classes was sampled with everything else, as its posterior settled in "
            "a trial run, and maximum-likelihood fits showed no sign of misfit."
        )
    if route["kind"] == "chosen":
        wanted = route["by_gains"] + raised
        sentences.append(
            "The number of classes was chosen by what each class adds to the maximum likelihood: "
            "classes were kept while that gain passed two standard errors and "
            f"{100 * specification['min_gain']:g}% of the earlier gains, with up to three more if "
            f"the gains then ended abruptly. That gave {route['by_gains']}."
        )
        if raised:
            sentences.append(f"A trial run with the whole model raised it to {wanted}.")
        if stable < wanted:
            sentences.append(f"Secondary modes lowered it to {stable}.")
        if route["classes"] < stable:
            sentences.append(f"Chains that did not converge lowered it to {route['classes']}.")
        sentences.append(
            f"The posterior of the number was not used, as {_WHY_NOT_EXACT[route['reason']]}. A "
            "chosen number has no probability, and the intervals take it as known."
        )
    if sparse:
        sentences.append(
            "With even odds that each item matters there was no evidence of classes, so that prior "
            f"probability was lowered to {specification['priors']['item_inclusion']:g}."
        )
    reason = None if route["reason"] == "diluted" else route["reason"]
    route.update(reason=reason, plausible=None, account=" ".join(sentences))


def _from_version_1(values: dict[str, Any], arrays: Arrays) -> None:
    """Fill in what format 1 lacks.

    Such a fit made no search, so "auto" was the exact posterior, and each term had one prior scale.
    It had no measured items, local dependence or survey design. It left out the rows that lacked a
    predictor, and it kept no acceptance counts for its moves.
    """
    specification = values["specification"]
    priors = specification["priors"]
    values["choice"] = None
    if specification["classes"] == "auto":
        specification["min_gain"] = 0.0
    if isinstance(given := priors["coefficient_sd"], dict) and priors["kind"] == "default":
        terms = Codebook.from_json(values["codebook"]).design.terms
        priors["coefficient_sd"] = {term.name: 2.5 for term in terms} | given

    provenance = values["provenance"]
    if any("missing " in reason for reason in provenance["exclusions"]):
        provenance["reading"]["missing_predictors"] = "drop"

    shape = arrays["draws/shares"].shape
    arrays["draws/means"] = arrays["draws/sds"] = np.zeros((*shape, 0))
    arrays["draws/base_means"] = arrays["draws/base_sds"] = np.zeros((*shape, 0))
    arrays["draws/base_profiles"] = np.zeros((*shape, 0), np.float32)
    arrays["draws/effects"] = np.zeros((*shape[:2], 0))
    arrays["draws/direct"] = np.zeros((*shape[:2], 0), bool)
    arrays["draws/imputation"] = arrays["draws/influence"] = np.zeros((*shape[:2], 0), np.float32)
    arrays["draws/divergent"] = np.zeros(shape[:2], bool)
    if "rows/counts" in arrays:
        arrays["rows/values"] = np.zeros((len(arrays["rows/counts"]), 0))
    values["run"]["moves"] = {}
    values["resume"] = [{"generator": state} for state in values["run"].pop("generators")]
    for number in range(len(values["resume"])):
        _chain_from_version_1(arrays, f"chain_{number}", f"resume_{number}")


def _chain_from_version_1(arrays: Arrays, old: str, new: str) -> None:
    """Keep only a chain's position, so that it is tuned afresh if it is extended."""
    for name in ("parameters", "statistics", "labels", "items", "columns", "concentration"):
        arrays[f"{new}/{name}"] = arrays[f"{old}/{name}"]
    arrays[f"{new}/table"] = arrays[f"{old}/parameters"][: -len(arrays[f"{old}/columns"])]
    counters = arrays[f"{old}/counters"].reshape(3, 1)
    arrays[f"{new}/classes"], arrays[f"{new}/baseline"], arrays[f"{new}/sweep"] = counters
