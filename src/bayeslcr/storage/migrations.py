"""Bringing the contents of an older saved file up to the present format."""

from typing import Any

import numpy as np

from bayeslcr.data.codebook import Codebook
from bayeslcr.sampling.run import Arrays


def migrate(values: dict[str, Any], arrays: Arrays) -> None:
    """Change what :func:`bayeslcr.storage.netcdf.read` gave, in place."""
    if values["format_version"] == 1:
        _from_version_1(values, arrays)


def _from_version_1(values: dict[str, Any], arrays: Arrays) -> None:
    """Such a fit made no search, so "auto" was the exact posterior and no chain was fenced.

    Each term's prior had one scale, and the two moves that change it did not exist.
    """
    specification, priors = values["specification"], values["specification"]["priors"]
    values["choice"] = None
    if specification["classes"] == "auto":
        specification["min_gain"] = 0.0
    if isinstance(given := priors["coefficient_sd"], dict) and priors["kind"] == "default":
        terms = Codebook.from_json(values["codebook"]).design.terms
        priors["coefficient_sd"] = {term.name: 2.5 for term in terms} | given
    for number in range(len(values["run"]["generators"])):
        chain = f"chain_{number}"
        arrays[f"{chain}/fence"] = np.zeros((0, *arrays[f"{chain}/scales"].shape))
        arrays[f"{chain}/fence_limits"] = np.zeros(0)
        arrays[f"{chain}/prior_scales"] = np.ones(len(arrays[f"{chain}/columns"]))
        arrays[f"{chain}/every"] = np.pad(arrays[f"{chain}/every"], (0, 2))
