import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayeslcr.data.columns.ordering import natural_order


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
