"""A panel study's data and codebook come back from a file as they were."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from panels import ITEMS, WIDE, assert_same, long_frame, read, widened

from bayeslcr import InputError
from bayeslcr.data.codebook import Codebook
from bayeslcr.storage import netcdf
from bayeslcr.storage.row_arrays import matches_codebook, restore_dataset, row_arrays, row_axes


@pytest.fixture(params=["long", "wide", "plain"])
def dataset(request):
    frame = long_frame().drop([1, 8])
    frame.loc[3:5, ITEMS] = np.nan
    if request.param == "plain":
        return read(frame)
    options = {"predictors": "age", "direct": "wave", "weights": "w"}
    if request.param == "long":
        return read(frame, transition_predictors="log(dose) + job * age", **options)
    return read(widened(frame), WIDE, transition_predictors="job_{wave}", **options)


def test_a_panel_comes_back_whole(dataset, tmp_path):
    codebook = replace(dataset.codebook, waves=replace(dataset.codebook.waves, by_wave=True))
    dataset = replace(dataset, codebook=codebook)
    netcdf.write(
        path := tmp_path / "a.nc", codebook.to_json(), row_arrays(dataset), row_axes(codebook)
    )
    values, arrays = netcdf.read(path)
    again = restore_dataset(Codebook.from_json(values), arrays)
    assert again.codebook == codebook and matches_codebook(again, 2)
    assert_same(again, dataset)
    pd.testing.assert_frame_equal(again.excluded, dataset.excluded)
    np.testing.assert_equal(vars(again.file_rows), vars(dataset.file_rows))


def test_arrays_and_waves_that_do_not_match_are_refused(dataset):
    for name in ("rows/answers", "rows/transition_predictors"):
        arrays = row_arrays(dataset)
        arrays[name] = arrays[name][:, 1:] if name == "rows/answers" else arrays[name][1:]
        assert not matches_codebook(restore_dataset(dataset.codebook, arrays), 2)
    content = dataset.codebook.to_json()
    content["waves"]["names"] = ["1"]
    with pytest.raises(InputError, match="damaged"):
        Codebook.from_json(content)
