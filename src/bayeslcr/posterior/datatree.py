"""The one place that converts draws for ArviZ."""

import numpy as np
import xarray as xr

from bayeslcr.posterior import tables
from bayeslcr.posterior.posterior import Posterior


def to_datatree(posterior: Posterior) -> xr.DataTree:
    specification, codebook, classes = (
        posterior.specification,
        posterior.codebook,
        posterior.classes,
    )
    draws, answers = posterior.run.draws.with_classes(len(classes)), tables.answer_index(codebook)

    def by_class(values: np.ndarray) -> np.ndarray:
        return np.where(
            posterior.at_count.reshape(*values.shape[:2], *[1] * (values.ndim - 2)), values, np.nan
        )

    variables = {
        "share": (["class"], by_class(draws.shares)),
        "profile": (["class", "response"], by_class(draws.profiles)),
    }
    chains, kept = draws.occupied.shape
    coordinates = {"chain": np.arange(chains), "draw": np.arange(kept), "class": list(classes)}
    coordinates["response"] = [f"{item}: {answer}" for item, answer in answers]
    if not specification.fixed:
        variables["class_count"] = ([], draws.occupied.copy())
    if specification.classes == "dp":
        variables["concentration"] = ([], draws.concentration.copy())
    if specification.selects_items:
        variables["item_included"] = (["item"], draws.items.astype(np.int8))
        coordinates["item"] = [item.name for item in codebook.items]
    if codebook.design.terms:
        variables["coefficient"] = (
            ["class", "term"],
            by_class(tables.contrasts(draws, posterior.reference)),
        )
        coordinates["term"] = list(codebook.design.columns)
    if codebook.design.terms and specification.selects_predictors:
        variables["predictor_included"] = (["predictor"], draws.terms.astype(np.int8))
        coordinates["predictor"] = [term.name for term in codebook.design.terms]
    labelled = {
        name: (["chain", "draw", *axes], values) for name, (axes, values) in variables.items()
    }
    attributes = {"diagnostics": posterior.diagnostics.verdict}
    groups = {"posterior": xr.Dataset(labelled, coordinates, attributes)}
    if not np.isnan(draws.log_likelihood).all():
        statistics = {"total_log_likelihood": (["chain", "draw"], draws.log_likelihood.copy())}
        groups["sample_stats"] = xr.Dataset(
            statistics, {name: coordinates[name] for name in ("chain", "draw")}
        )
    return xr.DataTree.from_dict(groups)
