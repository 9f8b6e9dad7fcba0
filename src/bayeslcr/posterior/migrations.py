"""Bringing the contents of an older saved file up to the present format."""

from typing import Any

import numpy as np

from bayeslcr.sampling.run import Arrays


def migrate(values: dict[str, Any], arrays: Arrays) -> None:
    """Change what :func:`bayeslcr.posterior.netcdf.read` gave, in place."""
    if values["format_version"] == 1:
        _from_version_1(values, arrays)


def _from_version_1(values: dict[str, Any], arrays: Arrays) -> None:
    """Such a fit made no search: "auto" was always the exact posterior, and no chain was fenced."""
    values["choice"] = None
    if values["specification"]["classes"] == "auto":
        values["specification"]["min_gain"] = 0.0
    for chain in range(len(values["run"]["generators"])):
        arrays[f"chain_{chain}/fence"] = np.zeros((0, *arrays[f"chain_{chain}/scales"].shape))
        arrays[f"chain_{chain}/fence_limits"] = np.zeros(0)
