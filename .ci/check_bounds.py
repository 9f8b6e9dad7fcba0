"""Run every move for a few sweeps, and the likelihood's tests, with Numba checking every index.

Kernels otherwise check none, so an index out of bounds would silently corrupt memory. This fails if
one is out of bounds, or if a move in the plan was never reached.
"""

import sys
import warnings

import numba
import pytest

import bayeslcr
from bayeslcr.sampling.plan import PLAN

if not numba.config.BOUNDSCHECK:
    sys.exit("Run this with NUMBA_BOUNDSCHECK=1, from the root of the repository.")
warnings.simplefilter("ignore", bayeslcr.ConvergenceWarning)
SHORT = {"draws": 20, "warmup": 20, "chains": 1, "progress": False}

# The numbers of rows are no multiples of a vector block's, so that the last block is partial.
complete = bayeslcr.simulate(1, 53, missing=0.1)
complete["area"] = [f"area {row % 7}" for row in range(len(complete))]
gaps = complete.assign(x1=complete["x1"].where(complete.index > 5))
mixed = bayeslcr.simulate(3, 61, missing=0.1)
mixed["group"] = ["ab"[row % 2] for row in range(len(mixed))]
paper = {"priors": bayeslcr.Priors.paper(), "sampler": "polya-gamma"}
dependence = {"types": mixed.attrs["types"], "trait": True, "pairs": "y4:y5", "direct": "group"}

bayeslcr.fit(complete, "y*", "x1,area", classes=3, **SHORT)
bayeslcr.fit(complete, "y*", classes="dp", **SHORT)
bayeslcr.fit(gaps, "y*", "x1", min_gain=0, **SHORT)
bayeslcr.fit(complete, "y*", "x1", classes=2, select="none", **paper, **SHORT)
_ = bayeslcr.fit(mixed, "y*", classes=2, **dependence, **SHORT).trait_scores
wider = {"y4": "ordinal", "y7": "censored", "y10": "negative_binomial"}
for options in ({}, {"trait": True, "direct": "group"}):
    piled = mixed.assign(y7=mixed["y7"].clip(2, 6))
    bayeslcr.fit(piled, list(wider), types=wider, classes=2, **options, **SHORT)
for covariance in ("equal", "shared", "full"):
    bayeslcr.fit(mixed, "y*", types=mixed.attrs["types"], classes=2, covariance=covariance, **SHORT)
panel = bayeslcr.simulate(5, 37, missing=0.1).iloc[lambda data: data.index % 9 != 1]
panel["dose"], panel["level"] = panel.index % 7, panel.index % 11 + 0.5
waves = {"id": "id", "wave": "wave", "transition_predictors": "dose", "classes": 3, **SHORT}
_ = bayeslcr.fit(panel, "y*", trait=True, direct="wave", **waves).trait_scores
normal = {"types": "normal", "covariance": "full", "transition_predictors": None}
_ = bayeslcr.fit(panel, "dose,level", **waves | normal).checks
cohort = {"id": "id", "time": "wave", "classes": 3, "random": "slope", **SHORT}
bayeslcr.fit(panel, "y1,level", "x1", types={"level": "normal"}, **cohort)
bayeslcr.fit(gaps, "y*", "x1", groups="area", classes=2, group_classes=3, **SHORT)
large = bayeslcr.simulate(1, 30_001)  # Its adjusted coefficients have a start of their own.
bayeslcr.fit(large, "y*", "x*", classes=2, **SHORT)

# A move is compiled, or loaded, only when a chain is about to run it.
if unreached := [name for name, move in PLAN.items() if not move.routine.overloads]:
    sys.exit(f"No fit here makes these moves, so add one that does: {', '.join(unreached)}")

tests = [
    f"tests/kernels/test_{name}.py"
    for name in ("likelihood", "panel_likelihood", "curve_likelihood", "single_precision", "linear")
]
sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", *tests]))
