"""Made-up panel studies, and a comparison of the data sets read from them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayeslcr.api.reading import read_study

ITEMS = ["sad", "sleep", "tired"]
BY_WAVE = [*ITEMS, "dose", "job"]
LONG = {"items": ITEMS, "id": "id", "wave": "wave"}
WIDE = {"items": [f"{item}_{{wave}}" for item in ITEMS], "id": "id"}


def long_frame(people=60, waves=(1, 2, 3), seed=0):
    """A complete long file, in which dose and job change over time and age, arm and w do not."""
    rng = np.random.default_rng(seed)
    rows = people * len(waves)
    fixed = {
        "id": np.arange(people) + 101,
        "age": rng.uniform(20, 60, people).round(1),
        "arm": np.resize(["usual", "new", "usual"], people),
        "w": rng.uniform(1, 2, people).round(2),
    }
    return pd.DataFrame(
        {
            **{name: np.repeat(values, len(waves)) for name, values in fixed.items()},
            "wave": list(waves) * people,
            "sad": rng.integers(0, 2, rows).astype(float),
            "sleep": rng.choice(["Never", "Sometimes", "Often"], rows),
            "tired": rng.integers(0, 2, rows).astype(float),
            "dose": rng.uniform(1, 5, rows).round(2),
            "job": rng.choice(["paid", "study"], rows, p=[0.8, 0.2]),
        }
    )


def widened(frame, template="{name}_{wave}"):
    """The same study with a row for each person, in order of appearance."""
    fixed = frame.drop(columns=[*BY_WAVE, "wave"]).groupby("id", sort=False).first()
    wide = frame.pivot(index="id", columns="wave", values=BY_WAVE).infer_objects()
    wide.columns = [template.format(name=name, wave=wave) for name, wave in wide.columns]
    return fixed.join(wide).reset_index()


def read(data, layout=LONG, **options):
    return read_study(data, layout | options)[0]


def assert_same(one, other):
    """Check all but how the files were laid out."""
    assert replace(one.codebook, layout=other.codebook.layout) == other.codebook
    for name in ("answers", "values", "counts", "used", "index", "weights"):
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name))
    for name in ("predictors", "transition_predictors"):
        pd.testing.assert_frame_equal(
            getattr(one, name), getattr(other, name), check_column_type=False
        )
    assert list(one.excluded["reason"]) == list(other.excluded["reason"])
