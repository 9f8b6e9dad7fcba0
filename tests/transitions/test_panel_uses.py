"""What is done with a panel's fit: saving, prediction, effects, outcomes and comparison."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import bayeslcr
from bayeslcr import InputError
from bayeslcr.api.study import Study
from bayeslcr.data.predictors.distribution import Distribution
from bayeslcr.posterior.withheld import Withheld
from bayeslcr.sampling.problem import build_problem
from bayeslcr.storage.checkpoint import Checkpoint

pytestmark = pytest.mark.filterwarnings("ignore::bayeslcr.ConvergenceWarning")

ITEMS = ["y1", "y2", "y3", "y4"]
SCENARIO = bayeslcr.Scenario(
    [[(0.85, 0.15), (0.2, 0.8)]] * 4,
    [(0, 0), (-1, 1)],
    transitions=[[(0.6, 0.4), (0.1, 0.9)], [(0.85, 0.15), (0.3, 0.7)]],
    transition_slopes={"treated": [(0, -0.5), (1.5, 0)], "stress": [(0, 0.7), (0, 0)]},
)
PANEL = {"id": "id", "wave": "wave", "progress": False}
QUICK = PANEL | {"classes": 2, "chains": 2, "draws": 200, "select": "none"}


def with_outcomes(whole, seed=0):
    """One outcome follows the last class alone, and the other follows the first alone."""
    classes = whole.pivot(index="id", columns="wave", values="true_class")
    noise = np.random.default_rng(seed).normal(0, 0.3, (2, len(classes)))
    return pd.DataFrame({"late": classes[3] + noise[0], "early": 2 * classes[1] + noise[1]})


WHOLE = bayeslcr.simulate(SCENARIO, 1500)
OUTCOMES = with_outcomes(WHOLE)
DATA = bayeslcr.simulate(SCENARIO, 1500, dropout=(0.03, 0.4)).join(OUTCOMES, "id")
# With the predictors known at every wave, none needs imputing.
NEW = WHOLE[WHOLE["id"] <= 6].copy()
NEW.loc[NEW["wave"] > NEW["id"] % 3 + 1, ITEMS] = np.nan


@pytest.fixture(scope="module")
def fit():
    planned = WHOLE.drop(columns=ITEMS).merge(DATA[["id", "wave", *ITEMS]], how="left")
    options = {"transition_predictors": "treated,stress", "transitions": "by_wave"}
    data = planned.join(OUTCOMES, "id")
    found = bayeslcr.fit(data, ITEMS, "x1", outcomes="late,early", **options, **QUICK)
    is_reversed = found.profiles["mean"]["y1", "2"].diff().iloc[1] < 0
    return (found.relabel(order=[2, 1]) if is_reversed else found), data


def moves(draws, interval, treated, stress):
    coefficients = draws.transition_coefficients
    log_odds = coefficients[..., interval] + coefficients[..., 2:] @ [treated, stress]
    return softmax(log_odds, axis=-1)


def by_enumeration(fit, rows, intervals=(0, 1)):
    """One person's (wave, class) probabilities, summed over every path in each draw."""
    draws = fit.posterior.draws
    profiles = draws.profiles.astype(float).reshape(len(draws), 2, len(ITEMS), 2)
    joint = softmax(draws.coefficients @ [1, rows["x1"].iloc[0]], axis=1)
    for wave, (_, row) in enumerate(rows.iterrows()):
        step = np.ones((len(draws), 2))
        for item, answer in enumerate(row[ITEMS]):
            step = step if pd.isna(answer) else step * profiles[:, :, item, int(answer) - 1]
        if wave:
            step = step[:, None] * moves(draws, intervals[wave - 1], row["treated"], row["stress"])
            joint = np.einsum("d...h,dhk->d...hk", joint, step)
        else:
            joint = joint * step
    axes = set(range(1, joint.ndim))
    joint = (joint / joint.sum(axis=tuple(axes), keepdims=True)).mean(axis=0, keepdims=True)
    return np.vstack([joint.sum(axis=tuple(axes - {axis})) for axis in sorted(axes)])


def widened(frame):
    wide = frame.pivot(index="id", columns="wave", values=[*ITEMS, "stress"])
    wide.columns = [f"{name}_{wave}" for name, wave in wide.columns]
    return frame.groupby("id")[["x1", "treated"]].first().join(wide).reset_index()


def test_predictions_are_the_sum_over_paths_from_a_long_or_a_wide_file(fit):
    expected = np.vstack([by_enumeration(fit[0], rows) for _, rows in NEW.groupby("id")])
    for new in (NEW, widened(NEW)):
        found = fit[0].predict(new)
        assert found.index[:4].tolist() == [(1, "1"), (1, "2"), (1, "3"), (2, "1")]
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_next_wave_repeats_the_last_interval_and_holds_what_it_is_not_given(fit):
    held = NEW[NEW["wave"] == 3].assign(wave=4, **dict.fromkeys(ITEMS, np.nan))
    given = held[held["id"] <= 2].assign(stress=2.5, y1=[np.nan, 2])
    whole = pd.concat([NEW, given, held[held["id"] > 2]])
    expected = [by_enumeration(fit[0], rows, (0, 1, 1)) for _, rows in whole.groupby("id")]
    with pytest.warns(UserWarning, match="repeats the last ones, from wave 2 to wave 3"):
        found = fit[0].predict(pd.concat([NEW, given]), next_wave=4)
    np.testing.assert_allclose(found, np.vstack(expected), atol=1e-5)


@pytest.mark.filterwarnings("ignore:The transitions differ")
def test_a_next_wave_changes_nothing_at_the_others_even_with_missing_predictors(fit):
    first = NEW[NEW["wave"] == 1]
    found = fit[0].predict(first, next_wave=["4", "5"])
    np.testing.assert_allclose(found.drop(["4", "5"], level="wave"), fit[0].predict(first))
    np.testing.assert_allclose(found.sum(axis=1), 1)


def test_a_forecast_from_two_waves_with_the_wave_as_a_predictor_or_a_trait():
    data = DATA[DATA["id"] <= 200]
    short = bayeslcr.fit(
        data[data["wave"] < 3], ITEMS, transition_predictors="stress", trait=True, **QUICK
    )
    found = short.predict(data[data["wave"] == 1], next_wave=3, scores=True)
    assert found.notna().all(axis=None) and (found.groupby("id")["trait"].nunique() == 1).all()

    trend = bayeslcr.fit(data, ITEMS, transition_predictors="wave", **QUICK)
    blank = NEW.assign(**{item: NEW[item].where(NEW["wave"] == 1) for item in ITEMS})
    with_rows = pd.concat([blank, blank[blank["wave"] == 3].assign(wave=4)])
    pd.testing.assert_frame_equal(
        trend.predict(NEW[NEW["wave"] == 1], next_wave=4), trend.predict(with_rows, next_wave=4)
    )


def test_the_classes_are_appended_to_the_users_own_rows(fit, tmp_path):
    expected = fit[0].predict(NEW)[2].unstack()
    shuffled = NEW.sample(frac=1, random_state=0)
    shuffled.to_csv(tmp_path / "new.csv", index=False)
    for new in (shuffled, tmp_path / "new.csv"):
        found = fit[0].predict(new, append=True)
        assert list(found) == [*NEW, "class", "probability_1", "probability_2"]
        wanted = expected.to_numpy()[shuffled["id"] - 1, shuffled["wave"] - 1]
        np.testing.assert_allclose(found["probability_2"], wanted)
        np.testing.assert_array_equal(found["class"], 1 + (wanted > 0.5))
    wide = fit[0].predict(widened(NEW), append=True)
    np.testing.assert_allclose(wide.filter(like="probability_2_"), expected)
    again = fit[0].predict(wide, append=True)
    assert again[list(wide)].equals(wide)
    np.testing.assert_allclose(again.filter(like="lca_probability_2_"), expected)


@pytest.mark.parametrize("next_wave", [1, True, ["4", "4"], ""])
def test_a_next_wave_must_be_a_new_name(fit, next_wave):
    with pytest.raises(InputError, match="name of a new wave"):
        fit[0].predict(NEW, next_wave=next_wave)


def test_a_predictor_that_was_fixed_cannot_change_in_new_rows(fit):
    with pytest.raises(InputError, match="never changed in the fit"):
        fit[0].predict(NEW.assign(treated=NEW["wave"] // 3))


def test_class_probabilities_are_those_at_the_first_wave(fit):
    draws = fit[0].posterior.draws
    table = fit[0].class_probabilities({"x1": 0.5})
    np.testing.assert_allclose(table["mean"], softmax(draws.coefficients @ [1, 0.5], 1).mean(0))
    for each in (table, fit[0].probability_curve("x1"), fit[0].marginal_effects):
        assert set(each["wave"]) == {"1"}


def test_transitions_at_chosen_predictors(fit):
    posterior, data = fit[0].posterior, fit[1]
    table = fit[0].transitions_at({"treated": [0, 1], "stress": 0.5})
    expected = np.array([[moves(posterior.draws, t, x, 0.5) for t in (0, 1)] for x in (0, 1)])
    np.testing.assert_allclose(table["mean"], expected.mean(axis=2).ravel())
    differences = table.loc["treated=1, stress=0.5"]
    np.testing.assert_allclose(
        differences["difference_sd"], (expected[1] - expected[0]).std(axis=1).ravel(), rtol=0.01
    )

    stress = data.loc[data["wave"] == 3, "stress"]
    by_person = np.array([moves(posterior.draws, 1, 1, x).mean(axis=0) for x in stress])
    members = posterior.wave_probabilities[:, 1, :, None]
    averaged = fit[0].transitions_at({"treated": 1})["mean"]["treated=1", "3"]
    wanted = (members * by_person).sum(axis=0) / members.sum(axis=0)
    np.testing.assert_allclose(averaged, wanted.ravel(), atol=2e-4)


@pytest.mark.parametrize("wave", [1, 3])
def test_outcomes_are_the_means_by_the_class_at_one_wave_of_all_the_people(fit, wave):
    """Each outcome follows another wave's class too, and so does dropping out."""
    view = fit[0] if wave == 3 else fit[0].with_outcomes(fit[1], "late,early", outcome_wave=wave)
    classes = WHOLE[WHOLE["wave"] == wave].set_index("id")["true_class"]
    truth = OUTCOMES.groupby(classes).mean().to_numpy().T.ravel()
    assert (np.abs(view.outcomes["mean"] - truth) < 2.5 * view.outcomes["sd"]).all()
    assert view.outcomes["sd"].max() < 0.08
    assert view.outcomes_verdict.startswith(f"Outcomes are by the class at wave {wave}.")
    for name in ("outcomes", "outcome_tests", "outcome_contrasts", "assigned_description"):
        assert set(getattr(view, name)["wave"]) == {str(wave)}


def test_adjusted_outcomes_and_survival_are_by_that_wave_too(fit):
    last = WHOLE[WHOLE["wave"] == 3].set_index("id")["true_class"]
    time = np.random.default_rng(1).exponential(1 / np.where(last == 2, 3, 1))
    times = pd.DataFrame({"time": time.clip(max=1), "died": time < 1}, last.index)
    view = fit[0].with_outcomes(
        fit[1].join(times, "id"), "late", survival=("time", "died"), adjust_for="treated"
    )
    difference, hazard = view.outcomes.iloc[1], view.hazard_ratios.loc[2]
    assert abs(difference["difference"] - 1) < 3 * difference["difference_sd"] < 0.15
    assert 2 < hazard["lower"] < 3 < hazard["upper"] and hazard["wave"] == "3"
    assert "must be counted from that wave" in view.outcomes_verdict


def test_an_outcome_wave_must_be_one_of_the_waves(fit):
    with pytest.raises(InputError, match="no wave '9'"):
        fit[0].with_outcomes(fit[1], "late", outcome_wave=9)
    with pytest.raises(InputError, match="needs a panel study"):
        bayeslcr.fit(bayeslcr.simulate(1, 50), "y*", outcomes="x1", outcome_wave=1)


def test_a_saved_fit_gives_the_same_results_and_goes_on(fit, tmp_path):
    view = fit[0].with_outcomes(fit[1], "late", outcome_wave=2)
    view.save(tmp_path / "fit.nc")
    loaded = bayeslcr.load(tmp_path / "fit.nc")
    for name in ("transitions", "transition_odds_ratios", "membership", "outcomes"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(view, name))
    pd.testing.assert_frame_equal(
        *(each.extend(20, progress=False).transitions for each in (loaded, view))
    )


def test_a_fit_without_its_rows_still_predicts(fit, tmp_path):
    fit[0].save(tmp_path / "fit.nc", rows=False)
    loaded = bayeslcr.load(tmp_path / "fit.nc")
    for result in (
        lambda each: each.transitions,
        lambda each: each.transition_odds_ratios,
        lambda each: each.predict(NEW),
        lambda each: each.transitions_at({"treated": 1, "stress": 0}),
    ):
        pd.testing.assert_frame_equal(result(loaded), result(fit[0]))
    with pytest.raises(InputError, match="Give values for 'stress' too"):
        loaded.transitions_at({"treated": 1})


@pytest.mark.parametrize("complete", [0, 2])
def test_a_person_is_blank_if_their_missing_predictor_has_no_distribution(fit, complete):
    codebook = fit[0].posterior.codebook
    waves = replace(codebook.waves, distribution=Distribution())
    withheld = bayeslcr.Fit(fit[0].posterior.with_codebook(replace(codebook, waves=waves)))
    whole = WHOLE[WHOLE["id"] <= 6]
    new = whole[(whole["id"] <= complete) | (whole["wave"] != 2)]
    with pytest.warns(UserWarning, match="left blank"):
        found = withheld.predict(new)
    np.testing.assert_allclose(found[: 3 * complete], fit[0].predict(whole)[: 3 * complete])
    assert found[3 * complete :].isna().all(axis=None)


def test_withheld_transitions_are_not_given_at_chosen_predictors(fit):
    record = Withheld(screened=True, transition_columns=["stress"])
    with pytest.raises(InputError, match="withholds coefficients"):
        bayeslcr.Fit(fit[0].posterior.with_attached(withheld=record)).transitions_at({"treated": 1})


def test_arviz_has_the_transitions_and_a_likelihood_for_each_person(fit):
    tree = fit[0].to_arviz()
    means = tree.posterior["transition"].mean(["chain", "draw"]).to_numpy()
    # These draws also have the sampling error of the average over people, whose mean is near 0.
    np.testing.assert_allclose(means.ravel(), fit[0].transitions["mean"], atol=1e-3)
    by_person = tree.log_likelihood["answers"]
    assert by_person.sizes["respondent"] == 1500
    total = tree.sample_stats["total_log_likelihood"]
    np.testing.assert_allclose(by_person.sum("respondent"), total, rtol=1e-5)


def test_a_checkpoint_belongs_to_its_waves_and_their_predictors(fit, tmp_path):
    def checkpoint(data, by_wave=False):
        options = {"id": "id", "wave": "wave", "transition_predictors": "stress", "classes": 2}
        study = Study.of(data, ITEMS, **options)
        problem = build_problem(study.dataset.with_transitions(by_wave), study.specification)
        return Checkpoint(tmp_path / "run.npz", problem)

    data = WHOLE[WHOLE["id"] <= 40]
    written = checkpoint(data)
    written.offer(replace(fit[0].posterior.run, adjusted=None))
    written.write()
    assert checkpoint(data).read().kept == 200
    for other in (checkpoint(data.assign(stress=-data["stress"])), checkpoint(data, by_wave=True)):
        with pytest.raises(InputError, match="other data"):
            other.read()


def test_an_interrupted_fit_resumes_to_the_same_result(tmp_path, monkeypatch):
    def run(**options):
        data = DATA[DATA["id"] <= 200]
        return bayeslcr.fit(data, ITEMS, transition_predictors="treated", **QUICK, **options)

    def interrupt(self, run):
        offer(self, run)
        raise KeyboardInterrupt

    offer, path = Checkpoint.offer, tmp_path / "run.npz"
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "offer", interrupt)
        run(checkpoint=path)
    assert path.exists()
    pd.testing.assert_frame_equal(run(checkpoint=path, resume=True).transitions, run().transitions)


def test_a_comparison_counts_people_and_says_which_transitions_it_has():
    data = DATA[DATA["id"] <= 300]
    table = bayeslcr.compare(data, ITEMS, [1, 2], bootstrap=19, chains=2, draws=200, **PANEL)
    assert "Every row has a transition matrix for each interval" in table.attrs["verdict"]
    assert table["parameters"].tolist() == [4, 13] and (table["respondents"] == 300).all()
    bic = -2 * table["log_likelihood"] + table["parameters"] * np.log(300)
    np.testing.assert_allclose(table["bic"], bic)
    np.testing.assert_allclose(table["loo"], -table["aic"] / 2, atol=3)
    assert table.loc[2, "bootstrap_p"] == 0.05 and table.loc[2, "recommended"]


def test_the_two_stage_workflow_is_refused():
    with pytest.raises(InputError, match="cannot be used with two_stage"):
        bayeslcr.two_stage(NEW, ITEMS, **PANEL)
