"""One population must not be called types, real groups must be, and the wording must be true."""

import numpy as np
import pandas as pd
import profiles as designs
import pytest
from studies import quick_fit

import bayeslcr
from bayeslcr.posterior.analysis.analysis import shareable
from bayeslcr.posterior.analysis.gaps import gaps
from bayeslcr.report.analysis_tables import convergence
from bayeslcr.report.manuscript.content import Text, manuscript


def fitted(values, **options):
    data = pd.DataFrame(values).add_prefix("q") if isinstance(values, np.ndarray) else values
    return quick_fit(data, "q*", **{"types": "normal", "real": designs.REAL} | options)


def summary(fit):
    return " ".join(fit.summary().split())


def prose(fit):
    elements = manuscript(shareable(fit.posterior), None)
    return " ".join(each.text for each in elements if isinstance(each, Text))


def factors(rows, items, loading, count=2):
    rng = np.random.default_rng(1)
    common = rng.normal(size=(rows, count))[:, np.arange(items) % count]
    return loading * common + np.sqrt(1 - loading**2) * rng.normal(size=(rows, items))


@pytest.mark.parametrize(
    ("items", "loading", "count"), [(16, 0.55, 2), (20, 0.63, 1), (20, 0.7, 2)]
)
def test_many_correlated_items_of_one_population_have_one_class(items, loading, count):
    fit = fitted(factors(300, items, loading, count))
    assert len(fit.correlations) and (len(fit.classes), fit.continuum.finding) == (1, "continuum")
    assert "not fit well" not in summary(fit)


def test_classes_that_are_passed_over_despite_their_bic_are_marked():
    table = fitted(factors(300, 20, 0.45, 1)).covariance_choice
    assert table.loc[("equal", 2), "bic"] < table.loc[table["reported"], "bic"].item()
    assert table.loc[("equal", 2), "flaw"] == "correlated"


@pytest.mark.parametrize("option", [{"covariance": "equal"}, {"classes": 4}])
def test_independent_classes_that_were_asked_for_are_held_against_one_population(option):
    fit = fitted(factors(300, 16, 0.55), **option)
    assert len(fit.classes) > 2 and fit.covariance == "equal"
    assert fit.continuum.finding == "continuum"


@pytest.mark.parametrize("draw", [designs.many_independent, designs.two_factors])
def test_three_classes_on_many_items_are_types(draw):
    fit = fitted(designs.simulated(draw, 3, 1))
    assert (len(fit.classes), fit.continuum.finding) == (3, "types")


@pytest.mark.parametrize(("noise", "missing"), [(0.0, 0.0), (0.015, 0.0), (0.0, 0.2)])
@pytest.mark.parametrize("options", [{}, {"classes": 1, "covariance": "shared"}])
def test_a_total_beside_its_parts_is_refused(noise, missing, options):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(factors(400, 4, 0.6, 1)).add_prefix("q")
    data.insert(1, "q_total", data[["q0", "q1", "q2"]].sum(axis=1) + rng.normal(0, noise, 400))
    message = "'q_total' follows almost exactly from 'q0', 'q1', 'q2', as.*Leave it out"
    with pytest.raises(bayeslcr.InputError, match=message):
        fitted(data.mask(rng.random(data.shape) < missing), **options)


def test_items_that_are_only_closely_related_keep_their_sds():
    values = factors(400, 3, 0.997, 1)
    sds = fitted(values, classes=1).sds
    assert list(sds["mean"]) == pytest.approx(values.std(axis=0), rel=0.04)


@pytest.mark.parametrize(("items", "missing"), [(2, 0.0), (5, 0.0), (5, 0.3)])
def test_a_gap_shows_types(items, missing):
    data = designs.simulated(designs.gap, 2, 1).iloc[:, :items]
    fit = fitted(data.mask(np.random.default_rng(0).random(data.shape) < missing))
    assert (len(fit.classes), fit.continuum.finding) == (2, "types")
    assert "a clear gap between every two classes" in prose(fit)


@pytest.mark.parametrize("draw", [designs.log_normal, designs.correlated_floor])
@pytest.mark.parametrize("covariance", ["shared", "diagonal"])
def test_a_tail_or_a_floor_is_no_gap(draw, covariance):
    fit = fitted(designs.simulated(draw, 1, 1), classes=2, covariance=covariance)
    assert not fit.lacks_evidence and not gaps(fit.posterior).any()
    assert fit.continuum.finding != "types"


@pytest.mark.parametrize("seed", [2, 3])
def test_crossing_classes_with_a_floor_are_types(seed):
    fit = fitted(designs.simulated(designs.floor, 3, seed))
    assert (len(fit.classes), fit.continuum.finding) == (3, "types")


def test_other_items_beside_one_correlated_population_do_not_make_types():
    types = {"q[0-3]": "normal"}
    one = fitted(designs.simulated(designs.with_yes_no, 1, 1), types=types)
    three = fitted(designs.simulated(designs.with_yes_no, 3, 1), types=types, classes=3)
    assert len(one.classes) > 2 and one.continuum.finding == "unclear"
    assert "cannot correlate the other items" in summary(one) and "not correlate" in prose(one)
    assert three.continuum.finding == "types"


def three_classes(means, sds):
    rng = np.random.default_rng(0)
    errors = rng.multivariate_normal([0, 0, 0], 0.5 + 0.5 * np.eye(3), 400)
    return np.array(means)[rng.integers(3, size=400)] + errors * sds


def test_the_mixtures_own_shape_is_not_called_skew():
    fit = fitted(three_classes([[50, 50, 50], [65, 50, 65], [50, 65, 80]], 2).round())
    assert len(fit.classes) == 3 and "ties" in summary(fit) and "skew" not in summary(fit)


def test_classes_far_apart_on_one_item_are_not_said_to_be_one():
    fit = fitted(three_classes([[120, 24, 5.0], [150, 25, 5.2], [125, 33, 7.5]], [8, 2, 0.5]))
    assert len(fit.classes) == 3 and "may be one class" not in summary(fit)
    assert "Correlations" in [row[0] for row in convergence(fit.posterior).rows]


def test_censoring_is_advised_only_for_an_item_with_a_floor():
    values = factors(600, 3, 0.0)
    for first, is_advised in ((np.exp(values[:, 0]), False), (values[:, 0].clip(0), True)):
        fit = fitted(np.column_stack([first, values[:, 1:]]), classes=2, covariance="diagonal")
        assert "may be one class" in summary(fit)
        assert ("For a floor" in summary(fit)) == is_advised


def test_two_measurements_are_not_asked_for_an_order():
    assert fitted(factors(200, 2, 0.0)).continuum.verdict.endswith("needs 3 items.")


def test_the_methods_name_a_type_in_words():
    counts = designs.simulated(designs.counts, 1, 1)
    assert "5 negative binomial items" in prose(
        fitted(counts, types="negative_binomial", classes=1)
    )
