"""Items whose numbers are modelled as they are."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.dataset import prepare
from bayeslcr.data.outcomes import check_same_rows
from bayeslcr.data.recoding import recode
from bayeslcr.errors import InputError

ROWS = 80
HEIGHTS = np.random.default_rng(1).normal(170, 9, ROWS).round(1)
VISITS = np.resize([0, 0, 1, 0, 2, 1, 3, 5, 4, 0], ROWS)


def frame(cells, *first):
    """The column x between two questions, with other cells at its top."""
    column = np.array(cells, object)
    column[: len(first)] = first
    size = len(column)
    return pd.DataFrame(
        {"q1": np.resize([1, 2, 3], size), "x": column, "q2": np.resize([1, 2], size)}
    )


def read(data, type="normal", **options):
    """The data set, checking that its saved codebook reads the same rows in the same way."""
    dataset = prepare(data, "*", types={"x": type}, **options)
    codebook = Codebook.from_json(dataset.codebook.to_json())
    assert codebook == dataset.codebook
    again = recode(codebook, data)
    assert np.array_equal(again.answers, dataset.answers)
    assert np.array_equal(again.values, dataset.values, equal_nan=True)
    return dataset


def stop(data, type="normal", **options):
    with pytest.raises(InputError) as error:
        prepare(data, "*", types={"x": type}, **options)
    return str(error.value)


def test_items_keep_their_order_and_rows_need_only_one_value():
    data = frame(HEIGHTS, None, None).astype(float)
    data.loc[1:2, ["q1", "q2"]] = None
    dataset = read(data)
    item = dataset.codebook.items[1]
    assert (item.name, item.answers, item.ordered, item.measured) == ("x", (), True, True)
    assert dataset.excluded.to_numpy().tolist() == [[2, "no answers"]]
    assert dataset.answers[:2].tolist() == [[0, 0], [-1, -1]]
    assert np.array_equal(dataset.values[:, 0], [np.nan, *HEIGHTS[2:]], equal_nan=True)


def test_only_measured_items():
    dataset = read(frame(HEIGHTS, None)[["x"]])
    assert dataset.answers.shape == (ROWS - 1, 0) and dataset.answers.dtype == np.int8
    assert dataset.values[:, 0].tolist() == HEIGHTS[1:].tolist()


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.integers(-20, 20), st.sampled_from(".,"))
def test_a_file_gives_the_numbers_in_any_unit(tmp_path_factory, seed, power, decimal):
    numbers = np.random.default_rng(seed).uniform(-3, 5, 40) * 10.0**power
    path = tmp_path_factory.mktemp("units") / "t.csv"
    frame(numbers).astype({"x": float}).to_csv(path, sep=";", decimal=decimal, index=False)
    data = prepare(path, "*", types="x=normal")
    assert data.values[:, 0].tolist() == numbers.tolist()
    assert np.array_equal(recode(data.codebook, path).values, data.values)


@pytest.mark.parametrize("code", [999, -9, 1700, "Refused", "tall", np.inf])
def test_a_doubtful_value_stops_until_it_is_declared(code):
    data = frame(HEIGHTS, code)
    assert f"--missing x={code}" in stop(data)
    assert np.isnan(read(data, missing={"x": code}).values[:, 0]).sum() == 1


@pytest.mark.parametrize("code", [77, 99, -9])
def test_codes_among_counts(code):
    data = frame(VISITS, code, code)
    assert f"--missing x={code}" in stop(data, "poisson")
    assert np.isnan(read(data, "poisson", missing=[code]).values[:2]).all()
    assert read(data, real={"x": code}).values[0] == code


@pytest.mark.parametrize("extreme", [1700, 1.7, 400])
def test_extremes_are_kept_or_dropped_alike_in_new_rows(extreme):
    data = frame(np.tile(HEIGHTS, 4), extreme)
    assert read(data, real={"x": "(extreme)"}).values[0] == extreme
    dropped = read(data, missing={"x": "(extreme)"})
    assert np.isnan(dropped.values[:, 0]).tolist() == [True] + [False] * (4 * ROWS - 1)
    assert extreme not in dropped.codebook.items[1].plausible


def test_long_tailed_counts_seldom_stop():
    random, stops = np.random.default_rng(1), 0
    for mean in np.resize([1, 3, 8, 20], 40):
        try:
            read(frame(random.negative_binomial(0.7, 0.7 / (0.7 + mean), 300)), "poisson")
        except InputError:
            stops += 1
    assert stops <= 2


def test_a_code_for_all_items_does_not_blank_real_values():
    hours = np.resize([7, 8, 6, 7, 9, 5, 6.5, 8, 10, 4], ROWS)
    data = frame(hours)
    data.loc[:3, "q1"] = [7, 9, 7, 9]
    assert "real={'x': [7, 9]}" in stop(data, missing=[7, 9])
    dataset = read(data, missing=[7, 9], real={"x": [7, 9]})
    assert dataset.values[:, 0].tolist() == hours.tolist()
    assert recode(dataset.codebook, data, missing=[7]).values[0] == 7
    with pytest.raises(InputError, match="--real x=8"):
        recode(dataset.codebook, data, missing=[8])
    assert np.isnan(read(data, missing={"*": [7, 9], "x": [7, 9]}).values[0])


def test_labelled_codes_and_declared_missing_values(tmp_path):
    data, path = frame(HEIGHTS, 998, 999, 0).astype(float), tmp_path / "t.sav"
    labels = {"x": {998: "Not sure", 999: "Refused"}}
    options = {"variable_value_labels": labels, "missing_ranges": {"x": [0]}}
    pyreadstat.write_sav(data, str(path), **options)
    assert '--missing "x=998,999"' in stop(path)
    assert np.isnan(read(path, missing={"x": ["Not sure", 999]}).values[:, 0]).sum() == 3
    assert read(path, missing={"x": [998, 999]}, real={"x": 0}).values[2] == 0


@pytest.mark.parametrize(
    ("data", "type", "message"),
    [
        (frame(np.resize(["Never", "Often", "Always"], ROWS)), "normal", "--types x=ordinal"),
        (frame(np.resize(["red", "green"], ROWS)), "normal", "--types x=categorical"),
        (frame(np.resize([True, False], ROWS)), "poisson", "holds whole numbers from 0 up"),
        (frame(pd.date_range("2020", periods=ROWS)), "normal", "dates, times"),
        (frame([f"{height} cm" for height in HEIGHTS]), "normal", "plain numbers"),
        (
            frame(VISITS, 1, 2.5),
            "poisson",
            "'2.5' in row 2, but a poisson item holds whole numbers",
        ),
        (frame(VISITS - 2), "poisson", "--types x=normal"),
        (frame(HEIGHTS * 1e200), "normal", "the limit for a normal item is 1e+50"),
        (frame(VISITS * 10**10), "poisson", "the limit for a poisson item is 1e+09"),
        (frame(HEIGHTS * 1e-200), "normal", "too little to compute with"),
        (frame(np.resize([0.3, 0.1 + 0.2], ROWS)), "normal", "too little to compute with"),
        (frame(VISITS % 2), "normal", "types={'x': 'categorical'}"),
    ],
)
def test_what_cannot_be_measured_is_named(data, type, message):
    assert message in stop(data, type)


def test_a_count_may_have_two_values():
    assert read(frame(VISITS % 2), "poisson").values.max() == 1


def test_new_rows_are_held_to_the_type():
    codebook = read(frame(VISITS), "poisson").codebook
    assert recode(codebook, frame([6, None])).values[0] == 6
    for cell, message in ((1.5, "whole numbers"), (999, "--missing x=999"), ("two", "'two'")):
        with pytest.raises(InputError, match=message):
            recode(codebook, frame([cell, 1]))


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        ([2.5, None] * 40, "only one answer was given, '2.5'"),
        ([None] * 80, "nobody answered it"),
        ([2.5] + [None] * 79, "fewer than 5 respondents answered it"),
        ([f"my remark number {row} here" for row in range(80)], "it holds free text or ids"),
    ],
)
def test_set_aside_like_any_other(cells, reason):
    dataset = read(frame(cells))
    assert [item.reason for item in dataset.codebook.set_aside] == [reason]
    assert dataset.values.shape == (ROWS, 0)


def test_answers_for_all_items_pass_over_it():
    assert read(frame(HEIGHTS), answers=[1, 2, 3]).values[0] == HEIGHTS[0]
    assert "lists answers for 'x'" in stop(frame(HEIGHTS), answers={"x": [1, 2]})


def test_a_row_of_rare_numbers_is_a_respondent():
    data = pd.DataFrame({"x": VISITS, "y": VISITS[::-1]}, dtype=float)
    data.loc[5] = [2.5, 1.5]
    dataset = prepare(data, "*", types="normal")
    assert dataset.used.all() and recode(dataset.codebook, data).used.all()


def test_other_values_are_other_rows():
    dataset = read(frame(HEIGHTS, None))
    check_same_rows(dataset, frame(HEIGHTS, None), None, None)
    with pytest.raises(InputError, match="Row 2 has other"):
        check_same_rows(dataset, frame(HEIGHTS, None, 150), None, None)
