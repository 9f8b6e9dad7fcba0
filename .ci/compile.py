"""Fill the compile cache with the moves and item types that the demo does not use."""

import warnings

import bayeslcr

warnings.simplefilter("ignore", bayeslcr.ConvergenceWarning)
SHORT = {"draws": 20, "warmup": 20, "progress": False}

mixed = bayeslcr.simulate(3, 60, missing=0.1).assign(group=["a", "b"] * 30)
dependent = {"types": mixed.attrs["types"], "trait": True, "direct": "group"}
fit = bayeslcr.fit(mixed, "y*", classes=2, **dependent, **SHORT)
_ = fit.checks, fit.trait_scores
panel = bayeslcr.simulate(5, 50)
_ = bayeslcr.fit(panel, "y*", id="id", wave="wave", classes=2, **SHORT).checks
cohort = bayeslcr.simulate(6, 50).assign(high=lambda data: data["y1"] > 12)
bayeslcr.fit(cohort, "y1,high", types={"y1": "normal"}, id="id", time="time", classes=2, **SHORT)
bayeslcr.fit(bayeslcr.simulate(7, 90), "y*", groups="group", classes=2, group_classes=2, **SHORT)
gaps = bayeslcr.simulate(1, 50).assign(x1=lambda data: data["x1"].where(data.index > 5))
for predictors in (None, "x1"):
    bayeslcr.fit(gaps, "y*", predictors, min_gain=0, **SHORT)
