import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.columns.ordering import is_scale, natural_order
from bayeslcr.data.dataset import prepare
from bayeslcr.data.options.doubts import Doubtful
from bayeslcr.data.scoring import order_doubts
from bayeslcr.errors import InputError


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
        "Disagree|Agree|I don't know",
        "15 minutes or less|16-30 minutes|31-60 minutes|More than 1 hour",
        "Less than half an hour|30 minutes to 1 hour|1-2 hours|Over 2 hours",
        "Never|Monthly or less|2-4 times a month|2-3 times a week|4 or more times a week",
        "Not during the past month|Less than once a week|Once or twice a week|Daily",
        "5 times a year|3 times a week|Twice a day",
        "Nie|Selten|Manchmal|Oft|Immer",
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


def test_a_remedy_has_times_in_order_with_the_steps_that_an_item_lacks():
    times = ["15 minutes or less", "16-60 minutes", "More than 1 hour"]
    frame = pd.DataFrame({"a": times[::-1] * 2, "b": times[::2] * 3})
    remedy = str(Doubtful(order_doubts(prepare(frame, "*").codebook.items))).splitlines()[-1]
    assert eval(f"dict({remedy})") == {"answers": {"a": times, "b": times}}


@pytest.mark.parametrize(
    "answers", ["Calm|Tense|Wild", "Under 2 hours|90 minutes|1 day", "2 hours|Twice a week"]
)
def test_no_remedy_declares_a_guess(answers):
    cells = answers.split("|") * 6
    (doubt,) = order_doubts([item_of(cells)])
    assert doubt.remedy is None and "q=LOWEST,...,HIGHEST" in doubt.otherwise
    with pytest.raises(InputError) as stop:
        item_of(cells, answers=["LOWEST", "...", "HIGHEST"])
    assert "--missing" not in str(stop.value)


def test_not_sure_is_a_step_only_between_the_ends():
    assert is_scale(["No", "Not sure", "Yes"], ["1", "2", "3"])
    assert not is_scale(["No", "Yes", "Not sure"], ["1", "2", "3"])
