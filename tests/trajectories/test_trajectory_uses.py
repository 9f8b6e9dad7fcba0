"""What is done with a fit of trajectories: its tables, predictions, files, reports and privacy."""

import docx
import numpy as np
import pandas as pd
import pytest
from studies import QUICK, quick_fit, reloaded

import bayeslcr
from bayeslcr import Curve, InputError, TrajectoryScenario
from bayeslcr.posterior.analysis.analysis import shareable

COHORT = {"id": "id", "time": "time"}
EVERY_TYPE = TrajectoryScenario(
    [
        Curve([(0, 1), (3, -1)], intercept_sd=0.5),
        Curve([(-1, 0.6), (1, -0.6)], "categorical", intercept_sd=1),
        Curve([(-0.5, 0.3), (0.5, -0.3)], "ordinal", intercept_sd=0.5, steps=(0.5, 0, -0.5)),
        Curve([(0.5, 0.2), (1.5, -0.3)], "poisson", intercept_sd=0.4),
        Curve([(0.5, 0.2), (1.5, -0.3)], "negative_binomial", 0.5, 0.4),
        Curve([(0, 0.5), (2, -0.7)], "censored", intercept_sd=0.6, floor=0),
    ],
    [(0.3,), (0,)],
    times=(0, 1, 2, 4),
    level_correlation=0.5,
)


@pytest.fixture(scope="module")
def data():
    frame = bayeslcr.simulate(6, 300, dropout=(0.05, 0.15))
    rng, people = np.random.default_rng(0), frame["id"].to_numpy() - 1
    later = 2.0 * (frame["true_class"] == 2) + rng.normal(size=300)[people]
    return frame.assign(later=later, x2=frame["x2"].mask(people % 10 == 0), weight=1 + people % 3)


@pytest.fixture(scope="module")
def fit(data):
    options = {"classes": 3, "random": "slope", "outcomes": "later"}
    return quick_fit(data, "y1", "x1,x2", types="normal", **COHORT, **options)


def true_order(fit):
    """The fitted class of each of scenario 6's: steady, falling and rising."""
    change = fit.growth.loc[("y1", "", "change"), "mean"].sort_values()
    return change.index[[1, 0, 2]]


def assert_near(table, truth, sds=3.5):
    assert np.all(abs(table["mean"] - np.ravel(truth)) < sds * table["sd"]), table


def test_the_tables_have_the_truth_in_the_users_units(fit):
    fit, origin = (
        fit.relabel(order=list(true_order(fit)), reference=true_order(fit)[0]),
        fit.time_origin,
    )
    a, b, c = np.transpose([(10, 0, 0), (18, -3.5, 0.4), (11, 0, 0.6)])
    level, slope = a + b * origin + c * origin**2, b + 2 * c * origin
    assert_near(fit.curve_coefficients, [level, slope, c])
    assert_near(fit.growth, [level, slope, 4.4 * b + 4.4**2 * c])
    assert_near(fit.trajectories([0, 3]), [a, a + 3 * b + 9 * c])
    assert_near(fit.means, level)
    assert_near(fit.random_sds, [np.hypot(2, 0.4 * origin), 0.4])
    assert_near(fit.coefficients.xs("x1", level="term"), [0.8, -0.8])
    assert_near(fit.outcomes, [0, 2, 0])
    assert fit.missing.loc["x2", "missing"] == 30


def test_a_first_visit_says_less_than_three_and_all_give_the_membership(fit, data):
    truth = true_order(fit)[data.groupby("id")["true_class"].first() - 1]

    def chance_of_truth(visits):
        table = fit.predict(data.groupby("id").head(visits))
        return table.to_numpy()[np.arange(300), fit.classes.get_indexer(truth)].mean()

    assert 1 / 3 < chance_of_truth(1) < chance_of_truth(3) < chance_of_truth(5)
    pd.testing.assert_frame_equal(fit.predict(data), fit.membership)
    appended = fit.predict(data, append=True)
    assert appended["class"].tolist() == fit.assigned[data["id"]].tolist()
    assert fit.predict(data.head(1).assign(y1=np.nan)).sum(axis=1).tolist() == pytest.approx([1])


def test_a_saved_fit_is_whole_and_can_go_on(fit, tmp_path):
    again = reloaded(fit, tmp_path / "fit.nc")
    for name in ("growth", "random_sds", "random_choice", "observed_trajectories", "membership"):
        pd.testing.assert_frame_equal(getattr(again, name), getattr(fit, name))
    assert again.summary() == fit.summary()
    assert again.extend(20, progress=False).posterior.run.kept == QUICK["draws"] + 20
    assert "curve_coefficient" in fit.to_arviz().posterior


def test_a_fit_without_its_rows_predicts_and_reports(fit, data, tmp_path):
    shared = reloaded(fit, tmp_path / "shared.nc", rows=False)
    assert shared.predict(data.dropna()).to_numpy() == pytest.approx(
        fit.predict(data.dropna()).to_numpy()
    )
    assert shared.continuum.verdict == fit.continuum.verdict
    shared.report(tmp_path / "shared.tex")
    assert "Cubic curves did not fit" in (tmp_path / "shared.tex").read_text()
    with pytest.raises(InputError, match="no single person"):
        shared.plot.trajectories(individuals=True)


def test_only_the_owner_can_draw_individuals(fit):
    lines = [len(fit.plot.trajectories(individuals=each).axes[0].lines) for each in (False, True)]
    assert lines == [3 * 4, 3 * 4 + 150]  # a curve, two limits and the observed means
    with pytest.raises(InputError, match="in place of profiles"):
        fit.plot.lines()


def test_a_tiny_class_and_a_lone_late_visit_are_withheld(tmp_path):
    data = bayeslcr.simulate(TrajectoryScenario([Curve([(0, 1)])], [(0,)]), 80)
    data["y1"] += 7.0 * (data["id"] <= 2)
    data.loc[len(data) - 1, "time"] = 5.4321
    fit = quick_fit(data, "y1", types="normal", classes=2, random="none", **COHORT)
    view = shareable(fit.posterior)
    for table in (
        view.estimates("trajectory"),
        view.estimates("growth"),
        view.observed_trajectories,
    ):
        assert table["mean"].xs(2, level="class").isna().all()
        assert table["mean"].xs(1, level="class").notna().any()
    shared = reloaded(fit, tmp_path / "shared.nc", rows=False)
    assert np.isnan(shared.posterior.draws.curves[:, 1]).all()
    assert shared.posterior.codebook.growth.span == (0, 4) and "5.43" not in fit.summary()
    with pytest.warns(UserWarning, match="withheld"):
        assert shared.predict(data).sum().tolist() == [80, 0]


def test_the_manuscript_follows_the_checklist(fit, tmp_path):
    fit.report(tmp_path / "paper.docx")
    document = docx.Document(tmp_path / "paper.docx")
    text = " ".join(paragraph.text for paragraph in document.paragraphs)
    checklist = next(it for it in document.tables if it.cell(1, 0).text.startswith("1. The metric"))
    assert len(checklist.rows) == 1 + 21
    for words in (
        "growth mixture model",
        "van de Schoot, R.",
        "missing at random",
        "Mean trajectories",
    ):
        assert words in text
    assert f"was {fit.growth['mean'].iloc[0]:.2f} (95% CrI" in text
    assert "within classes" not in text.partition("Results")[0]


def test_weights_count_as_copies_and_widen_the_intervals(data):
    options = COHORT | {"types": "normal", "classes": 3, "random": "intercept"}
    weighted = quick_fit(data, "y1", weights="weight", **options)
    copies = quick_fit(data, "y1", counts="weight", **options)
    gaps = (weighted.growth["mean"] - copies.growth["mean"]) / weighted.growth["sd"]
    assert abs(gaps).max() < 0.5
    assert np.median(weighted.growth["sd"] / copies.growth["sd"]) > 1.35  # root 2, and more


def test_compare_counts_people_and_its_bootstrap_finds_the_second_class():
    scenario = TrajectoryScenario([Curve([(0, 1), (3, -1)])], [(0,), (0,)])
    options = COHORT | QUICK | {"types": "normal", "random": "none", "degree": 1, "progress": False}
    with pytest.warns(bayeslcr.ConvergenceWarning):
        table = bayeslcr.compare(
            bayeslcr.simulate(scenario, 60), "y1", [2, 3], bootstrap=19, **options
        )
    assert table["respondents"].tolist() == [60, 60]
    assert table["recommended"].tolist() == [True, False]
    assert table.loc[2, "bootstrap_p"] == 0.05


def test_items_of_every_type_give_their_true_mean_curves(tmp_path):
    data, large = (
        bayeslcr.simulate(EVERY_TYPE, 64, missing=0.05),
        bayeslcr.simulate(EVERY_TYPE, 20_000),
    )
    options = {"classes": 2, "random": "intercept", "degree": 1, "draws": 60, "warmup": 60}
    fit = quick_fit(data, "y*", types=EVERY_TYPE.types, **COHORT, **options)
    fit = fit.relabel(
        order=list(fit.trajectories([0]).loc[("y1", "", 0), "mean"].sort_values().index)
    )
    truth = (
        large.assign(y2=large["y2"] == 2)
        .groupby(["time", "true_class"])[list(EVERY_TYPE.types)]
        .mean()
    )
    assert_near(fit.trajectories(), truth.T)
    assert_near(fit.random_sds, [0.5, 1, 0.5, 0.4, 0.4, 0.6])
    assert_near(fit.random_correlations, np.full(15, 0.5))
    fit.report(tmp_path / "report.html")
    assert "Probability of y2 = 2" in (tmp_path / "report.html").read_text()
