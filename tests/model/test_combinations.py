"""One table decides what can be combined, and the manual shows it."""

from itertools import product
from pathlib import Path

import pytest

import bayeslcr
from bayeslcr.model.combinations import CONFLICTS, Feature

DATA = (
    bayeslcr.simulate(1, 60)
    .assign(
        weight=[1, 2] * 30, group=list("aab") * 20, height=[at * 7 % 60 + 0.5 for at in range(60)]
    )
    .assign(person=[at % 30 for at in range(60)], visit=[at // 30 for at in range(60)])
    .assign(school=[at % 5 for at in range(60)], dx=["ill", "well", None] * 20)
    .assign(**{f"t{bit}": [at >> bit & 1 for at in range(60)] for bit in range(4)})
)
PAPER = {"predictors": "x1", "priors": bayeslcr.Priors.paper()}
MEASURED = {"items": "y*,height", "types": {"height": "normal"}}
OPTIONS = {
    Feature.POSTERIOR_OF_NUMBER: {"min_gain": 0},
    Feature.DIRICHLET_PROCESS: {"classes": "dp"},
    Feature.POLYA_GAMMA: {"sampler": "polya-gamma"},
    Feature.ONE_STEP: {"predictors": "x1"},
    Feature.TWO_STEPS: {"predictors": "x1", "steps": 2},
    Feature.BASELINE_PRIOR: PAPER,
    Feature.SELECTION_WITH_BASELINE: PAPER,
    Feature.NON_CATEGORICAL_ITEM: {"types": "ordinal"},
    Feature.MEASURED_ITEM: MEASURED,
    Feature.CORRELATED: {
        "items": "y*,t?,x2,height",
        "types": {"x2,height": "normal"},
        "covariance": "full",
    },
    Feature.TRAIT: {"trait": True},
    Feature.PAIRS: {"pairs": "t1:t2"},
    Feature.DIRECT: {"direct": "group"},
    Feature.OUTLIERS: {"outliers": True},
    Feature.DESIGN: {"weights": "weight"},
    Feature.KNOWN: {"known": "dx"},
    Feature.BOOTSTRAP: {"bootstrap": 19},
    Feature.COMMON_LOADING: {"trait": "common"},
    Feature.TESTS: {"items": "t?", "positive": 1},
    Feature.TEST_PRIORS: {"items": "t?", "priors": bayeslcr.Priors(sensitivity={"t1": (9, 2)})},
    Feature.SELECTION: {"select": "items"},
    Feature.WAVES: {"id": "person", "wave": "visit"},
    Feature.TIME: {"id": "person", "time": "visit"},
    Feature.GROUPS: {"groups": "school"},
    Feature.TWO_STAGE: {},
}


@pytest.mark.parametrize("conflict", CONFLICTS, ids=lambda conflict: conflict.reason[:50])
def test_each_conflict_is_refused_with_its_reason(conflict):
    for one, other in product(conflict.these, conflict.those):
        options = {"items": "y*,t?"} | OPTIONS[one] | OPTIONS[other]
        function = bayeslcr.compare if "bootstrap" in options else bayeslcr.fit
        function = bayeslcr.two_stage if other is Feature.TWO_STAGE else function
        with pytest.raises(bayeslcr.InputError, match="cannot be used with") as refused:
            function(DATA, **options)
        assert str(refused.value).endswith(f"{conflict.reason} {conflict.remedy}")


def test_the_manual_lists_just_those():
    page = (Path(__file__).parents[2] / "docs" / "combinations.md").read_text("utf-8")
    rows = [line for line in page.splitlines() if line.startswith("| ")][1:]
    assert rows == [
        f"| {'; '.join(one.value for one in these)} | {'; '.join(one.value for one in those)} "
        f"| {reason} |"
        for these, those, reason, _ in CONFLICTS
    ]
