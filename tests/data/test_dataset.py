import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from bayeslcr.data import limits
from bayeslcr.data.dataset import prepare
from bayeslcr.data.options.codes import by_column
from bayeslcr.data.recoding import recode_outcomes
from bayeslcr.errors import InputError


@pytest.fixture
def survey():
    random = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "person": [f"p{row}" for row in range(120)],
            "q1": np.resize([1, 2, 3, 4], 120),
            "q2": np.resize(["Often", "Never", "Rarely"], 120),
            "age": random.integers(5, 70, 120),
            "score": random.normal(size=120),
            "sex": random.choice(["F", "M"], 120),
        }
    )


def changed(frame, column, cells):
    frame = frame.astype({column: object})
    for row, cell in cells.items():
        frame.loc[row, column] = cell
    return frame


def test_every_row_is_accounted_for():
    frame = pd.DataFrame(
        {
            "a": [1, None, 2, 1, None, 2, 3],
            "b": ["x", None, None, "y", None, "x", "x"],
            "age": [20, 30, 40, 35, None, None, 50],
            "n": [2, 1, 3, 1, 1, 1, 0],
        },
        index=list("pqrstuv"),
    )
    dataset = prepare(frame, "a,b", "age", counts="n", missing_predictors="drop")
    assert dataset.answers.tolist() == [[0, 0], [1, -1], [0, 1]]
    assert (dataset.answers.dtype, dataset.answers.flags.c_contiguous) == (np.int8, True)
    assert dataset.counts.tolist() == [2, 3, 1]
    assert dataset.index[dataset.used].tolist() == ["p", "r", "s"]
    assert dataset.codebook.items[0].answers == ("1", "2")
    assert dataset.excluded.to_dict("index") == {
        "q": {"row": 2, "reason": "no answers"},
        "t": {"row": 5, "reason": "no answers; missing age"},
        "u": {"row": 6, "reason": "missing age"},
        "v": {"row": 7, "reason": "count is 0"},
    }


def test_ids_stay_as_typed(tmp_path):
    (tmp_path / "s.csv").write_text("id,a\n007,1\n1.0,2\nNA,1\n,2\n12345678901234567891,1\n")
    expected = ["007", "1.0", "NA", "", "12345678901234567891"]
    assert prepare(tmp_path / "s.csv", "*", id="id").index.tolist() == expected
    assert prepare(tmp_path / "s.csv", "a").index.tolist() == [1, 2, 3, 4, 5]
    frame = pl.DataFrame({"id": [2**60 + 1, None], "a": [1, 2]})
    assert prepare(frame, "a", id="id").index[0] == 2**60 + 1
    indexed = pd.DataFrame({"a": [1, 2]}, index=pd.Index(["x", "y"], name="id"))
    assert prepare(indexed, "a", id="id").index.tolist() == ["x", "y"]


def test_names_globs_and_commas():
    names = ["A1", "a2", "age", "Tired, daily?", "x[1]"]
    frame = pd.DataFrame({name: [1, 2] for name in names})

    def chosen(items):
        return [item.name for item in prepare(frame, items).codebook.items]

    assert chosen("A*") == ["A1", "a2"]
    assert chosen(["Tired, daily?", "AGE, A1", "x[1]"]) == ["Tired, daily?", "AGE", "A1", "x[1]"]
    assert chosen("a2,A*") == ["a2", "A1"]


def test_spellings_of_an_answer_are_merged():
    cells = ["Très bien", " très  BIEN.", "Tre\u0300s bien", "None", "none", "None", "n/a"]
    dataset = prepare(pd.DataFrame({"a": cells}), "a")
    assert dataset.codebook.items[0].answers == ("None", "Très bien")
    assert dataset.answers.ravel().tolist() == [1, 1, 1, 0, 0, 0]


def test_declared_answers_include_unused_ones(survey):
    order = ["often", "rarely", "never", "always"]
    dataset = prepare(survey, "q*", answers={"*": range(1, 6), "q2": order})
    assert [item.answers for item in dataset.codebook.items] == [tuple("12345"), tuple(order)]
    assert dataset.answers[:3, 1].tolist() == [0, 2, 1]
    scale = ["Rarely", "Often", "Always", "Never"]
    ordered = survey.assign(q2=pd.Categorical(survey["q2"], scale, ordered=True))
    enum = pl.from_pandas(survey).cast({"q2": pl.Enum(scale)})
    for frame in (ordered, enum):
        assert prepare(frame, "q2").codebook.items[0].answers == tuple(scale)


def test_items_with_one_answer_are_set_aside(survey):
    codebook = prepare(survey.assign(q3="yes", q4=np.nan), "q*").codebook
    assert [item.name for item in codebook.items] == ["q1", "q2"]
    assert [(item.name, item.reason) for item in codebook.set_aside] == [
        ("q3", "only one answer was given, 'yes'"),
        ("q4", "nobody answered it"),
    ]


@pytest.mark.parametrize("missing", [[9], "9", 9.0, {"*": [9]}, {"q*": ["9"]}, {"q1": 9}])
def test_a_code_for_the_items_spares_predictors(survey, missing):
    frame = changed(changed(survey, "q1", {0: 9}), "age", {1: 9}).rename(columns={"age": "q_age"})
    dataset = prepare(frame, "q1,q2", "q_age", missing=missing)
    assert dataset.answers[0, 0] == -1
    assert dataset.used.all()
    assert dataset.predictors["q_age"][1] == 9


def test_a_suspect_code_stops_and_shows_both_remedies(survey):
    frame = changed(changed(survey, "q1", {0: 9, 5: 9}), "age", {3: 999})
    with pytest.raises(InputError) as caught:
        prepare(frame, "q*")
    for part in ("'q1'", "'9' in 2 rows", "missing={'q1': [9]}", "--missing q1=9", "--real q1=9"):
        assert part in str(caught.value)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    with pytest.raises(InputError, match=r"(?s)'age' has '999' in 1 row.*--missing age=999"):
        prepare(frame, "q*", "age", missing=[9, 999])
    dataset = prepare(frame, "q*", "age", missing=by_column(["age=999"]), real=by_column(["q1=9"]))
    assert dataset.codebook.items[0].answers[-1] == "9"
    assert np.flatnonzero(dataset.predictors["age"].isna()).tolist() == [3]


def test_the_more_specific_of_missing_and_real_wins(survey):
    frame = changed(survey, "q1", {0: 9})
    assert prepare(frame, "q*", missing=[9], real={"q1": 9}).answers[0, 0] == 4
    assert prepare(frame, "q*", missing={"q1": 9}, real=[9]).answers[0, 0] == -1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"items": "q1,q22"}, "no column 'q22'. Did you mean 'q2'"),
        ({"items": "z*"}, "No column matches"),
        ({"items": []}, "No items"),
        ({"items": "q1,Q1"}, "listed twice"),
        ({"items": "q1,person"}, "'person' has 120 different values"),
        ({"items": "q1,score"}, "continuous"),
        ({"items": "q1,age"}, "continuous"),
        ({"predictors": "q1"}, "both an item and a predictor"),
        ({"predictors": "agee"}, "Did you mean 'age'"),
        ({"predictors": "person"}, "ids or free text"),
        ({"id": "person", "items": "q1,person"}, "both an item and the id"),
        ({"counts": "score"}, "whole number"),
        ({"categorical": "age"}, "not a predictor"),
        ({"missing": {"q11": 9}}, "Did you mean 'q1'"),
        ({"missing": [9], "real": [9]}, "both missing and real"),
        ({"answers": {"q1": [1, 2, 3]}}, "'4' in 30 rows, beside its declared answers"),
        ({"answers": {"q1": [1, 1.0]}}, "repeat"),
        ({"items": "q1", "missing": [1, 2, 3]}, "None of the items"),
    ],
)
def test_mistakes_are_named(survey, options, message):
    with pytest.raises(InputError, match=message):
        prepare(survey, **{"items": "q*"} | options)


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("age", "forty", r"'age' has 'forty' in 1 row \(row 8\)"),
        ("age", "4_0", "'4_0' in 1 row"),
        ("age", np.inf, "'inf' in 1 row"),
        ("age", "\x1b[2J", r"'\\x1b\[2J' in 1 row"),
        ("q1", "refused", "'refused' in 1 row"),
        ("q2", "#NULL!", "'#NULL!' in 1 row"),
    ],
)
def test_stray_cells_are_named(survey, column, cell, message):
    with pytest.raises(InputError, match=message):
        prepare(changed(survey, column, {7: cell}), "q*", "age")


def test_amounts_and_dates_are_not_taken_for_categories(survey):
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(survey["age"], "D")
    for cells in (survey["age"].map("{} years".format), survey["age"].map("${}".format), dates):
        with pytest.raises(InputError, match="plain numbers"):
            prepare(survey.assign(x=cells), "q*", "x")


def test_weights_given_as_counts_are_sent_to_their_option(survey):
    with pytest.raises(InputError, match=r"survey weights, give it in weights="):
        prepare(survey.assign(w=1.5), "q*", counts="w")


def test_nothing_left_names_the_cause(survey):
    with pytest.raises(InputError, match="'missing age' in 120"):
        prepare(survey.assign(age=np.nan), "q*", "age", missing_predictors="drop")
    with pytest.raises(InputError, match="'age' has no value in any row"):
        prepare(survey.assign(age=np.nan), "q*", "age")


def test_limits(survey):
    with pytest.raises(InputError, match="limit is 10,000,000"):
        prepare(survey.assign(n=1e30), "q*", counts="n")
    with pytest.raises(InputError, match="limit is 10,000,000"):
        prepare(pd.DataFrame({"a": np.zeros(limits.MAX_RESPONDENTS + 1, np.int8)}), "a")
    with pytest.raises(InputError, match="5,001 items"):
        prepare(pd.DataFrame(np.eye(2, limits.MAX_ITEMS + 1)), "*")
    frame = pd.DataFrame({"a": np.arange(1000) % 100, "b": np.arange(1000) % 101, "c": range(1000)})
    assert prepare(frame, "a").answers.max() == 99
    with pytest.raises(InputError, match="limit for an item is 100"):
        prepare(frame, "b")
    with pytest.raises(InputError, match="999 predictor columns"):
        prepare(frame, "a", "C(c)", real={"c": 999})


def test_a_thousand_items_and_no_complete_row():
    codes = np.random.default_rng(1).integers(-1, 3, (60, 1000))
    dataset = prepare(pd.DataFrame(np.where(codes < 0, np.nan, codes)), "*")
    np.testing.assert_array_equal(dataset.answers, codes)


def test_blank_respondents_change_nothing(shared):
    frame = pd.read_csv(shared / "data/gss08.csv")
    items = list(frame)[:6]
    whole = prepare(shared / "data/gss08.csv", items, "AGE,SEX,REGION")
    trimmed = prepare(frame.dropna(subset=items, how="all"), items, "AGE,SEX,REGION")
    assert whole.excluded["reason"].tolist() == ["no answers"] * 3
    assert whole.codebook == trimmed.codebook
    np.testing.assert_array_equal(whole.answers, trimmed.answers)
    pd.testing.assert_frame_equal(whole.predictors, trimmed.predictors)


@pytest.mark.parametrize(
    ("file", "items", "predictors", "shape"),
    [
        ("election", "*G,*B", "PARTY,AGE,EDUC,GENDER", (1785, 12)),
        ("bfi", "A*,C*,E*,N*,O*", "gender,education,age", (2800, 25)),
        ("nhanes_phq9_sleep", "DPQ*,SLQ*", "SLD012,RI*,INDFMPIR", (5533, 13)),
    ],
)
def test_real_surveys_need_no_options(shared, file, items, predictors, shape):
    assert prepare(shared / f"data/{file}.csv", items, predictors).answers.shape == shape


def test_further_columns_line_up_with_the_fit(tmp_path):
    path = tmp_path / "s.csv"
    path.write_text("Title\nid;q;age;arm\n01;9;9;Low\n;;;\n02;1;7,5;high\n03;2;;NA\n")
    dataset = prepare(path, "q", id="id", missing=[9])
    found = recode_outcomes(dataset.codebook, path, "age,arm")
    assert found.index.equals(dataset.index)
    np.testing.assert_array_equal(found["age"], [9, 7.5, np.nan])
    assert found["arm"].cat.codes.tolist() == [0, 1, -1]


def test_options_from_the_command_line():
    values = ["8, 9", "-9", "age=999", 'q*=no,"yes, often",>=3', '"<=5"']
    assert by_column(values) == {
        "*": ["8", "9", "-9", "<=5"],
        "age": ["999"],
        "q*": ["no", "yes, often", ">=3"],
    }
    for value in ("age=", "=9", ""):
        with pytest.raises(InputError, match="age=999"):
            by_column([value])
