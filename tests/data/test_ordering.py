import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.columns.ordering import natural_order
from bayeslcr.data.dataset import prepare


@pytest.mark.parametrize(
    "scale",
    [
        "Never|Rarely|Sometimes|Often|Always",
        "Rarely|Sometimes|Usually|Don't know",
        "NO|YES",
        "Strongly disagree|Disagree|Neutral|Agree|Strongly agree",
        "Not at all|Several days|More than half the days|Nearly every day",
        "Never|Rarely - 1 time a month|Often- 5-15 times a month|Almost always (daily)",
        "Not at all difficult|Somewhat difficult|Very difficult|Extremely difficult",
        "Poor|Fair|Good|Very good|Excellent",
        "1 Extremely well|2 Quite well|10 Not at all",
        "None|1|2|More than 2",
        "Under 18|18-24|25-64|65+",
        "$5,000|$20,000",
        "Black|White|Other",
        "site2|site10",
    ],
)
def test_scales(scale):
    answers = scale.split("|")
    for shuffled in (answers[::-1], sorted(answers)):
        assert [shuffled[at] for at in natural_order(shuffled)] == answers


@given(st.lists(st.text() | st.text("0123456789.,-<² "), max_size=6))
def test_any_text_gets_an_order(answers):
    assert sorted(natural_order(answers)) == list(range(len(answers)))


def item_of(cells, **options):
    return prepare(pd.DataFrame({"q": cells}), "q", **options).codebook.items[0]


@pytest.mark.parametrize(
    "scale",
    [
        "0|1|2",
        "No|Yes",
        "Never|Rarely|Sometimes|Often|Always",
        "Strongly disagree|Disagree|Agree|Strongly agree",
        "Not at all difficult|Somewhat difficult|Very difficult",
        "1 = Awful|2 = So-so|5 = Grand",
        "1 Awful|2|3 Grand",
        "None|1|2|More than 2",
        "0|Under 5 days|5-9 days|10 days or more",
        "Less than 1 hour|1-2 hours|More than 2 hours",
        "Under $5,000|$5,000 to $19,999|$20,000+",
    ],
)
def test_a_certain_order(scale):
    answers = scale.split("|")
    item = item_of(answers[::-1] * 6)
    assert item.ordered and list(item.answers) == answers


@pytest.mark.parametrize(
    "answers",
    [
        "Most|None|Several",
        "Female|Male",
        "site2|site10",
        "15 minutes or less|16-30 minutes|More than 1 hour",
        "1 week|2 days|3 months",
        "500-999|1.000-1.999",
        "11 pm|12 pm",
        "1-5|3-4",
        "Never|Sometimes|Now and then",
        "Never|Occasionally|Sometimes",
        "No|Yes, a lot|Yes, a little",
        "Never|Often|Other",
        "Never|Often|I don't know",
    ],
)
def test_a_guessed_order(answers):
    answers = answers.split("|")
    assert not item_of(answers * 6, real=answers).ordered
    assert item_of(answers * 6, answers=answers).ordered


def test_only_an_ordered_categorical_declares_its_order():
    words = ["Often", "Never", "Always"]
    unordered = item_of(pd.Categorical(words * 6, words))
    assert unordered.ordered and unordered.answers == ("Never", "Often", "Always")
    fruit = ["Pear", "Apple", "Fig"]
    assert not item_of(pd.Categorical(fruit * 6, fruit)).ordered
    assert item_of(pd.Categorical(fruit * 6, fruit, ordered=True)).ordered


def test_a_codebook_without_the_field_keeps_only_orders_that_show():
    frame = pd.DataFrame({"a": [1, 2], "b": ["Never", "Often"], "c": ["Most", "None"], "d": 3})
    content = prepare(frame, "*", answers={"c": ["None", "Most"]}).codebook.to_json()
    for item in content["items"]:
        del item["ordered"]
    content["set_aside"] = [{"name": "d", "reason": "only one answer was given, '3'"}]
    assert [item.ordered for item in Codebook.from_json(content).items] == [True, True, False]


def test_an_item_set_aside_keeps_its_answer():
    same = pd.Categorical(["Often"] * 2, ["Never", "Often"], ordered=True)
    frame = pd.DataFrame({"a": [1, 2], "b": 3, "c": same, "d": None})
    kept = [(item.answer, item.scale) for item in prepare(frame, "*").codebook.set_aside]
    assert kept == [("3", ()), ("Often", ("Never", "Often")), (None, ())]
