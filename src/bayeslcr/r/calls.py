"""Call the package for R, which raises the errors and the warnings as its own."""

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import bayeslcr
from bayeslcr.api.options import FitOptions
from bayeslcr.api.results import Fit
from bayeslcr.data.options.declaring import declared
from bayeslcr.data.options.doubts import Doubtful
from bayeslcr.errors import InputError
from bayeslcr.r.exchange import for_r

MEMBERS = [name for name in vars(Fit) if not name.startswith("_") and name != "plot"]
_NOT_OPTIONS = ("data", "items", "predictors", "executor")
METHODS = [name for name in MEMBERS if callable(getattr(Fit, name))]


def call(
    owner: Any, path: str, arguments: Sequence[Any], options: Mapping[str, Any] | None
) -> dict[str, Any]:
    """Get a member of a fit, or of the package if the owner is None, and call it if it can be.

    The reply has the ``warnings`` and the ``value``, or else an ``error`` with any options that
    would settle it.
    """
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            member = bayeslcr if owner is None else owner
            for name in path.split("."):
                member = getattr(member, name)
            value = member(*arguments, **(options or {})) if callable(member) else member
        except Doubtful as error:
            return {"error": error.findings, "settling": for_r(error.settling)}
        except (InputError, OSError) as error:
            return {"error": str(error)}
    messages = [str(it.message) for it in caught if issubclass(it.category, UserWarning)]
    # Priors are passed back as they are.
    is_kept = isinstance(value, bayeslcr.Priors)
    return {"value": value if is_kept else for_r(value), "warnings": messages}


def options() -> pd.DataFrame:
    """List the options of a fit with their help, without those that a formula gives."""
    listed = declared(FitOptions).items()
    rows = [(name, it.metadata["help"]) for name, it in listed if name not in _NOT_OPTIONS]
    return pd.DataFrame(rows, columns=["option", "help"])


def save_whole(fit: Fit, path: str) -> None:
    """Save all that the fit has, which is no rows if it was once saved without them."""
    fit.save(path, rows=fit.posterior.respondents is not None)


def plot_names(fit: Fit) -> list[str]:
    """List the plots, with the one that shows this fit's classes first."""
    names = [name for name in vars(type(fit.plot)) if not name.startswith("_")]
    return list(
        dict.fromkeys(["trajectories" if fit.posterior.codebook.growth else "lines", *names])
    )


def pixels(figure: Any, dpi: int) -> NDArray[np.int32]:
    """Return a figure as R's ``nativeRaster`` holds it: (width, height), with RGBA in each."""
    from PIL import Image

    from bayeslcr.report.plots.saving import rendered

    image = Image.open(io.BytesIO(rendered(figure, "png", dpi=dpi))).convert("RGBA")
    return np.asarray(image).view(np.int32)[..., 0].T
