"""Simulated results of diagnostic tests, and a fit of them that several files share."""

from functools import cache

import numpy as np
import pandas as pd
from scipy import special
from studies import quick_fit

TRUTH = {
    "prevalence": {"north": 0.1, "south": 0.55},
    "sensitivity": {"a": 0.9, "b": 0.7, "c": 0.8, "d": 0.85},
    "specificity": {"a": 0.9, "b": 0.95, "c": 0.85, "d": 0.9},
}


def screened(rows=800, loading=0.0):
    rng = np.random.default_rng(0)
    site = pd.Series(rng.choice(list(TRUTH["prevalence"]), rows))
    data = pd.DataFrame({"site": site, "ill": rng.random(rows) < site.map(TRUTH["prevalence"])})
    trait = loading * rng.standard_normal(rows)
    for test, sensitivity in TRUTH["sensitivity"].items():
        logits = special.logit(np.where(data["ill"], sensitivity, 1 - TRUTH["specificity"][test]))
        data[test] = (rng.random(rows) < special.expit(logits * (1 + loading / 2) + trait)) * 1
    return data.assign(ward=rng.choice(list("xyz"), rows))


@cache
def two_sites():
    return quick_fit(screened(), "a,b", "site", positive=1, draws=500)
