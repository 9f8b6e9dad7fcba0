import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayeslcr.data.dataset import prepare
from bayeslcr.model.basis import standardise

RANDOM = np.random.default_rng(1)
FRAME = pd.DataFrame(
    {
        "q": RANDOM.integers(0, 2, 60),
        "x": RANDOM.normal(size=60),
        "two": RANDOM.choice([0, 1], 60),
        "group": RANDOM.choice(list("abc"), 60),
        "n": RANDOM.integers(1, 5, 60),
    }
)
FULL = "x * two * group"


def basis(frame=FRAME, formula=FULL, counts="n", **options):
    dataset = prepare(frame, "q", formula, counts=counts, **options)
    design = dataset.codebook.design
    matrix, to_user = standardise(design, dataset.predictors, dataset.counts)
    return design, design.matrix(dataset.predictors), matrix, to_user


def kernels(*arguments, **options):
    """Each term's prior covariance of the rows' log-odds, up to one common factor."""
    design, _, matrix, _ = basis(*arguments, **options)
    return {
        frozenset(term.name.split(":")): matrix[:, columns] @ matrix[:, columns].T
        for term, columns in zip(design.terms, design.slices, strict=True)
    }


def assert_same(left, right, tolerance=1e-10):
    assert left.keys() == right.keys()
    for term in left:
        np.testing.assert_allclose(left[term], right[term], atol=tolerance)


@pytest.mark.parametrize("formula", [FULL, "group:x + two + x + group", None])
def test_maps_to_the_users_units_within_the_hierarchy(formula):
    design, users, matrix, to_user = basis(formula=formula)
    np.testing.assert_allclose(users @ to_user, matrix, atol=1e-12)
    means = np.average(matrix, axis=0, weights=FRAME["n"])
    np.testing.assert_allclose(means, np.eye(len(means))[0], atol=1e-12)
    for at, term in enumerate(design.terms):
        for other in set(range(len(design.terms))) - {at, *term.parents}:
            assert not to_user[design.slices[other], design.slices[at]].any()


def test_the_stated_scales():
    found = kernels(counts=None)
    x = (FRAME["x"] - FRAME["x"].mean()) / FRAME["x"].std(ddof=1)
    two = FRAME["two"] - FRAME["two"].mean()
    levels = pd.get_dummies(FRAME["group"]).astype(float)
    levels = (levels - levels.mean()).to_numpy()
    product = x * two - (x * two).mean()
    np.testing.assert_allclose(found[frozenset(["x"])], np.outer(x, x), atol=1e-12)
    np.testing.assert_allclose(found[frozenset(["two"])], np.outer(two, two), atol=1e-12)
    # Independent level effects with half the variance of a slope.
    np.testing.assert_allclose(found[frozenset(["group"])], levels @ levels.T / 2, atol=1e-12)
    np.testing.assert_allclose(found[frozenset(["x", "two"])], np.outer(product, product))


@given(
    st.sampled_from([1e-6, -3.0, 1e7]),
    st.sampled_from([0, 2017, -1e6]),
    st.sampled_from("abc"),
    st.permutations("abc"),
)
def test_units_shifts_references_and_order_change_nothing(scale, shift, reference, order):
    frame = FRAME.assign(x=(FRAME["x"] + shift) * scale, two=(FRAME["two"] + shift) * scale)
    formula = f"C(group, ref='{reference}') * two * x"
    found = kernels(frame, formula, answers={"group": order}, real={"two": [-3]})
    assert_same(found, kernels(), 1e-7)


def test_two_categories_follow_the_two_valued_rule():
    assert_same(kernels(categorical="two"), kernels())


def test_counts_equal_repeated_rows():
    rows = FRAME.index.repeat(FRAME["n"])
    expanded = {term: kernel[np.ix_(rows, rows)] for term, kernel in kernels().items()}
    assert_same(kernels(FRAME.loc[rows], counts=None), expanded)
