"""How the version-1-*.nc files were made, by commit 5689dea. Never run it with a later one."""

import json
import warnings
from pathlib import Path

import bayeslcr

warnings.simplefilter("ignore")
HERE = Path(__file__).parent
SHORT = {"chains": 2, "draws": 25, "warmup": 60, "progress": False}
data = bayeslcr.simulate(1, 80, seed=5).assign(x5=lambda frame: frame["x5"] + 3)
priors = bayeslcr.Priors(coefficient_sd={"x1": 1.0})
paper = {"priors": bayeslcr.Priors.paper(), "sampler": "polya-gamma"}
fits = {
    "auto": bayeslcr.fit(data, "y1,y2,y3,y4", "x1,x5", priors=priors, **SHORT),
    "dp": bayeslcr.fit(data, "y1,y2,y3,y4", classes="dp", **SHORT),
    "two-stage": bayeslcr.two_stage(data, "y1,y2,y3,y4", "x1", **SHORT).final,
    "cshq": bayeslcr.cshq.fit(bayeslcr.cshq.simulate()[:60], classes=2, **SHORT | {"draws": 12}),
    "no-rows": bayeslcr.fit(data, "y1,y2,y3,y4", "x1,x5", classes=2, **SHORT),
    "auto-alone": bayeslcr.fit(data, "y1,y2,y3,y4", **SHORT),
    "paper": bayeslcr.fit(data, "y1,y2,y3,y4", "x1,x5", classes=3, **paper, **SHORT),
}
expected = {}
for name, fit in fits.items():
    fit.save(HERE / f"version-1-{name}.nc", rows=name != "no-rows")
    tables = ("shares", "class_count", "item_inclusion", "predictor_inclusion", "coefficients")
    expected[name] = {own: getattr(fit, own).to_numpy(float).round(6).tolist() for own in tables}
(HERE / "version-1-kinds.json").write_text(json.dumps(expected))
