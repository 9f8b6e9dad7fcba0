"""Waves are put in order of time, or the run stops."""

import pandas as pd
import pytest
from panels import long_frame, read

from bayeslcr import InputError
from bayeslcr.data.panel.wave_order import certain_order


@pytest.mark.parametrize(
    "listing",
    [
        "1|2|10",
        "-1|0|1.5",
        "w1|w2|W10",
        "Wave 1|wave_2|Wave 11",
        "wave-1|wave-2",
        "T0|T1",
        "Wave 1 (2019)|Wave 2 (2021)",
        "0.25|0.5|1",
        "1998|2000|2004",
        "2019 Q4|2020 Q1",
        "2019-12-01|2020-02-01",
        "2019-12|2020-02",
        "15/12/2019|01/02/2020",
        "12/15/2019|02/01/2020",
        "Dec 2019|Feb 2020|Apr 2020",
        "baseline|6 months|1 year|18 months",
        "Baseline|Week 6|Month 3",
        "bl|3m|12m",
        "baseline_arm_1|month_6_arm_1|month_12_arm_1",
        "day -14|day -1|day 0",
        "pre|post",
        "Pre-test|Post-test|Follow-up",
        "pre|post|3-month follow-up|1-year follow-up",
        "baseline|fu1|fu2",
        "baseline|midline|endline",
        "first|second|third",
    ],
)
def test_a_certain_order_is_found(listing):
    names = listing.split("|")
    for given in (names[::-1], [*names[1:], names[0]]):
        assert [given[at] for at in certain_order(given)] == names


@pytest.mark.parametrize(
    "listing",
    [
        "spring|autumn",
        "a|b|c",
        "Jan|Mar",
        "01/02/2020|02/01/2020",
        "98|99|00|02",
        "y98|y00",
        "122019|012020",
        "1|2|3|999",
        "-9|1|2",
        "2 years ago|1 year ago",
        "t-2|t-1",
        "day-7|day0|day7",
        "pre|post|6 months",
        "baseline|endline|follow-up",
        "baseline|pre",
        "baseline|t0",
        "12 months|1 year",
        "1|2|total",
        "a1|b2",
        "2020.9|2020.11",
        "visit 1|baseline|visit 3",
    ],
)
def test_no_order_is_guessed(listing):
    assert certain_order(listing.split("|")) is None


def test_the_stop_has_a_remedy_that_sets_the_order():
    frame = long_frame(waves=["winter", "summer", "autumn"])
    with pytest.raises(InputError, match=r"can't be told(.|\n)*wave=winter,summer,autumn"):
        read(frame)
    dataset = read(frame, answers={"wave": ["summer", "autumn", "winter"]})
    assert dataset.codebook.waves.names == ("summer", "autumn", "winter")
    assert list(dataset.answers[:, 2, 0]) == list(frame["sad"][::3])
    with pytest.raises(InputError, match="has 'winter', but the waves are"):
        read(frame, answers={"wave": ["summer", "autumn"]})


def test_a_categorical_gives_the_order_only_if_it_is_ordered():
    frame = long_frame(waves="xyz")
    frame["wave"] = pd.Categorical(frame["wave"], list("zxy"), ordered=True)
    assert read(frame).codebook.waves.names == tuple("zxy")
    with pytest.raises(InputError, match="can't be told"):
        read(frame.assign(wave=frame["wave"].cat.as_unordered()))


def test_dates_are_named_without_a_time():
    frame = long_frame(waves=pd.to_datetime(["2021-03-01", "2020-09-01"]))
    assert read(frame).codebook.waves.names == ("2020-09-01", "2021-03-01")


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (["Intake", "Discharge", "Home"], ("Intake", "Discharge", "Home")),
        (["follow-up", "post", "pre"], ("pre", "post", "follow-up")),
        (["Discharge", "Home", "Intake"], None),
    ],
)
def test_codes_order_their_labels_unless_they_may_follow_the_alphabet(tmp_path, labels, names):
    import pyreadstat

    coding = {"wave": dict(enumerate(labels, start=1))}
    pyreadstat.write_sav(long_frame(), path := tmp_path / "a.sav", variable_value_labels=coding)
    if names:
        assert read(path).codebook.waves.names == names
    else:
        with pytest.raises(InputError, match="can't be told"):
            read(path)
