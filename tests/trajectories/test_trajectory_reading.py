"""Files of visits as people save them: long or wide, with ages, dates or numbered labels."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from studies import quick_fit

import bayeslcr
from bayeslcr import InputError
from bayeslcr.api.study import Study
from bayeslcr.data import limits
from bayeslcr.data.dataset import prepare
from bayeslcr.sampling.problem import build_problem

OPTIONS = {"types": "normal", "id": "id"}


@pytest.fixture(scope="module")
def long():
    data = bayeslcr.simulate(6, 60, dropout=0.1).rename(columns={"time": "age"})
    return data.assign(visit=data.groupby("id").cumcount())


def read(data, time="age", **options):
    return prepare(data, "y1", time=time, **OPTIONS | options)


def kernel_rows(data, time):
    study = Study.of(data, "y1", time=time, classes=2, **OPTIONS)
    return build_problem(study.dataset, study.specification).rows.curves.moments


@settings(max_examples=10)
@given(origin=st.floats(-3000, 3000), unit=st.floats(0.01, 400), seed=st.integers(0, 99))
def test_the_origin_and_unit_of_time_and_the_order_of_visits_change_nothing(
    long, origin, unit, seed
):
    within = long.sample(frac=1, random_state=seed).sort_values("id", kind="stable")
    moved = within.assign(age=origin + unit * within["age"])
    assert kernel_rows(moved, "age") == pytest.approx(kernel_rows(long, "age"), abs=1e-4)


def test_dates_give_the_same_classes_as_numbers(long):
    days = (long["age"] * 365).round()
    dates = pd.Timestamp("2019-01-13") + pd.to_timedelta(days, "D")
    options = OPTIONS | {"classes": 2, "random": "none"}
    by_day = quick_fit(long.assign(age=days), "y1", time="age", **options)
    by_date = quick_fit(long.assign(age=dates), "y1", time="age", **options)
    assert by_date.shares.to_numpy() == pytest.approx(by_day.shares.to_numpy(), abs=1e-4)
    at_date, at_day = by_date.trajectories("2020-01-13"), by_day.trajectories(365)
    assert at_date.to_numpy() == pytest.approx(at_day.to_numpy(), abs=1e-3)
    assert "per year" in by_date.summary()
    with pytest.raises(InputError, match="fit's unit"):
        by_date.predict(long)


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%Y%m%d"]
)
def test_dates_as_they_are_typed(long, form):
    dates = pd.Timestamp("2032-01-13") + pd.to_timedelta((long["age"] * 365).round(), "D")
    typed = read(long.assign(age=dates.dt.strftime(form)))
    assert typed.times == pytest.approx(read(long.assign(age=dates)).times, nan_ok=True)


@pytest.mark.parametrize("label", ["week {}", "V{}", "{} months", "T_{}"])
def test_numbered_labels_are_their_numbers(long, label):
    labelled = long.assign(visit=long["visit"].map(label.format))
    assert read(labelled, "visit").times == pytest.approx(read(long, "visit").times, nan_ok=True)


def widened(long):
    wide = long.pivot(index="id", columns="visit", values=["y1", "age"])
    return wide.set_axis([f"{name}_{visit}" for name, visit in wide.columns], axis=1).reset_index()


@pytest.mark.parametrize(("time", "column"), [(None, "visit"), ("age_{time}", "age")])
def test_a_wide_file_is_its_long_one(long, time, column):
    wide, wanted = widened(long), read(long, column)
    found = prepare(wide, "y1_{time}", time=time, **OPTIONS)
    assert found.times == pytest.approx(wanted.times, nan_ok=True)
    assert found.values == pytest.approx(wanted.values, nan_ok=True)
    fit = quick_fit(wide, "y1_{time}", time=time, classes=2, random="none", **OPTIONS)
    as_long = long.rename(columns={"visit": "time"})
    assert fit.predict(as_long).to_numpy() == pytest.approx(fit.membership.to_numpy())
    assert fit.predict(wide, append=True)["class"].tolist() == fit.assigned.tolist()


def test_a_predictor_that_changes_is_taken_at_the_first_visit(long):
    dataset = prepare(
        long.iloc[::-1].assign(dose=long["age"] * 2), "y1", "dose", time="age", **OPTIONS
    )
    assert dataset.predictors["dose"].to_numpy() == pytest.approx(2 * dataset.times[:, 0])
    assert dataset.codebook.growth.changing == ("dose",)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (lambda data: data["age"].mask(data.index == 7), "gives no time for 1 row"),
        (lambda data: data["age"].mask(data.index == 7, 9999), "9999"),
        (lambda data: data["visit"].clip(upper=3), "has the time '3' in both"),
        (
            lambda data: data["visit"].map("week {}".format).replace("week 0", "baseline"),
            "baseline",
        ),
        (
            lambda data: (
                data["visit"].map("0{0}/11/2020".format).replace("00/11/2020", "05/10/2020")
            ),
            "day or the month",
        ),
        (
            lambda data: data["visit"].map("2020-03-2{}".format).mask(data.index == 7, "soon"),
            "but also 'soon'",
        ),
    ],
)
def test_doubtful_times_stop_with_their_cause(long, times, message):
    with pytest.raises(InputError, match=message):
        read(long.assign(age=times(long)))


def test_visits_at_one_time_can_be_declared_distinct(long):
    tied = long.assign(age=long["visit"].clip(upper=3))
    assert read(tied, real={"age": ["(distinct)"]}).attended.sum() == len(long)


def test_codes_whose_labels_are_other_times_are_questioned(long, tmp_path):
    import pyreadstat

    labels = {"visit": {0: "Baseline", 1: "1 month", 2: "6 months", 3: "12 months", 4: "2 years"}}
    pyreadstat.write_sav(long, tmp_path / "cohort.sav", variable_value_labels=labels)
    with pytest.raises(InputError, match="code 2 means '6 months'"):
        read(tmp_path / "cohort.sav", "visit")
    found = read(tmp_path / "cohort.sav", "visit", real={"visit": [2, 3, 4]})
    assert found.codebook.growth.schedule == (0, 1, 2, 3, 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"id": None}, "whose each row is"),
        ({"wave": "visit"}, "Leave out one of them"),
        ({"where": "visit == 0"}, "no change to describe"),
        ({"where": "visit < 2", "time": "visit", "random": "slope"}, "three different times"),
        ({"time": None, "where": "visit == 0", "degree": 1}, "are for trajectories"),
        ({"degree": 5}, "from 1 to 4"),
        ({"trait": True, "items": "y1,x1,x2"}, "random effects"),
        ({"select": "items"}, "keeps its curves"),
        ({"min_gain": 0}, "cannot be used with time="),
    ],
)
def test_options_that_cannot_apply_are_refused(long, options, message):
    with pytest.raises(InputError, match=message):
        quick_fit(long, **OPTIONS | {"items": "y1", "time": "age"} | options)


def test_two_times_have_straight_lines(long):
    fit = quick_fit(long, "y1", time="visit", where="visit < 2", classes=1, **OPTIONS)
    assert list(fit.curve_coefficients.index.unique("term")) == ["intercept", "linear"]
    assert fit.checks.curves.empty and "slope" not in fit.random_choice.index


def test_too_many_visits_are_refused():
    times = np.arange(limits.MAX_VISITS + 1)
    with pytest.raises(InputError, match="visits of one person"):
        read(pd.DataFrame({"id": 1, "age": times, "y1": np.sin(times)}))
