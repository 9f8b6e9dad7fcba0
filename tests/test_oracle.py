import itertools
import json

import numpy as np
import pandas as pd
import pytest
from oracle import default_design, exact
from scipy import special

CASES = [
    *("lca_3", "lcr_2_both_default", "lcr_3_none_default", "lcr_3_both_default"),
    *("lcr_3_both_paper", "auto_lca", "auto_lcr", "dp_fixed", "dp_learned"),
]
BLANK = np.full((4, 1), -1)
X = np.array([[-1.0, 0.5], [0.2, -1.0], [0.4, 0.3], [1.5, 1.0]])


@pytest.mark.parametrize("name", CASES)
def test_matches_the_reference(shared, name):
    cases = json.loads((shared / "reference" / "exact.json").read_text())
    assert set(cases) == set(CASES)
    case = cases[name]
    data = pd.read_csv(shared / "data" / case["file"])
    answers = data[case["items"]].fillna(0).to_numpy(int) - 1
    design = data[case["predictors"]].to_numpy(float)
    if case["predictors"] and case["priors"] == "default":
        design, _ = default_design(*design.T)
    options = {
        key: case[key]
        for key in ("classes", "select", "max_classes", "concentration")
        if key in case
    }
    options["coefficient_sd"] = 2.5 if case["priors"] == "default" else None
    result = exact(answers, answers.max(axis=0) + 1, design=design, prior=case["priors"], **options)
    assert result.error < 0.004
    # The reference is rounded to 0.001, and has sampling error of its own.
    tolerance = result.error + (0.002 if case["predictors"] else 0.001)
    for key in {"class_count", "item_inclusion", "predictor_inclusion", "coclustering"} & set(case):
        np.testing.assert_allclose(getattr(result, key), case[key], atol=tolerance, rtol=0)


def test_no_answers_give_back_the_priors():
    result = exact(
        BLANK,
        [2],
        classes="auto",
        max_classes=3,
        select="both",
        design=np.column_stack([X, X.prod(axis=1)]),
        parents={2: [0, 1]},
        item_inclusion=0.3,
    )
    np.testing.assert_allclose(result.components, [0.6, 0.3, 0.1])
    np.testing.assert_allclose(result.item_inclusion, [0.3])
    np.testing.assert_allclose(result.predictor_inclusion, [0.6, 0.6, 0.2])
    learned = exact(BLANK, [2], classes="dp", select="none", concentration_prior=(3, 2))
    assert learned.concentration == pytest.approx(1.5)
    fixed = exact(BLANK, [2], classes="dp", select="none", concentration=3)
    assert fixed.coclustering[0, 1] == pytest.approx(1 / 4)


@pytest.mark.parametrize("prior", ["default", "paper"])
def test_adjusted_priors_match_plain_importance_sampling(prior):
    """Draw every parameter from its prior, with nothing integrated out."""
    rng, size = np.random.default_rng(1), 100_000
    answers, alpha = np.array([0, 0, 2, 1]), np.array([0.3, 1.0, 0.5])
    mean, sd = np.array([2.0, -1.0]), np.array([1.0, 2.0])
    slopes = rng.normal(size=(size, 3, 2)) * sd
    if prior == "paper":
        intercepts = rng.normal(0, 1.5, (size, 3))
        intercepts[:, -1] = slopes[:, -1] = 0
    else:
        intercepts = np.log(rng.gamma(2.0, size=(size, 3)))
        slopes /= np.sqrt(2)
    slopes[:, :-1] += mean
    used = rng.random(size) < 0.4
    membership = special.softmax(intercepts[..., None] + used[:, None, None] * slopes @ X.T, axis=1)
    joint = membership * rng.dirichlet(alpha, (size, 3))[:, :, answers]
    weights = joint.sum(axis=1).prod(axis=1)
    weights /= weights.sum()
    given = joint / joint.sum(axis=1, keepdims=True)
    result = exact(
        answers[:, None],
        [3],
        classes=3,
        select="predictors",
        design=X,
        terms=[0, 0],
        prior=prior,
        coefficient_mean=mean,
        coefficient_sd=sd,
        intercept_sd=1.5,
        item_prior=[alpha],
        share_prior=2.0,
        predictor_inclusion=0.4,
    )
    checks = [(used, result.predictor_inclusion[0])] + [
        ((given[:, :, i] * given[:, :, j]).sum(axis=1), result.coclustering[i, j])
        for i, j in itertools.combinations(range(4), 2)
    ]
    for values, expected in checks:
        estimate = weights @ values
        error = np.linalg.norm(weights * (values - estimate))
        assert abs(estimate - expected) < 4.5 * error + result.error


def test_two_categories_have_the_prior_of_two_numbers():
    text, terms = default_design(list("abba"), [1.0, 2.0, 3.0, 6.0])
    numbers, _ = default_design([3, 7, 7, 3], [10, 20, 30, 60])
    assert terms.tolist() == [0, 0, 1]
    np.testing.assert_allclose(text @ text.T, numbers @ numbers.T)
