import numpy as np
import pytest

from bayeslcr.data.columns.suspects import suspect_codes, suspect_measurements


@pytest.mark.parametrize(
    ("scale", "suspects"),
    [
        ([1, 2, 3, 4], [9]),
        ([1, 2, 3, 4], [99]),
        ([1, 2, 3, 4], [-9]),
        ([1, 2, 3, 4], [-2, -1]),
        ([1, 2, 3, 4, 5], [-99, 8, 9]),
        ([0, 1, 2, 3], [7, 9]),
        ([0, 1, 2, 3], [-1]),
        ([0, 1], [9]),
        ([0, 1], [-9, -8]),
        ([1, 5], [9]),
        (range(1, 8), [9]),
        (range(10), [99]),
        (range(10), [-9]),
        (range(11), [77, 88, 999]),
        (range(-3, 4), [-9]),
        (range(11), []),
        (range(1, 10), []),
        (range(-3, 4), []),
        ([0, 1, 2, 5, 9, 10], []),
        ([1, 2, 3, 4, 5, 7], []),
        ([1, 3, 5, 7, 9], []),
        ([-1, 1], []),
        ([-1, 0], []),
        ([-1, 0, 1], []),
        ([-2, -1, 1, 2], []),
        ([-2, -1, 0, 1, 2, 3], []),
        ([7, 8, 9], []),
        ([10, 20, 50], []),
    ],
)
def test_codes(scale, suspects):
    assert suspect_codes([float(code) for code in (*scale, *suspects)]) == suspects


AGES = list(range(18, 86))
SCORES = np.random.default_rng(1).normal(size=200).tolist()


@pytest.mark.parametrize(
    ("values", "suspects"),
    [
        ([*AGES, 999], [999]),
        ([*AGES, -1, 998, 999], [-1, 998, 999]),
        ([*AGES, *[99] * 6], [99]),
        ([*AGES, 99], []),
        (list(range(18, 100)), []),
        (list(range(2, 10)), []),
        (list(range(-9, 10)), []),
        ([*SCORES, -9, 99], [-9, 99]),
        ([*SCORES, -1, 1], []),
        ([*np.linspace(15, 45, 50), 99.9], [99.9]),
        ([*range(0, 90_000, 500), 999, 9_999_999], [9_999_999]),
    ],
)
def test_measurements(values, suspects):
    distinct, counts = np.unique(np.array(values, float), return_counts=True)
    assert suspect_measurements(distinct, counts) == suspects
