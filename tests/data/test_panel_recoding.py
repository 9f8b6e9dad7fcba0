"""A panel study's new rows are read as the fit's were."""

import numpy as np
import pytest
from panels import WIDE, assert_same, long_frame, read, widened

from bayeslcr import InputError
from bayeslcr.data.outcomes import read_outcomes
from bayeslcr.data.recoding import recode


@pytest.fixture(params=["long", "wide"])
def fitted(request):
    frame = long_frame().drop([1, 5])
    if request.param == "long":
        return frame, read(frame, predictors="age", transition_predictors="arm,dose,job")
    moves = "arm,dose_{wave},job_{wave}"
    return frame, read(widened(frame), WIDE, predictors="age", transition_predictors=moves)


@pytest.fixture(params=[lambda frame: frame, widened], ids=["long", "wide"])
def laid_out(request):
    return request.param


def test_the_fits_own_rows_are_read_the_same(fitted, laid_out):
    frame, dataset = fitted
    assert_same(recode(dataset.codebook, laid_out(frame)), dataset)


def test_the_first_waves_values_stand_in_at_the_waves_to_come(fitted, laid_out):
    frame, dataset = fitted
    new = recode(dataset.codebook, laid_out(frame[frame["wave"] == 1]))
    np.testing.assert_array_equal(new.answers[:, 0], dataset.answers[:, 0])
    assert new.attended.sum(axis=0).tolist() == [60, 0, 0]
    assert list(new.transition_predictors["dose"][1::2]) == list(frame["dose"][frame["wave"] == 1])


def test_a_wave_to_come_may_have_its_predictors(fitted, laid_out):
    frame, dataset = fitted
    frame.loc[frame["wave"] == 3, ["sad", "sleep", "tired"]] = np.nan
    new = recode(dataset.codebook, laid_out(frame))
    assert new.transition_predictors[2:].equals(dataset.transition_predictors[2:])


def test_what_the_fit_never_saw_stops_the_run(fitted):
    frame, dataset = fitted
    with pytest.raises(InputError, match="has '4', but the waves are"):
        recode(dataset.codebook, frame.replace({"wave": {3: 4}}))
    with pytest.raises(InputError, match="does not say which wave"):
        recode(dataset.codebook, frame.drop(columns="wave"))
    frame.loc[7, "job"] = "retired"
    with pytest.raises(InputError, match="'retired' in row 3,"):
        recode(dataset.codebook, widened(frame))


def test_outcomes_are_added_by_person(fitted, laid_out):
    frame, dataset = fitted
    outcomes = read_outcomes(dataset, laid_out(frame), "w").outcomes
    assert list(outcomes["w"]) == list(frame.groupby("id")["w"].first())
    frame.loc[8, "sad"] = 1 - frame.loc[8, "sad"]
    with pytest.raises(InputError, match="other answers"):
        read_outcomes(dataset, laid_out(frame), "w")
