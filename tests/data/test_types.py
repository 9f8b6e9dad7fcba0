"""The option ``types``, and the steps of ordinal items."""

import json

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.dataset import prepare
from bayeslcr.data.item_types import ITEM_TYPES, ItemType
from bayeslcr.data.options.types import type_values, types_by_item
from bayeslcr.data.recoding import recode
from bayeslcr.data.text import tidy
from bayeslcr.errors import InputError

FIVE = [1, 2, 3, 4, 5]
OFTEN = ["Never", "Rarely", "Sometimes", "Often", "Always"]


def frame(rows=60, **columns):
    return pd.DataFrame(
        {name: np.resize(np.array(cells, object), rows) for name, cells in columns.items()}
    )


def ordinal(data, **options):
    """The first item's answers, checking that every row still has the answer that it gave."""
    dataset = prepare(data, "*", types="ordinal", **options)
    plain = prepare(data, "*", **options)
    item, unchanged = dataset.codebook.items[0], plain.codebook.items[0]
    given = [item.answers[at] if at >= 0 else None for at in dataset.answers[:, 0]]
    assert given == [unchanged.answers[at] if at >= 0 else None for at in plain.answers[:, 0]]
    assert np.array_equal(recode(dataset.codebook, data).answers, dataset.answers)
    assert Codebook.from_json(dataset.codebook.to_json()) == dataset.codebook
    return list(item.answers)


def stop(data, types="ordinal", **options):
    with pytest.raises(InputError) as error:
        prepare(data, "*", types=types, **options)
    return str(error.value)


MIXED = frame(q1=FIVE, q2=FIVE, q10=FIVE, bmi=np.linspace(18, 40, 60))


@pytest.mark.parametrize(
    ("types", "expected"),
    [
        ("normal", "nnnn"),
        ({"q*": "ordinal", "BMI": "Normal"}, "ooon"),
        ({"bmi": "normal", "q1": "categorical", "q1*": "normal", "q*": "ordinal"}, "conn"),
        ({"bmi": "normal", "*": "ordinal"}, "ooon"),
        ("q*=ordinal,bmi=normal", "ooon"),
        ("q* = ordinal; bmi = normal", "ooon"),
        ("q*=ordinal bmi=normal", "ooon"),
        ("ordinal, bmi=normal", "ooon"),
        ("bmi=normal,ordinal", "ooon"),
        ("q1,q2=ordinal,q10,bmi=normal", "oonn"),
        (["q1,bmi=normal", "q1=ordinal"], "occn"),
    ],
)
def test_forms_and_ranks(types, expected):
    items = prepare(MIXED, "*", types=types).codebook.items
    assert "".join(item.type[0] for item in items) == expected


@pytest.mark.parametrize(
    ("types", "message"),
    [
        ("likert", "'likert' is not a type of item. The types are categorical"),
        ("q1:ordinal", "q\\*=ordinal"),
        ("q1=", "not a type"),
        ({"ordinal": ["q1"]}, "a type for each name"),
        (["ordinal", "normal"], "can't each be"),
        (3, "not a type"),
        ({"q3": "ordinal"}, "'q3', which is not among the items"),
        ({"bmi": "normal"}, "'bmi', which is not among the items"),
        ({"b*": "normal"}, "not among the items"),
    ],
)
def test_mistakes_are_named(types, message):
    with pytest.raises(InputError, match=message):
        prepare(MIXED, "q*", types=types)


def test_a_new_type_needs_only_its_entry(monkeypatch):
    monkeypatch.setitem(ITEM_TYPES, "tally", ItemType(measured=True, whole=True, lowest=0))
    assert "tally (whole numbers from 0 up)" in stop(MIXED, "count")
    assert "or tally for whole numbers" in stop(frame(200, visits=range(150)), None)
    assert "tally" not in (message := stop(MIXED, None)) and "--types bmi=normal" in message


NAMES = st.text("ab =,;*\"'$ordinal", min_size=1).map(tidy) | st.sampled_from(["normal,b"])


@given(st.dictionaries(NAMES.filter(bool), st.sampled_from(list(ITEM_TYPES)), max_size=4))
def test_the_command_reads_what_is_written_for_it(types):
    assert list(types_by_item(type_values(types)).items()) == list(types.items())


def test_a_split_column_stands_for_its_options():
    data = frame(q1=FIVE, pets=["cat;dog", "dog", "cat", "fish;cat"])
    items = prepare(data, "*", split="pets", types={"pets": "ordinal"}).codebook.items
    assert [item.type for item in items] == ["categorical", "ordinal", "ordinal", "ordinal"]


def test_a_guessed_order_stops():
    data = frame(q1=["red", "green", "blue"], q2=FIVE)
    assert "needs the order of the answers to 'q1'" in stop(data)
    assert ordinal(data, answers={"q1": ["red", "green", "blue"]}) == ["red", "green", "blue"]
    times = frame(q1=["Over 1 hour", "15 minutes", "30 minutes"])
    assert "answers={'q1': ['15 minutes', '30 minutes', 'Over 1 hour']}" in stop(times)


def test_two_answers_need_no_order_and_get_none():
    item = prepare(frame(q1=["cat", "dog"]), "q1", types="ordinal").codebook.items[0]
    assert (item.type, item.ordered, item.answers) == ("ordinal", False, ("cat", "dog"))


@pytest.mark.parametrize("aside", ["Don't know", "I don't know", "Other"])
def test_a_non_answer_is_no_step(aside):
    answers = [*OFTEN, aside]
    data = frame(q1=answers)
    typed = data.astype(pd.CategoricalDtype(answers, ordered=True))
    for message in (stop(data), stop(typed), stop(data, answers=answers), stop(data, real=aside)):
        assert f"missing={{'q1': [{aside!r}]}}" in message
    assert ordinal(data, missing=aside) == OFTEN
    assert ordinal(data, answers=answers, real=aside) == answers


def test_a_declared_midpoint_is_a_step():
    answers = ["No", "Not sure", "Yes"]
    assert ordinal(frame(q1=answers), answers=answers) == answers


@pytest.mark.parametrize(
    ("first", "second", "steps"),
    [
        ([1, 2, 4, 5], FIVE, FIVE),
        ([1, 3, 5], FIVE, FIVE),
        ([2, 3, 4], FIVE, [2, 3, 4]),
        ([0, 25, 100], [0, 25, 50, 75, 100], [0, 25, 50, 75, 100]),
        ([0, 5, 10], range(11), [0, 5, 10]),
        ([1, 2, 3], [1, 1.5, 2, 2.5, 3], [1, 2, 3]),
        ([0.1, 0.2, 0.4], [0.1, 0.2, 0.3, 0.4], [0.1, 0.2, 0.3, 0.4]),
        (["Never", "Often", "Always"], OFTEN, OFTEN),
        (["Never", "Sometimes", "Always"], FIVE, ["Never", "Sometimes", "Always"]),
        (["Poor", "Fair", "Very good"], FIVE, ["Poor", "Fair", "Good", "Very good"]),
        (
            ["not at all", "several days", "nearly every day"],
            FIVE,
            ["not at all", "several days", "more than half the days", "nearly every day"],
        ),
        (
            ["Strongly disagree", "Disagree", "Agree", "Strongly agree"],
            FIVE,
            ["Strongly disagree", "Disagree", "Agree", "Strongly agree"],
        ),
    ],
)
def test_steps_that_are_certain_are_restored(first, second, steps):
    assert ordinal(frame(q1=first, q2=list(second))) == list(map(str, steps))


@pytest.mark.parametrize(
    ("columns", "remedy"),
    [
        ({"q1": [1, 2, 4, 5]}, "give:\n  answers={'q1': [1, 2, 3, 4, 5]}"),
        ({"q1": [1, 2, 4, 5], "q2": [1, 2], "a1": FIVE, "a2": FIVE}, "q1=1,2,3,4,5"),
        ({"q1": [1, 2, 4, 5], "q2": [1, 2, 4, 5], "q3": FIVE}, "Nobody gave '3'"),
        ({"q1": [0, 1, 2, 4, 12]}, "answers={'q1': [0, 1, 2, 4, 12]}"),
        ({"q1": ["Never", "Rarely", "Often", "Always"]}, "Nobody gave 'Sometimes'"),
        ({"q1": ["1 = Low", "2 = Some", "4 = Top"]}, "seem to skip some"),
    ],
)
def test_a_gap_that_may_be_a_step_stops(columns, remedy):
    data = frame(120, **columns)
    assert remedy in stop(data, real=[12])
    answers = dict(columns)
    assert ordinal(data, answers=answers) == list(map(str, columns["q1"]))


def test_a_missing_code_is_never_restored():
    assert ordinal(frame(q1=FIVE, q2=FIVE), missing={"q1": 3}) == ["1", "2", "4", "5"]


def test_a_step_given_only_in_an_excluded_row_is_kept():
    data = frame(q1=[1, 2, 4, 5], age=range(20, 80))
    data.loc[0] = [3, None]
    item = prepare(data, "q1", "age", types="ordinal").codebook.items[0]
    assert item.answers == ("1", "2", "3", "4", "5")


@pytest.mark.parametrize(
    ("labels", "steps"),
    [
        (dict(zip(FIVE, "abcde", strict=True)) | {9: "Refused"}, list("abcde")),
        ({1: "a", 2: "b", 4: "d", 5: "e"}, list("abde")),
        ({1: "a", 3: "c", 5: "e"}, ["a", "2", "c", "4", "e"]),
    ],
)
def test_value_labels_give_the_steps(tmp_path, labels, steps):
    data = frame(q1=[1, 2, 4, 5]).astype(float)
    pyreadstat.write_sav(
        data, str(path := tmp_path / "t.sav"), variable_value_labels={"q1": labels}
    )
    assert ordinal(path) == steps


@settings(max_examples=30)
@given(st.sets(st.integers(0, 6), min_size=3), st.integers(0, 1))
def test_positions_are_as_far_apart_as_the_numbers(given, start):
    numbers = sorted(start + number for number in given)
    data = frame(q1=numbers, q2=range(start, start + 7))
    dataset = prepare(data, "*", types="ordinal", real=[7])
    steps = (data["q1"] - numbers[0]).to_numpy(int)
    spacing = steps.max() // dataset.answers[:, 0].max()
    assert np.array_equal(dataset.answers[:, 0] * spacing, steps)


def test_an_old_codebook_is_categorical_and_a_damaged_type_is_refused():
    codebook = prepare(MIXED, "*", types="q1=ordinal,bmi=normal").codebook
    text = json.dumps(codebook.to_json(), allow_nan=False)
    assert Codebook.from_json(json.loads(text)) == codebook
    old = json.loads(text)
    old["items"] = [{k: v for k, v in old["items"][0].items() if k not in ("type", "real")}]
    assert Codebook.from_json(old).items[0].type == "categorical"
    damage = [(0, "type", "x"), (0, "type", "normal"), (0, "ordered", False)]
    damage += [(3, "type", "ordinal"), (3, "plausible", None), (3, "plausible", [2, 1])]
    for position, name, value in damage:
        content = json.loads(text)
        content["items"][position][name] = value
        with pytest.raises(InputError, match="damaged"):
            Codebook.from_json(content)


def test_the_option_for_items_that_look_ordinal():
    def option(types=None, **columns):
        return prepare(frame(**columns), "*", types=types).codebook.ordinal_types

    colours = ["red", "green", "blue"]
    assert option(a=FIVE, b=["cat", "dog"]) == "ordinal"
    assert option(a=FIVE, b=colours, c=colours) == {"a": "ordinal"}
    wanted = {"*": "ordinal", "d": "normal"}
    assert option("d=normal", a=FIVE, b=FIVE, c=FIVE, d=FIVE) == wanted
