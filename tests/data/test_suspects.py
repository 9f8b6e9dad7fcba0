"""One rule for doubtful values, whatever part the column has."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayeslcr.data.dataset import prepare, read_all
from bayeslcr.data.options.doubts import Doubtful
from bayeslcr.data.options.request import Request

ROLES = ["items", "predictors", "outcomes"]


def read(cells, role, **options):
    frame = pd.DataFrame({"x": cells, "q": np.resize([0, 1], len(cells))})
    return read_all(frame, Request.of(**{"items": "q", role: "x"} | options))


def doubted(cells, role, **options):
    """The values that the stop proposes as missing."""
    try:
        read(cells, role, **options)
    except Doubtful as stop:
        assert all(doubt.remedy for doubt in stop.doubts), stop
        return sorted(code for doubt in stop.doubts for code in doubt.remedy.codes)
    return []


def texts(values):
    return sorted(map(str, values))


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("times", [1, 20])
@pytest.mark.parametrize(
    ("scale", "suspects"),
    [
        ([1, 2, 3, 4], [9]),
        ([1, 2, 3, 4], [99]),
        ([1, 2, 3, 4], [-9]),
        ([1, 2, 3, 4], [-2, -1]),
        ([1, 2], [-2, -1]),
        ([1, 1, 2, 2, 3, 3, 3], [-3, -2, -1]),
        ([0, 1], [-2, -1]),
        ([1, 2, 3, 4, 5], [7]),
        ([1, 2, 3, 4, 5], [-99, 8, 9]),
        ([1, 2, 3, 4, 5], [9, 555]),
        ([0, 1, 2, 3], [7, 9]),
        ([0, 1, 2, 3], [-1]),
        ([0, 1], [-9, -8]),
        ([1, 5], [9]),
        (range(1, 8), [9]),
        (range(10), [99]),
        (range(11), [-9]),
        (range(11), [-3, -2, -1]),
        (range(11), [77, 88, 999]),
        (range(-3, 4), [-9, 9]),
        (["Never", "Often", "Always"], [-99]),
        (["Never", "Often", "Always"], ["Refused", "Prefer not to say", "Don't know", "DK"]),
        (["No", "Yes"], ["Don't know/Not sure", "(VOL.) Refused", "N/A - not applicable"]),
        (["No", "Yes"], ["Not asked", "I'd rather not answer this question", "D/K", "N.A."]),
        (["Nein", "Ja"], ["k. A.", "Verweigert", "Ne se prononce pas", "No responde"]),
        ([-2, -1, 0, 1, 2], [-9]),
        (["Rot", "Blau"], ["Keine Angabe", "#NULL!", 9]),
        ([1, 2, 3], ["DK/Refused", "?", "x"]),
    ],
)
def test_codes_stop_until_declared(scale, suspects, times, role):
    cells = [*scale] * 40 + suspects * times
    assert doubted(cells, role) == texts(suspects)
    assert not doubted(cells, role, missing={"x": suspects})


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize(
    "scale",
    [
        range(11),
        range(1, 10),
        range(-3, 4),
        range(-10, 11),
        range(0, 101, 10),
        [0, 1, 2, 5, 9, 10],
        [1, 2, 3, 4, 6, 7],
        [1, 3, 5, 7, 9],
        [-1, 1],
        [-1, 0],
        [-1, 0, 1],
        [-5, 0, 5],
        [-2, -1, 0, 1, 2, 3],
        [-3, -2, -1, 1, 2, 3],
        [7, 8, 9],
        [10, 20, 50],
        [0, 1, 4, 12, 52, 365],
        ["None", "Some", "Other"],
        ["DK", "DE", "NC", "SE"],
    ],
)
def test_ordinary_scales_pass(scale, role):
    assert not doubted([*scale] * 20, role)


def test_two_rare_negatives_are_no_half_of_a_scale():
    assert doubted([0, 1, 2, 3] * 40 + [-1, -2] * 9, "items") == ["-1", "-2"]


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("opinion", ["I don't know", "I\u2019m not sure", "No opinion", "Unsure"])
def test_an_opinion_in_the_respondents_voice_is_an_answer(opinion, role):
    assert not doubted(["Agree", opinion, "Disagree"] * 20, role)


def test_an_opinion_is_no_amount(tmp_path):
    cells = [1, 2, 3, "No opinion"] * 20
    item = read(cells, "items")[0].codebook.items[0]
    assert (item.answers, item.ordered) == (("1", "2", "3", "No opinion"), False)
    assert doubted(cells, "predictors") == ["No opinion"]
    frame = pd.DataFrame({"x": np.resize(range(1, 7), 60), "q": np.resize([0, 1], 60)})
    labels = {"x": {6: "I don't know"}}
    pyreadstat.write_sav(frame, path := tmp_path / "t.sav", variable_value_labels=labels)
    assert not prepare(path, "x").codebook.items[0].ordered
    with pytest.raises(Doubtful, match="'6' in 10 rows"):
        prepare(path, "q", "x")


def stops(draw, items, predictors=None):
    """In how many of 100 simulated files the run stops."""
    random, count = np.random.default_rng(0), 0
    for _ in range(100):
        frame = pd.DataFrame({name: draw(random) for name in [*items, predictors] if name})
        try:
            prepare(frame.assign(q=np.resize([0, 1], len(frame))), [*items, "q"], predictors)
        except Doubtful:
            count += 1
    return count


ITEMS = [f"item{number}" for number in range(8)]


def test_a_skewed_two_sided_scale_seldom_stops():
    assert stops(lambda random: random.binomial(6, 0.65, 200) - 3, ITEMS) <= 10


@pytest.mark.parametrize(
    ("scale", "rows"), [([0.45, 0.25, 0.12, 0.1], 40), ([0.15, 0.31, 0.31, 0.15], 150)]
)
def test_two_negative_codes_stop_beside_a_floor_or_a_bell(scale, rows):
    chances = [0.02, 0.06, *scale]
    assert stops(lambda random: random.choice(range(-2, 4), rows, p=chances), ITEMS) == 100


def test_change_scores_seldom_stop():
    def change(random):
        return random.normal(2, 3, 40).round()

    assert stops(change, [], "x") <= 25
    assert stops(change, [], "weight_change") <= 7


@pytest.mark.parametrize("times", [2, 30])
@pytest.mark.parametrize(("scale", "value"), [(range(1, 6), 11), (range(4), 6), ([1, 2], -10)])
def test_any_value_well_off_an_items_scale_stops(scale, value, times):
    assert doubted([*scale] * 40 + [value] * times, "items") == [str(value)]


def test_a_heap_below_all_incomes_stops():
    assert doubted([*range(3000, 90_000, 500), *[999] * 12], "predictors") == ["999"]


def test_days_of_the_week_pass_where_nobody_said_six():
    days = [0, 0, 1, 2, 3, 4, 5, 7] * 5
    frame = pd.DataFrame({"walks": days, "runs": [6, *days[1:]]})
    assert prepare(frame, "*").codebook.items[0].answers == tuple("0123457")


def test_a_rare_answer_can_be_kept_as_the_stop_says():
    cells = ["Leeds", "York"] * 30 + ["Bath"]
    with pytest.raises(Doubtful, match="--real x=Bath"):
        read(cells, "items")
    assert "Bath" in read(cells, "items", real={"x": "Bath"})[0].codebook.items[0].answers
    assert not doubted(["Nie", "Oft"] * 30 + ["Immer"], "items")


def test_a_step_that_nobody_chose_is_known_from_the_other_items():
    frame = pd.DataFrame({f"q{number}": np.resize(range(1, 8), 42) for number in (1, 2, 3)})
    frame["q4"] = [*np.resize(range(1, 6), 40), 7, 7]
    assert prepare(frame, "q*").codebook.items[3].answers == tuple("123457")
    with pytest.raises(Doubtful, match="'7' in 2 rows"):
        prepare(frame, "q4")


AGES = list(range(18, 86)) * 3
SCORES = np.random.default_rng(1).normal(size=200).tolist()


@pytest.mark.parametrize("role", ROLES[1:])
@pytest.mark.parametrize(
    ("values", "suspects"),
    [
        (AGES, [999]),
        (AGES, [-1, 998, 999]),
        (AGES, [99] * 12),
        (AGES, [999] * 12 + [1985]),
        (AGES, [999] * 90 + [1985, 2001, 450]),
        (AGES, [-9] * 9 + [-400]),
        ([*AGES, 99], []),
        (range(18, 100), []),
        (SCORES, [-9, 99]),
        ([*SCORES, -1, 1], []),
        ([-3, -2, -2, 2, 2, 3, *[-1, 0, 0, 1] * 8], [-9, 9]),
        (np.linspace(15, 45, 50), [99.9]),
        ([*range(0, 90_000, 500), 999], [9_999_999]),
        (range(0, 90_000, 500), [9999] * 10),
        ([0] * 60 + [1] * 30 + [2] * 9 + [3, 3, 4, 5, 7], []),
    ],
)
def test_measurements(values, suspects, role):
    assert doubted([*values, *suspects], role) == texts(set(suspects))


@given(st.sets(st.sampled_from([-99, -9, 999, 9999, 1985, 20_000]), min_size=1), st.randoms())
def test_no_value_hides_another(suspects, random):
    cells = AGES + [code for code in suspects for _ in range(random.randint(1, 3))]
    random.shuffle(cells)
    assert doubted(cells, "predictors") == texts(suspects)


@pytest.mark.parametrize("size", [30, 200, 3000])
def test_skewed_measurements_pass(size):
    random = np.random.default_rng(size)
    draws = [
        lambda: random.lognormal(10, 0.8, size).round(),
        lambda: random.lognormal(7, 1.5, size).round(2),
        lambda: random.gamma(0.5, 2000, size).round() * (random.random(size) < 0.4),
        lambda: random.negative_binomial(2, 0.3, size),
        lambda: random.poisson(2, size),
        lambda: random.standard_t(4, size),
    ]
    stops = sum(bool(doubted(draw(), "outcomes")) for draw in draws for _ in range(25))
    assert stops <= 3


def test_wild_values_can_be_declared_without_naming_them():
    cells = [*AGES, 1985]
    kept = read(cells, "predictors", real={"x": "(extreme)"})[0]
    assert kept.predictors["x"].max() == 1985
    assert "1985" not in str(kept.codebook.to_json())
    assert read(cells, "predictors", missing={"x": "(extreme)"})[0].predictors["x"].max() == 85


def test_counts_weigh_as_repeated_rows():
    table = pd.DataFrame({"x": [*range(18, 86), 99], "n": [1] * 68 + [9]})
    table["q"] = table["x"] % 2
    with pytest.raises(Doubtful, match="'99' in 9 respondents"):
        prepare(table, "q", "x", counts="n")


def test_marks_for_a_blank_can_be_real():
    cells = ["EU", "NA", "APAC", None] * 10
    dataset = read(cells, "predictors", real={"x": "NA"})[0]
    assert dataset.codebook.design.variables[0].levels == ("APAC", "EU", "NA")
    assert dataset.predictors["x"].notna().sum() == 30


# In the reference data, the columns that do hold codes for no answer.
CODED = {
    "nhanes_phq9_sleep": {"DMDEDUC2": {"Don't Know"}},
    "nhanes_2017_design": dict.fromkeys(
        [f"DPQ0{n}0" for n in range(1, 10)] + ["SLQ030", "SLQ050", "SLQ120", "DMDEDUC2", "HSD010"],
        frozenset({"7", "9"}),
    ),
}


def test_every_column_of_the_reference_data_passes_but_for_its_true_codes(shared):
    files = sorted((shared / "data").glob("*.csv"))
    assert len(files) > 10
    for file in files:
        frame = pd.read_csv(file, dtype=str, keep_default_na=False)
        coded = CODED.get(file.stem, {})
        expected = {name: set(frame[name]) & codes for name, codes in coded.items()}
        items = [name for name in frame if frame[name].nunique() <= min(12, len(frame) / 2)]
        for options in ({"items": items}, {"items": items[0], "outcomes": list(frame)}):
            if not expected:
                read_all(file, Request.of(**options))
                continue
            with pytest.raises(Doubtful) as stop:
                read_all(file, Request.of(**options))
            for doubt in stop.value.doubts:
                name = doubt.finding.split("'")[1]
                assert set(doubt.remedy.codes) == expected[name], doubt
            assert {doubt.finding.split("'")[1] for doubt in stop.value.doubts} == set(expected)
